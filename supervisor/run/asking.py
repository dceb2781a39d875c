"""Giving a command to the supervisor that holds the lock, or becoming that supervisor if there is none."""

import contextlib
import time

import msgspec

from boundary.ownership import Ownership, OwnershipSpec
from boundary.problems import InvalidInput
from supervisor.config.tasks import Workload
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.commands import Answer, AnyCommand, Decide, LandSaved
from supervisor.journal.lock import Busy, holder
from supervisor.journal.store import Journal
from supervisor.planning.policy import require_ownership
from supervisor.run.assembly import Assembly
from supervisor.run.attempts.environment import refuse_children
from supervisor.run.landing.saved_work import stored_run
from supervisor.run.observer import Observer
from supervisor.run.session import open_session
from supervisor.run.stopper import Stopper
from supervisor.run.workload import Assignment

_POLL = 0.05
_SILENCE = 2.0  # seconds before it is said who is waited for


def ask(repo: Repository, command: AnyCommand, observer: Observer, stopper: Stopper) -> Answer:
    """A supervisor that starts drops all commands without an answer, so each sender asks it anew."""
    refuse_children(repo)
    rejection = command if isinstance(command, Decide) and not command.approve else None
    ownership, tell_at = None, time.monotonic() + _SILENCE
    with contextlib.suppress(InvalidInput) if rejection else contextlib.nullcontext():  # it lands nothing
        ownership = require_ownership(repo)[0]
    command.checkout, command.check = str(repo.root), ownership.spec.check if ownership else None
    with contextlib.closing(Journal(repo.state_dir)) as journal:
        while not isinstance(answer := journal.commands().get(command.id), Answer):
            name = holder(repo.state_dir)
            if stopper.requested:
                if name and answer:
                    observer.noted(f"{name} has been given this command, and may still carry it out")
                raise Interrupted
            if name is None:
                with contextlib.suppress(Busy):
                    _serve(repo, ownership, command, observer, stopper)
                continue
            if answer is None:
                if rejection and rejection.comment and not ownership:  # a live run would start it again
                    command.check = require_ownership(repo)[0].spec.check
                journal.write(command.run, command)
            if time.monotonic() > tell_at:
                observer.noted(f"this waits for {name}")
                tell_at = float("inf")
            time.sleep(_POLL)
        journal.drop_commands([command.id])
    if answer.error:
        raise SuperviseError(answer.error, answer.hint)
    return answer


def _serve(
    repo: Repository, ownership: Ownership | None, command: AnyCommand, observer: Observer, stopper: Stopper
) -> None:
    with open_session(repo, "a landing or a review") as session:
        for note in session.notes:
            observer.noted(note)
        if command.id in session.journal.commands():  # answered by a run, as it ended
            return
        stored = stored_run(session.journal, session.journal.find_run(command.run))  # its own copy
        assignment = Assignment(ownership or Ownership(OwnershipSpec()), Workload(()), stored.run.task_file)
        if isinstance(command, LandSaved):
            stored = stored._replace(run=msgspec.structs.replace(stored.run, invocation=command.invocation))
        assignment.configure(stored.run)
        session.journal.write(command.run, command)
        with contextlib.closing(Assembly(session, stored, assignment, stopper)) as assembly:
            assembly.work(observer, serves=lambda other: ownership is not None or other.id == command.id)
