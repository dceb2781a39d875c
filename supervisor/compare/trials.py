"""`compare`: the same tasks from the same commit, at each concurrency."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from supervisor.compare.analysis import Jobs
from supervisor.errors import Interrupted, SuperviseError
from supervisor.gateway.front import load_for_traffic
from supervisor.git.preflight import require_head
from supervisor.git.refs import run_branch
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation, RunRecord
from supervisor.reports.snapshot import Snapshot, snapshot_of
from supervisor.run.assembly import Assembly
from supervisor.run.observer import Observer
from supervisor.run.opening import new_run
from supervisor.run.retention import prune
from supervisor.run.scheduling.auto_jobs import MOST_JOBS
from supervisor.run.session import Session, open_session
from supervisor.run.stopper import Stopper
from supervisor.run.taking_up import enrol, take_up
from supervisor.run.workload import Assignment, load
from supervisor.workspaces.protocol import Request, SetupFailed, Workspaces

_AFTER_LIMITS = 60.0  # providers count most limits by the minute


@dataclass(frozen=True)
class Design:
    jobs: Sequence[Jobs]
    repeat: int
    #: Seconds between runs. None: only after a run that met a rate limit.
    cooldown: float | None

    @property
    def order(self) -> list[Jobs]:
        """Rotated, so that no setting always has the cold caches or the fresh quota."""
        size = len(self.jobs)
        return [self.jobs[(turn + place) % size] for turn in range(self.repeat) for place in range(size)]

    def pause_after(self, run: Snapshot) -> float:
        if self.cooldown is not None:
            return self.cooldown
        limited = run.total.rate_limited or any((split.held or 0) >= 1 for split in run.splits.values())
        return _AFTER_LIMITS if limited else 0.0


class Watcher(Observer):
    def planned(self, design: Design, assignment: Assignment, base: str) -> None:
        pass

    def cooling(self, seconds: float) -> None:
        pass

    def measured(self, run: Snapshot) -> None:
        pass


def run_trials(
    repo: Repository, asked: Invocation, design: Design, watcher: Watcher, stopper: Stopper
) -> list[Snapshot]:
    """Ends early if it is stopped, or a run is parked."""
    runs: list[Snapshot] = []
    stopped = threading.Event()
    stopper.on_request(stopped.set)
    with open_session(repo, "a comparison") as session:
        base = require_head(repo)
        assignment = load(repo, asked)
        if irreversible := [task.id for task in assignment.workload.tasks if task.irreversible]:
            hint = "leave it out of the file that you compare with"
            raise SuperviseError(f"{irreversible[0]} is irreversible, and a comparison would repeat it", hint)
        # A run's record names a target. Nothing goes there, so a detached HEAD is no obstacle.
        branch = None if repo.current_branch() else run_branch("compare")
        watcher.planned(design, assignment, base)
        for jobs in design.order:
            if runs and (pause := design.pause_after(runs[-1])):
                watcher.cooling(pause)
                stopped.wait(pause)
            if stopper.requested:
                break
            run = new_run(
                repo,
                msgspec.structs.replace(asked, jobs=jobs, base=base, branch=branch, workers="", redo=True),
            )
            run.kind = "compare"
            try:
                runs.append(_trial(session, run, assignment, watcher, stopper))
            except Interrupted:  # while the workspaces were being made
                break
            watcher.measured(runs[-1])
            if run.state != "finished":
                break
    return runs


def _trial(
    session: Session, run: RunRecord, assignment: Assignment, watcher: Watcher, stopper: Stopper
) -> Snapshot:
    stored, tasks = enrol(session, run, assignment), assignment.workload.tasks
    with contextlib.closing(Assembly(session, stored, assignment, stopper)) as assembly:
        began = take_up(session, assembly, stored, assignment, "new")
        if assembly.gateway and any(task.agent for task in tasks):
            load_for_traffic()  # or the first run would pay for it
        workspaces = min(len(tasks), run.jobs or MOST_JOBS) + run.is_checked
        _warm(assembly.checker.workspaces, workspaces, run.head, session.journal.folder)
        assembly.work(watcher, began, serves=lambda _: False)
    prune(session.repo, session.journal)
    return snapshot_of(session.repo, session.journal, run, list(stored.tasks.values()))


def _warm(workspaces: Workspaces, number: int, commit: str, folder: Path) -> None:
    """Makes the workspaces that the run will need, and runs `setup`, before its clock starts."""
    log = folder / "logs/compare-setup.log"
    log.parent.mkdir(exist_ok=True)
    log.write_bytes(b"")
    with contextlib.ExitStack() as leased:
        try:
            for _ in range(number):
                leased.callback(workspaces.lease(Request(commit, log)).release)
        except SetupFailed as error:
            raise SuperviseError(error.message, f"see its output in {log}") from None
    log.unlink()
