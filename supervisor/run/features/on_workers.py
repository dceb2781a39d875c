"""`workers`: which tasks go to a cluster, when, and how their children run there."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from boundary.ownership import OwnershipSpec
from boundary.patterns import Pattern
from supervisor.agents.mailbox.program import QUESTION_FILE
from supervisor.agents.protocol import Site
from supervisor.agents.registry import program_in
from supervisor.cluster import require_dask
from supervisor.config.tasks import Task, Workload
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.journal.records import ClusterRecord
from supervisor.processes.protocol import Command, Process
from supervisor.run.attempts.child import Brief, Child, ChildTools
from supervisor.run.machine.events import RunAttempt
from supervisor.run.machine.state import Feature, LiveTask, MachineState
from supervisor.run.stopper import Stopper
from supervisor.workspaces.protocol import Request, Workspace

if TYPE_CHECKING:  # they bring Dask
    from supervisor.cluster.messages import Isolation
    from supervisor.cluster.workspace import RemoteWorkspace
    from supervisor.cluster.workspaces import ClusterWorkspaces


def goes_to_workers(task: Task | None, workload: Workload) -> bool:
    """An agent needs the user's logins, and a budget needs the gateway."""
    if not task or task.run is None or task.budget or program_in(None, task.run):
        return False
    limits = workload.maps.get(task.item.map) if task.item else None
    return not (limits and (limits.usd or limits.tokens))


class WorkerSlots(Feature):
    """A task that waits for a worker holds no scope and no job slot."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        #: The tasks that are on a worker, or about to be.
        self.running: set[str] = set()

    def delay(self, state: MachineState, task: LiveTask) -> str | None:
        # With no worker at all one task starts, and finds out whether any comes.
        is_full = len(self.running) >= max(1, state.worker_slots)
        return "no worker has a slot free" if is_full and goes_to_workers(task.task, self._workload) else None

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        self.running.discard(task.name)
        if cause.state == "running" and goes_to_workers(task.task, self._workload):
            self.running.add(task.name)


def open_cluster(
    repo: Repository,
    cluster: ClusterRecord,
    spec: OwnershipSpec,
    isolation: "Isolation",
    base: str,
    note: Callable[[str], None],
    is_own_run: Callable[[str], bool],
) -> "ClusterWorkspaces":
    """It has yet to `join`."""
    require_dask()
    from supervisor.cluster.freight import Freight
    from supervisor.cluster.messages import Preparation
    from supervisor.cluster.workspaces import ClusterWorkspaces

    variables = {name: os.environ[name] for name in cluster.variables if name in os.environ}
    if unset := [name for name in cluster.variables if name not in variables]:
        note(f"'cluster.variables' names what is not set here: {', '.join(unset)}")
    preparation = Preparation(isolation, spec.setup, spec.timeout and float(spec.timeout), variables)
    return ClusterWorkspaces(
        Freight(repo, base, [*map(Pattern.parse, cluster.files)]), cluster, preparation, note, is_own_run
    )


@contextlib.contextmanager
def joined(
    cluster: "ClusterWorkspaces", stopper: Stopper, warn: Callable[[list[str]], None]
) -> Iterator["ClusterWorkspaces"]:
    """Raises if a worker cannot serve. Afterwards nothing of ours runs on any."""
    with stopper.calling(cluster.interrupt):
        try:
            cluster.require_fit(cluster.join())
            yield cluster
        finally:
            warn(cluster.close())


@contextlib.contextmanager
def remote_leases(
    cluster: "ClusterWorkspaces", tools: ChildTools
) -> Iterator[Callable[[RunAttempt, Brief, Request], tuple[Workspace, Child]]]:
    """For one attempt. A workspace whose work could not be saved is not released, but must free its slot."""

    def lease(job: RunAttempt, brief: Brief, request: Request) -> tuple[Workspace, Child]:
        failed_on = [it.worker for it in job.record.attempts[-2:-1] if it.worker and it.state == "failed"]
        workspace = cluster.lease(replace(request, switch=brief.control), failed_on)
        leaving.callback(workspace.vacate)
        job.record.attempts[-1].worker = workspace.worker
        return workspace, RemoteChild(tools, job, brief, workspace)

    with contextlib.ExitStack() as leaving:
        yield lease


class RemoteChild(Child):
    def __init__(
        self, tools: ChildTools, job: RunAttempt, brief: Brief, workspace: "RemoteWorkspace"
    ) -> None:
        super().__init__(tools, job, brief)
        self._workspace = workspace

    @contextlib.contextmanager
    def _metered(self, root: Path) -> Iterator[None]:
        """A worker cannot reach the gateway."""
        yield

    def _launch(self, workspace: Workspace, site: Site, command: Command) -> Process:
        return self._workspace.start(command, site.scratch)

    def _run_program(
        self, workspace: Workspace, variables: dict[str, str], site: Site
    ) -> causes.AnyCause | None:
        failure = super()._run_program(workspace, variables, site)
        if site.mailbox and (question := self._workspace.question):
            (site.mailbox / QUESTION_FILE).write_bytes(question)
        return failure
