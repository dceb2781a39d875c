"""Running `regenerate` and the check on one commit, so that a pass means what it would in a fresh clone."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boundary.ownership import Ownership
from boundary.patterns import PatternSet
from boundary.words import abridged
from supervisor.agents.plain import describe_status
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.entries import Entry
from supervisor.git.objects import TREE, Objects
from supervisor.git.repository import Repository
from supervisor.git.trees import entry_at
from supervisor.journal.records import REGENERATE, WHOLE_CHECK
from supervisor.processes.ports import Ports
from supervisor.processes.protocol import Command, shell
from supervisor.processes.stop_switch import StopSwitch
from supervisor.run.attempts.environment import workspace_variables
from supervisor.run.stopper import Stopper
from supervisor.workspaces.products import build_output
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, WorkerLost, Workspace, Workspaces
from supervisor.workspaces.time_limit import TimedOut, TimeLimit

if TYPE_CHECKING:  # it brings Dask
    from supervisor.cluster.workspace import RemoteWorkspace


class StepFailed(Exception):
    """`setup`, `regenerate` or the check did not pass. The message says which, and how."""


class Subject(NamedTuple):
    """The work under test."""

    commit: str
    #: The commit that it is stacked on.
    tip: str
    run: str
    #: The branch that it is meant for.
    branch: str | None = None
    #: The owners that it changes, and those that depend on one.
    affected: Sequence[str] = ()


class Regenerated(NamedTuple):
    #: Its changes to the `discard` paths.
    entries: list[Entry]
    #: Other tracked files that it changed, as when Yarn sorts a manifest. The check runs without that.
    dropped: list[str]


#: Gives a workspace of a cluster, on none of these workers while there is another.
LeaseOnWorker = Callable[[Request, Collection[str]], "RemoteWorkspace"]
#: A check that takes its worker with it, as by using up its memory, must not take the whole cluster.
_MOST_LOSSES = 3


class Checker:
    """Make it before the workspaces are prepared. `regenerate` never goes to a worker."""

    def __init__(
        self,
        repo: Repository,
        objects: Objects,
        workspaces: Workspaces,
        ownership: Ownership,
        ports: Ports,
        stopper: Stopper,
        on_worker: LeaseOnWorker | None = None,
    ) -> None:
        self._on_worker = on_worker
        #: By check and commit: the workers on which it has failed.
        self._failed_on = defaultdict[tuple[str, str], set[str]](set)
        self._repo, self._objects, self.workspaces = repo, objects, workspaces
        self._ownership, self._ports, self._stopper = ownership, ports, stopper
        #: What the user has built from. Its output is no less stale for a source that has gone since.
        self._users_commit = repo.lookup("HEAD")
        self._began = time.time_ns()
        self._declared = cache(partial(_declared_outputs, repo))

    def regenerate(
        self, script: str, subject: Subject, log: Path, switch: StopSwitch | None = None
    ) -> Regenerated:
        """It is set up for the tip, whose lock files are current."""
        commit, tip, _, branch, _ = subject
        request = Request(commit, log, setup_for=tip, branch=branch, stacked_on=tip, switch=switch)
        changes = self._run(REGENERATE, script, subject, request, self.workspaces.lease)
        entries = [entry for entry in changes.entries if entry.path in self._ownership.discard]
        return Regenerated(entries, self._edited(changes))

    def check(
        self,
        name: str,
        script: str,
        subject: Subject,
        log: Path,
        switch: StopSwitch | None = None,
        shares_setup: bool = False,
    ) -> None:
        commit, tip, _, branch, _ = subject
        request = Request(commit, log, branch=branch, stacked_on=tip, fresh=True, switch=switch)
        request = replace(request, shares_setup=shares_setup)
        if self._on_worker:
            changes = self._run_on_a_worker(self._on_worker, name, script, subject, request)
        else:
            request = replace(request, withheld=self.withheld(commit, tip))
            changes = self._run(name, script, subject, request, self.workspaces.lease)
        if edited := self._edited(changes):
            # It passed on a tree other than the one that would land.
            raise StepFailed(f"{title_of(name)} edited tracked files: {abridged(edited)}")

    def advice(self, commit: str, tip: str) -> str | None:
        """For when a check fails on a commit that the user believes in."""
        if self._on_worker:
            return (
                "a worker has only its own programs, and of your ignored files and variables only those "
                "that 'cluster' names in the task file; `supervise doctor --workers` tries each"
            )
        unseen = [path for path in self.withheld(commit, tip) if not path.endswith(("__pycache__", ".pyc"))]
        if not unseen:
            return None
        return (
            f"as in a fresh clone, the check does not see your build output ({abridged(unseen, 3)}): "
            "have it build first, or list what it needs under 'lend' in ownership.yaml"
        )

    def withheld(self, commit: str, tip: str) -> tuple[str, ...]:
        """The user's build output, which was made from other sources than these."""

        def tracks(revision: str, path: str) -> bool:
            found = entry_at(self._objects, self._objects.tree_of(revision), path)
            if found and found.mode == TREE:  # a .gitkeep or a README does not make `dist` source
                return any(not name.startswith((".", "README")) for name in self._objects.listing(found.id))
            return found is not None

        def is_source(path: str) -> bool:
            return any(tracks(revision, path) for revision in (commit, tip, self._users_commit) if revision)

        lend = PatternSet(self._ownership.spec.lend)
        ignored = (path for path in self.workspaces.lent if path not in lend)
        built = build_output(self._repo.root, ignored, is_source, self._declared, self._began)
        return tuple(sorted(built))

    def _run_on_a_worker(
        self, on_worker: LeaseOnWorker, name: str, script: str, subject: Subject, request: Request
    ) -> Changes:
        """A failure is confirmed on another worker, so that no task answers for one broken machine."""
        failed_on, lost = self._failed_on[name, subject.commit], list[str]()
        leased: list[RemoteWorkspace] = []

        def lease(request: Request) -> Workspace:
            leased.append(workspace := on_worker(request, {*failed_on, *lost}))
            _add_line(request.log, f"[on the worker {workspace.worker}]")
            return workspace

        while len(lost) < _MOST_LOSSES:
            try:
                changes = self._run(name, script, subject, request, lease)
            except StepFailed as error:
                setup = error.__cause__ if isinstance(error.__cause__, SetupFailed) else None
                failed_on.add(setup.worker or "" if setup else leased[-1].worker)
                raise
            except WorkerLost as error:
                lost.append(error.worker)
                _add_line(request.log, f"\n[{error}]")
            else:
                if not leased[-1].is_in_doubt:
                    return changes
                _add_line(request.log, "\n[it passed, but may have reached the server of another check]")
        raise SuperviseError(
            f"{title_of(name)} lost its worker {_MOST_LOSSES} times: {', '.join(lost)}",
            "see whether it uses up their memory; for a slow network, raise 'cluster.patience'",
        )

    def _run(
        self,
        name: str,
        script: str,
        subject: Subject,
        request: Request,
        lease: Callable[[Request], Workspace],
    ) -> Changes:
        switch = request.switch or StopSwitch()
        limit = TimeLimit(
            self._repo, "regenerate" if name == REGENERATE else "check", self._ownership.spec.timeout
        )
        try:
            workspace = lease(request)
        except SetupFailed as error:
            raise StepFailed(error.message) from error
        try:
            with workspace_variables(subject.run, self._ports, workspace) as told:
                told |= {"SUPERVISE_BASE": subject.tip, "SUPERVISE_AFFECTED": "\n".join(subject.affected)}
                switch.check()
                switch.watch(process := workspace.start(Command(shell(script), request.log, told)))
                try:
                    failure = describe_status(limit.wait(process))
                except TimedOut as error:
                    failure = str(error)
            if self._stopper.requested or switch.stopped:  # it may have exited 0, which then proves nothing
                raise Interrupted
            if failure:
                raise StepFailed(f"{title_of(name)} {failure}")
            return workspace.collect()
        finally:
            switch.watch(None)
            workspace.release()

    def _edited(self, changes: Changes) -> list[str]:
        discard = self._ownership.discard
        edited = [entry.path for entry in changes.entries if entry.old and entry.path not in discard]
        return edited + [change.path for change, _ in changes.unlandable if change.change != "added"]


def scripts_of(whole: str | None, named: Mapping[str, str]) -> dict[str, str]:
    """The command of each check, by its name."""
    return ({WHOLE_CHECK: whole} if whole else {}) | dict(named)


def title_of(name: str) -> str:
    return {WHOLE_CHECK: "the check", REGENERATE: "`regenerate`"}.get(name, f"the check '{name}'")


def _add_line(log: Path, line: str) -> None:
    with contextlib.suppress(OSError), log.open("a", errors="backslashreplace") as file:
        file.write(f"{line}\n")


def _declared_outputs(repo: Repository) -> set[str]:
    # Imported here, since they bring the manifest readers.
    from boundary.graph import read_graph
    from supervisor.planning.trees import working_tree

    return set(read_graph(working_tree(repo)).outputs)
