"""Giving a command to the supervisor that holds the lock; and if there is none, starting or becoming one.

The answer is saved in one transaction with the records that it changed. A supervisor that starts drops the
commands that have no answer, and a sender that still waits gives its own again. `compare`, `doctor` and
`clean` serve none, so the sender waits for them.
"""

import contextlib
import sys
import time

from boundary.problems import InvalidInput
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.command import clean_environment
from supervisor.git.repository import Repository
from supervisor.journal.commands import Add, Answer, AnyCommand, Decide, LandSaved, Retry, Send
from supervisor.journal.lock import STARTING, Busy, holder, locked
from supervisor.journal.logs import BACKGROUND_LOG, tail
from supervisor.journal.store import Journal
from supervisor.planning.policy import require_ownership
from supervisor.processes.plain import start_detached
from supervisor.run.attempts.environment import refuse_children
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper

_POLL = 0.01
_SILENCE = 2.0  # seconds before it is said who is waited for
_MOST_STARTS = 3  # of a run that ends without an answer


def ask(repo: Repository, command: AnyCommand, observer: Observer, stopper: Stopper) -> Answer:
    """A supervisor that starts drops all commands without an answer, so each sender asks it anew."""
    refuse_children(repo)
    command.checkout = str(repo.root)
    with contextlib.closing(Journal(repo.state_dir, create=True)) as journal:
        if isinstance(command, Decide):
            command = _as_meant(journal, command)
        answer = _answer_to(repo, journal, command, observer, stopper)
        journal.drop_commands([command.id])
    if answer.problems:
        raise InvalidInput(answer.problems)
    if answer.error:
        raise SuperviseError(answer.error, answer.hint)
    return answer


def _answer_to(
    repo: Repository, journal: Journal, command: AnyCommand, observer: Observer, stopper: Stopper
) -> Answer:
    is_rejection = isinstance(command, Decide) and not command.approve
    ownership, tell_at, starts = None, time.monotonic() + _SILENCE, 0
    if isinstance(command, Decide | LandSaved):
        # A rejection lands nothing, so a broken ownership.yaml need not stop it.
        with contextlib.suppress(InvalidInput) if is_rejection else contextlib.nullcontext():
            ownership = require_ownership(repo)[0]
            command.take_checks(ownership.spec)
    while not isinstance(answer := journal.commands().get(command.id), Answer):
        name = holder(repo.state_dir)
        if stopper.requested:
            if name and answer:
                observer.noted(f"{name} has been given this command, and may still carry it out")
            raise Interrupted
        if name is None:
            with contextlib.suppress(Busy):
                if _needs_a_run(journal, command):
                    _start_run(repo, journal, command, starts)
                    starts += 1
                else:
                    from supervisor.run.serving import (
                        serve,
                    )  # slow to import, and a live run has no use for it

                    serve(repo, ownership, command, observer, stopper)
            continue
        if answer is None:
            if (
                isinstance(command, Decide) and command.comment and not ownership
            ):  # a run would start it again
                command.take_checks(require_ownership(repo)[0].spec)
            journal.write(command.run, command)
        if time.monotonic() > tell_at and not starts:
            observer.noted(f"this waits for {name}")
            tell_at = float("inf")
        time.sleep(_POLL)
    return answer


def _as_meant(journal: Journal, decision: Decide) -> Decide | Send:
    """To approve a question is to grant what it asks for, and a comment on one is its answer."""
    task = next((task for run, task in journal.named(decision.task) if run == decision.run), None)
    if not (task and (question := task.question)) or not (decision.approve or decision.comment):
        return decision
    text, paths = decision.comment or "Yes, go ahead.", question.paths if decision.approve else []
    subject = decision.subject or task.holds[-1].subject
    return Send(task.id, text, paths, subject, run=decision.run, checkout=decision.checkout)


def _needs_a_run(journal: Journal, command: AnyCommand) -> bool:
    """Whether a child is to start. Where `add` started the task's run, a decision goes on by itself too."""
    if not isinstance(command, Decide | Send):
        return isinstance(command, Add | Retry)
    tasks = {task.id: task for task in journal.tasks(command.run)}
    if not (task := tasks.get(command.task)) or task.state != "held":
        return False
    if isinstance(command, Send):
        return bool(task.question)
    run, is_result = journal.find_run(command.run), task.holds[-1].kind == "result"
    others_wait = any(other.state == "pending" for other in tasks.values())
    starts_a_child = (
        (others_wait or not is_result) if command.approve else (is_result and bool(command.comment))
    )
    return starts_a_child and run.invocation.by_add and run.state != "abandoned"


def _start_run(repo: Repository, journal: Journal, command: AnyCommand, earlier_starts: int) -> None:
    """The run inherits the lock, so that of many senders only one starts it."""
    log = repo.state_dir / BACKGROUND_LOG
    with locked(repo.state_dir, STARTING, waits=False) as lock:
        if isinstance(journal.commands().get(command.id), Answer):  # by a run, as it ended
            return
        if earlier_starts == _MOST_STARTS:
            journal.drop_commands([command.id])
            cause = "".join(f": {line}" for line in tail(log, 1, 200))
            raise SuperviseError(
                f"the run ends as soon as it starts{cause}", f"see {log}, and `supervise status`"
            )
        journal.write(command.run, command)
        argv = [sys.executable, "-P", "-m", "supervisor.cli.background", str(lock.descriptor), command.id]
        start_detached(argv, repo.root, clean_environment(), log, lock.descriptor)
