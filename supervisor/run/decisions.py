"""A person's approval or rejection: handed to the live run, or carried out here if there is none."""

import contextlib
import time
from dataclasses import dataclass

from supervisor.config.tasks import Task, Workload
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.lock import Busy, holder
from supervisor.journal.queue import Waiting, apply_decision, rejection, waiting
from supervisor.journal.records import DecisionRecord, RunRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.planning.policy import require_ownership
from supervisor.run import results
from supervisor.run.context import Context, refuse_children
from supervisor.run.ledger import Observer
from supervisor.run.recovery import reopen
from supervisor.run.results import Fate
from supervisor.run.review import APPROVED_TO_START
from supervisor.run.session import Session, open_session, resting_state
from supervisor.run.stopper import Stopper
from supervisor.run.workload import Assignment


@dataclass(frozen=True)
class Decision:
    run: str
    task: str
    approve: bool
    #: The id, or its start, of what the person was shown.
    subject: str | None = None
    comment: str | None = None


def decide(repo: Repository, decision: Decision, observer: Observer, stopper: Stopper) -> TaskRecord:
    """Returns the task once the decision has been taken up."""
    refuse_children(repo)
    with contextlib.closing(Journal(repo.state_dir)) as journal:
        run, task, _ = _find(journal, decision)
        comment = (decision.comment or "").replace("\0", "").strip() or None
        record = DecisionRecord(task.id, len(task.holds) - 1, decision.approve, comment, time.time())
        told = False
        while not stopper.requested:
            task = journal.tasks(run.id)[task.position]
            if made := task.holds[record.hold].decision:
                if (made == "approved") != decision.approve:
                    raise SuperviseError(f"{task.id} was {made} by someone else just now")
                return task
            if f"run {run.id}" not in (holder(repo.state_dir) or ""):
                with open_session(repo, "a review") as session:
                    return _carry_out(session, decision, record, observer, stopper)
            if not told:
                journal.write(run.id, record)
                told = True
            time.sleep(0.05)
    raise Busy("interrupted while the run had yet to take up the decision", "see `supervise review list`")


def _find(journal: Journal, decision: Decision) -> Waiting:
    for found in waiting(journal):
        if (found.run.id, found.task.id) == (decision.run, decision.task):
            if not found.hold.subject.startswith(decision.subject or ""):
                hint = "look at it again with `supervise review`"
                raise SuperviseError(f"what {decision.task} holds now is not what you were shown", hint)
            return found
    raise SuperviseError(f"{decision.task} does not await a decision", "see `supervise review list`")


def _carry_out(
    session: Session, decision: Decision, record: DecisionRecord, observer: Observer, stopper: Stopper
) -> TaskRecord:
    journal = session.journal
    if (task := _reloaded(journal, decision)).holds[record.hold].decision:  # by the run, as it ended
        return task
    run, task, _ = _find(journal, decision)
    hold = apply_decision(task, record)
    if decision.approve and hold.kind == "result":
        return _land(session, run, task, observer, stopper)
    task.state, task.reason = (
        ("pending", APPROVED_TO_START) if decision.approve else ("rejected", rejection(hold))
    )
    if task.last and hold.kind == "result":
        task.last.state, task.last.reason, task.last.accepted = task.state, task.reason, False
    if run.state == "waiting":
        run.state = resting_state([task if other.id == task.id else other for other in journal.tasks(run.id)])
    journal.write(run.id, run, task, record)
    return task


def _reloaded(journal: Journal, decision: Decision) -> TaskRecord:
    return journal.find_task(decision.task, decision.run)[1]


def _land(
    session: Session, run: RunRecord, held: TaskRecord, observer: Observer, stopper: Stopper
) -> TaskRecord:
    """Takes the run up again for this one result."""
    repo = session.repo
    ownership, _ = require_ownership(repo)
    task = Task(held.id, held.scope.load().within(ownership), held.title)

    def approved(context: Context) -> list[Fate]:
        record = context.ledger.tasks[held.id] = held
        assert record.last
        entries = results.saved_entries(repo, record.last)
        results.judge_attempt(context, task.scope, record.last, [entry.change for entry in entries])
        return [results.fate_of(context, record, record.last, entries)]

    reopen(repo, run)
    assignment = Assignment(ownership, Workload((task,), has_children=False), run.task_file)
    session.carry_out(run, assignment, approved, observer, stopper)
    return held
