"""The run that a command starts if none is live. It has the lock from the sender, and no terminal."""

import contextlib
import itertools

import msgspec

from boundary.problems import InvalidInput
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.causes import OPEN, SUCCEEDED, CutShort
from supervisor.journal.commands import USERS_ERRORS, Add, Answer, AnyCommand
from supervisor.journal.lock import STARTING
from supervisor.journal.records import Definition, Invocation, RunRecord, SeenRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.processes import fork_server
from supervisor.reports.snapshot import with_guests
from supervisor.run.additions import Additions
from supervisor.run.assembly import Assembly
from supervisor.run.observer import Observer
from supervisor.run.opening import new_run
from supervisor.run.retention import forget, prune
from supervisor.run.session import Session, open_session
from supervisor.run.stopper import Stopper
from supervisor.run.taking_up import enrol, take_up
from supervisor.run.workload import load


def run_in_background(repo: Repository, lock: int, name: str, stopper: Stopper) -> None:
    """`name` is the command's id. An error is its answer, or once it has one, is in the run's record."""
    fork_server.start_early()
    with contextlib.closing(Journal(repo.state_dir, create=True)) as journal:
        if (command := journal.commands().get(name)) is None or isinstance(command, Answer):
            return
        try:
            with open_session(repo, STARTING, inherited=lock) as session:
                journal.write(command.run, command)  # a supervisor that starts drops all commands
                _run(session, command, stopper)
        except Exception as error:
            if isinstance(journal.commands().get(name), AnyCommand):
                journal.write(command.run, Answer.refusal(name, error))
            if not isinstance(error, USERS_ERRORS):
                raise


def _run(session: Session, command: AnyCommand, stopper: Stopper) -> None:
    repo, journal = session.repo, session.journal
    if isinstance(command, Add) and not command.branch:
        raise SuperviseError("HEAD is detached, so there is no branch to land on", "switch to a branch")
    reopened = (
        _for_a_new_task(repo, journal, command)
        if isinstance(command, Add)
        else _for_a_task(repo, journal, command.run)
    )
    invocation = reopened.invocation if reopened else _invocation(journal, command)
    if isinstance(command, Add):
        invocation.settings = invocation.settings or command.file
    invocation.by_add, invocation.wait = True, False
    assignment = load(repo, invocation, journal.tasks(reopened.id) if reopened else (), only_those=True)
    run = reopened or new_run(repo, invocation)
    stored = enrol(session, run, assignment)
    if isinstance(command, Add):  # so that a mistake starts nothing
        Additions(repo, journal, stored, assignment).tasks(command)
    with contextlib.closing(Assembly(session, stored, assignment, stopper)) as assembly:
        began = take_up(session, assembly, stored, assignment, "reopened" if reopened else "new")
        if run.state == "interrupted" and any(isinstance(it.cause, CutShort) for it in stored.tasks.values()):
            began.group.notes.append(
                "this run had been interrupted, and has gone on with its unfinished tasks"
            )
        if reopened:
            journal.make_newest(run.id)
        assembly.work(Observer(), began)
    if not stored.tasks and not run.guests:  # its command was refused
        forget(repo, journal, run)
    prune(repo, journal)


def _can_reopen(repo: Repository, journal: Journal, run: RunRecord) -> bool:
    """One that `add` started, or that only waits for a person. Any file must have its tasks as they were."""
    asked = run.invocation
    only_waits = run.state == "waiting" and not asked.base and asked.isolation != "shared"
    if run.kind != "run" or run.state == "abandoned" or not (asked.by_add or only_waits):
        return False
    if not asked.file:
        return True
    newer = itertools.takewhile(lambda other: other.id != run.id, journal.runs())
    if any(other.invocation.file == asked.file for other in newer):  # which may have done its tasks since
        return False
    records = {record.id: record for record in journal.tasks(run.id)}
    try:
        workload = load(repo, msgspec.structs.replace(asked, only=[]), records.values()).workload
    except (InvalidInput, SuperviseError):
        return False
    tasks = {task.id: task for task in workload.tasks}

    def is_as_it_was(record: TaskRecord) -> bool:
        if not (task := tasks.get(record.id)) or task.title != record.title:
            return False
        has_its_needs = asked.only or records.keys() >= {*task.needs, *task.after}
        return bool(has_its_needs) and record.definition in (None, Definition.of(task))

    return all(is_as_it_was(record) for record in records.values() if record.state not in SUCCEEDED)


def _was_seen(journal: Journal, run: RunRecord) -> bool:
    """Until somebody has been shown how its tasks ended, a newer run would hide that."""
    return any(seen.time >= (run.ended or 0) for seen in journal.events(run.id, SeenRecord))


def _for_a_new_task(repo: Repository, journal: Journal, command: Add) -> RunRecord | None:
    """The run of a task that it needs, or else the last, if that is still open."""
    runs = [run for run in journal.runs() if run.kind == "run"]
    needs = command.given.needs if command.given else []
    with_a_need = {name for need in needs for name, task in journal.named(need) if task.state in OPEN}
    for run in [run for run in runs if run.id in with_a_need] + runs[:1]:
        is_open = run.state != "finished" or run.obstacle or not _was_seen(journal, run)
        asked = run.invocation  # a new task must not get the check or the rules of somebody's file
        is_plain = asked.by_add and not (asked.file or asked.tasks) and asked.check is None
        takes_more = is_plain and run.state != "parked" and run.target == command.branch
        if is_open and takes_more and _can_reopen(repo, journal, run):
            return run
    return None


def _for_a_task(repo: Repository, journal: Journal, name: str) -> RunRecord | None:
    """The last run if it has trouble to show; else the task's own run. If neither can be, it is a guest."""
    last, own = journal.find_run(), journal.find_run(name)
    if last.invocation.by_add and last.state != "parked" and last.id != own.id:
        tasks = (task for _, task in with_guests(repo, journal).everything)
        has_trouble = last.obstacle or any(task.state not in (*SUCCEEDED, *OPEN) for task in tasks)
        would_be_hidden = last.unfinished or (has_trouble and not _was_seen(journal, last))
        if would_be_hidden and _can_reopen(repo, journal, last):
            return last
    return own if _can_reopen(repo, journal, own) else None


def _invocation(journal: Journal, command: AnyCommand) -> Invocation:
    """A task of another run is given the settings of that run."""
    if isinstance(command, Add):
        return Invocation(by_add=True)
    origin = journal.find_run(command.run).invocation
    isolation = None if origin.isolation == "shared" else origin.isolation
    settings = origin.file or origin.settings
    return Invocation(
        jobs=origin.jobs,
        isolation=isolation,
        gateway=origin.gateway,
        workers=origin.workers,
        by_add=True,
        settings=settings,
    )
