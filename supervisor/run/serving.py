"""Serving a command in its sender's own process, when no supervisor is at work and no child is to start."""

import contextlib

import msgspec

from boundary.ownership import Ownership, OwnershipSpec
from supervisor.config.tasks import Workload
from supervisor.git.repository import Repository
from supervisor.journal.commands import Answer, AnyCommand, LandSaved
from supervisor.run.assembly import Assembly
from supervisor.run.landing.saved_work import stored_run
from supervisor.run.observer import Observer
from supervisor.run.session import open_session
from supervisor.run.stopper import Stopper
from supervisor.run.workload import Assignment


def serve(
    repo: Repository, ownership: Ownership | None, command: AnyCommand, observer: Observer, stopper: Stopper
) -> None:
    """Without an `ownership`, it serves no other command. Raises Busy."""
    with open_session(repo, "a landing or a review") as session:
        for note in session.notes:
            observer.noted(note)
        if isinstance(session.journal.commands().get(command.id), Answer):  # by a run, as it ended
            return
        stored = stored_run(session.journal, session.journal.find_run(command.run))  # its own copy
        assignment = Assignment(ownership or Ownership(OwnershipSpec()), Workload(()), stored.run.task_file)
        if isinstance(command, LandSaved):
            stored = stored._replace(run=msgspec.structs.replace(stored.run, invocation=command.invocation))
        assignment.configure_checks(stored.run)
        session.journal.write(command.run, command)
        with contextlib.closing(Assembly(session, stored, assignment, stopper)) as assembly:
            assembly.work(observer, serves=lambda other: ownership is not None or other.id == command.id)
