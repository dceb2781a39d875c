"""The run that a command starts if none is live. It has the lock from the sender, and no terminal."""

import contextlib

from supervisor.git.repository import Repository
from supervisor.journal.causes import OPEN, CutShort
from supervisor.journal.commands import USERS_ERRORS, Add, Answer, AnyCommand
from supervisor.journal.lock import STARTING
from supervisor.journal.records import Invocation, RunRecord, SeenRecord
from supervisor.journal.store import Journal
from supervisor.processes import fork_server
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
    reopened = _to_reopen(journal, command)
    invocation = reopened.invocation if reopened else _invocation(journal, command)
    if isinstance(command, Add) and command.file:
        invocation.settings = command.file
    invocation.only, invocation.wait = [], False
    assignment = load(repo, invocation, journal.tasks(reopened.id) if reopened else ())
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


def _to_reopen(journal: Journal, command: AnyCommand) -> RunRecord | None:
    """Only a run that `add` started: that of the command's task, or for a new task, one still open."""
    if not isinstance(command, Add):
        run = journal.find_run(command.run)
        return run if run.invocation.by_add and run.state != "abandoned" else None
    runs = [run for run in journal.runs() if run.kind == "run"]
    needs = command.given.needs if command.given else []
    with_a_need = {name for need in needs for name, task in journal.named(need) if task.state in OPEN}
    for run in [run for run in runs if run.id in with_a_need] + runs[:1]:
        can_go_on = (
            run.invocation.by_add
            and run.target == command.branch
            and run.state not in ("abandoned", "parked")
        )
        # Until somebody has been shown how its tasks ended, a new run would hide that.
        was_seen = any(seen.time >= (run.ended or 0) for seen in journal.events(run.id, SeenRecord))
        if can_go_on and (run.state != "finished" or run.obstacle or not was_seen):
            return run
    return None


def _invocation(journal: Journal, command: AnyCommand) -> Invocation:
    """A task of another run is given the settings of that run."""
    if isinstance(command, Add):
        return Invocation(by_add=True)
    origin = journal.find_run(command.run).invocation
    isolation = None if origin.isolation == "shared" else origin.isolation
    settings = origin.file or origin.settings
    return Invocation(
        jobs=origin.jobs, isolation=isolation, gateway=origin.gateway, by_add=True, settings=settings
    )
