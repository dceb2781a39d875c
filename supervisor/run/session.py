"""A run from the lock to the last line of the journal."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from supervisor.errors import Interrupted, SuperviseError
from supervisor.gateway.front import Gateway
from supervisor.git import preflight
from supervisor.git.objects import Objects
from supervisor.git.pins import Pins
from supervisor.git.refs import set_ref, tip_ref
from supervisor.git.repository import Repository
from supervisor.journal.lock import Lock, locked
from supervisor.journal.records import RunRecord, RunState, TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports import snapshot as reading
from supervisor.reports.snapshot import Snapshot
from supervisor.run.checker import Checker
from supervisor.run.context import Context, refuse_children
from supervisor.run.delivery import deliver, strand
from supervisor.run.isolation import isolate
from supervisor.run.landing import Lander
from supervisor.run.ledger import Ledger, Observer
from supervisor.run.limits import Limit
from supervisor.run.loop import Loop
from supervisor.run.maps import allowances
from supervisor.run.own_branches import OwnBranches
from supervisor.run.recovery import recover
from supervisor.run.results import Fate
from supervisor.run.retention import prune
from supervisor.run.stopper import Stopper
from supervisor.run.warm import Workers
from supervisor.run.workload import Assignment
from supervisor.workspaces.places import scratch_dir


@dataclass(frozen=True)
class Session:
    """Sole use of a repository, with whatever earlier runs left behind saved."""

    repo: Repository
    journal: Journal
    objects: Objects
    lock: Lock
    notes: list[str]

    def carry_out(
        self,
        run: RunRecord,
        assignment: Assignment,
        foreknown: Callable[[Context], list[Fate]],
        observer: Observer,
        stopper: Stopper,
    ) -> Snapshot:
        """`foreknown` gives the fates of the tasks that need no child."""
        self.lock.sign(f"run {run.id}")
        assignment.configure(run)
        self.notes.extend(assignment.workload.warnings)
        ledger = Ledger(self.journal, run, observer)
        tasks = assignment.workload.tasks
        for task in tasks if assignment.workload.has_children else ():
            ledger.enrol(task)
        # Landing one approved result finishes nothing else.
        stays = run.state if not assignment.workload.has_children and run.state != "waiting" else None
        with self._context(ledger, assignment, stopper) as (context, limits):
            lander = OwnBranches(context) if run.has_own_branches else Lander(context)
            known = foreknown(context)
            context.allowances.update(allowances(assignment.workload, ledger.tasks))
            ledger.begin()
            set_ref(self.repo.git, tip_ref(run.id), run.head)
            for note in self.notes:
                ledger.note(note)
            delivers = run.kind != "compare" and not run.has_own_branches
            try:
                Loop(context, lander, tasks, limits).run(known)
                if delivers:
                    deliver(context, lander)
                run.state = stays or resting_state(ledger.tasks.values())
            except Interrupted:
                if delivers:
                    strand(context)
                run.state = "interrupted"
            except (SuperviseError, OSError) as error:
                if run.kind == "compare":
                    raise
                cure = getattr(error, "hint", None) or "mend that"
                again = "run --resume" if run.kind == "run" else f"land {run.id}"
                raise SuperviseError(
                    str(error), f"{cure}; then `supervise {again}`. No work is lost"
                ) from error
            run.ended = time.time()
            ledger.save()
            context.pins.drop()
        prune(self.repo, self.journal)
        return reading.load(self.journal, run, list(ledger.tasks.values()))

    @contextlib.contextmanager
    def _context(
        self, ledger: Ledger, assignment: Assignment, stopper: Stopper
    ) -> Iterator[tuple[Context, list[Limit]]]:
        items = frozenset(task.item.path for task in assignment.workload.tasks if task.item)
        repo, run, ownership = replace(self.repo, lent=items), ledger.run, assignment.ownership
        preflight.git_version(repo)
        preflight.require_identity(repo)
        sign = preflight.signs_commits(repo, run.head)
        workspaces, limits = isolate(repo, self.objects, run, ownership)
        scratch = scratch_dir(repo)
        workers = Workers(repo, workspaces, ownership.spec)
        checker = Checker(repo, self.objects, workspaces, ownership, run.single_target, stopper)
        gateway = None
        try:
            if run.gateway != "off":
                spent = [a.traffic for task in ledger.tasks.values() for a in task.attempts if a.traffic]
                gateway = Gateway(run.gateway, os.environ, ledger.record, assignment.workload.budget, spent)
            stopper.on_request(workspaces.interrupt)
            self.notes.extend(workspaces.prepare(run.head))
            if any(task.agent and task.agent.acp for task in assignment.workload.tasks):
                stopper.on_request(workers.interrupt)
                self.notes.extend(note for note in workers.prepare(run.head) if note not in self.notes)
            yield (
                Context(
                    repo,
                    self.objects,
                    ownership,
                    workspaces,
                    workers,
                    ledger,
                    stopper,
                    scratch,
                    sign,
                    gateway,
                    assignment.workload,
                    checker,
                    Pins(repo.git, run.id),
                ),
                limits,
            )
        finally:
            warnings = workers.close()
            if gateway:
                warnings += gateway.close()
            shutil.rmtree(scratch, ignore_errors=True)
            for warning in warnings + workspaces.close():
                ledger.note(warning)


def resting_state(tasks: Iterable[TaskRecord]) -> RunState:
    """Of a run in which nothing more can start."""
    unsettled = [task for task in tasks if task.state in ("pending", "held")]
    if any((task.reason or "").startswith("parked") for task in unsettled):
        return "parked"
    return "waiting" if unsettled else "finished"


@contextlib.contextmanager
def open_session(repo: Repository, name: str, adopt: bool = False) -> Iterator[Session]:
    """For `adopt`, see `recover`."""
    refuse_children(repo)
    with (
        locked(repo.state_dir, name) as lock,
        contextlib.closing(Journal(repo.state_dir, create=True)) as journal,
        contextlib.closing(Objects(repo.git)) as objects,
    ):
        yield Session(repo, journal, objects, lock, recover(repo, objects, journal, adopt))
