"""The reviewer's attention as a limit: holds work for a person, and takes up their decisions."""

import hashlib
import shlex
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from boundary.words import abridged
from supervisor.config.tasks import Task
from supervisor.journal.queue import apply_decision, rejection
from supervisor.journal.records import SUCCEEDED, DecisionRecord, Hold, TaskRecord
from supervisor.run.context import Context
from supervisor.run.limits import Limit
from supervisor.run.notify import notify
from supervisor.run.results import Fate, Result

APPROVED_TO_START = "approved to start"
_POLL = 0.2  # seconds; decisions come from other processes, through the journal


class Review(Limit):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._ledger = context.ledger
        self._rules = context.workload.review
        #: What each held task would land; None for one that waits to start.
        self._held: dict[str, Result | None] = {}
        self._under_way: set[str] = set()
        self._due: list[Fate] = []
        self._notifiers: list[threading.Thread] = []
        self._next_start = self._next_poll = 0.0
        self._spaced_out = self._look_again = False

    def would_admit(self, task: Task) -> bool:
        may_start = not task.irreversible or self._start_hold(task, "approved") is not None
        return may_start and self._has_room(task) and not self._too_soon(task)

    def admits(self, task: Task) -> bool:
        if not task.irreversible and not task.review:
            return True
        if task.id in self._held or not self._has_room(task):
            return False
        if task.irreversible and not self._may_start(task):
            return False
        self._spaced_out |= (too_soon := self._too_soon(task))
        return not too_soon

    def started(self, task: Task) -> None:
        if task.review:
            self._under_way.add(task.id)
            self._next_start = time.monotonic() + (self._rules.spacing or 0)

    def _has_room(self, task: Task) -> bool:
        """Work under way counts too, or the queue would overflow when it arrives."""
        most = self._rules.max_waiting
        return not task.review or most is None or len(self._held) + len(self._under_way) < most

    def _too_soon(self, task: Task) -> bool:
        return task.review and time.monotonic() < self._next_start

    def _may_start(self, task: Task) -> bool:
        records = self._ledger.tasks
        if any(record.state == "checking" for record in records.values()):
            return False  # a provisional stack: what it would act on may never land
        if failed := [
            need for need in task.needs if need in records and records[need].state not in SUCCEEDED
        ]:
            self._held[task.id] = None
            self._due.append(Fate(task.id, "skipped", f"needs {failed[0]}, which did not land"))
            return False
        if self._start_hold(task, "approved"):
            return True
        record, hold = records[task.id], self._start_hold(task, None)
        new = Hold("start", _digest(task), len(record.attempts) + 1, time.time(), command=_action(task))
        self._due.append(
            self._hold(record, hold or new, None, "it is irreversible, and awaits approval to start")
        )
        return False

    def _start_hold(self, task: Task, decision: str | None) -> Hold | None:
        """An approval is for one attempt of the task as it was shown."""
        record = self._ledger.tasks[task.id]
        wanted = _digest(task), len(record.attempts) + 1, decision
        return next((h for h in record.holds[-1:] if (h.subject, h.attempt, h.decision) == wanted), None)

    def amend(self, task: Task, fate: Fate) -> Fate:
        self._under_way.discard(task.id)
        if task.irreversible or not self._context.workload.has_children:
            fate = replace(fate, retry=False, free=False)
        if fate.state == "skipped":
            self._held.pop(task.id, None)
        record, attempt = self._ledger.tasks[task.id], self._ledger.tasks[task.id].last
        if not fate.result or not attempt or not attempt.saved or self._ledger.run.kind != "run":
            return fate
        earlier = [h for h in record.holds[-1:] if h.kind == "result" and h.attempt == attempt.number]
        deleted = [entry.path for entry in fate.result.entries if self._rules.deletions and not entry.new]
        if not (task.review or deleted or earlier):
            return fate
        commit = self._context.repo.resolve(attempt.saved)
        new = Hold("result", self._context.objects.tree_of(commit), attempt.number, time.time(), commit)
        hold = next((h for h in earlier if h.subject == new.subject), new)
        if hold.decision == "approved":
            return fate
        why = f"it deletes {abridged(deleted, 3)}, and awaits review" if deleted else "awaits review"
        return self._hold(record, hold, fate.result, why)

    def _hold(self, record: TaskRecord, hold: Hold, result: Result | None, why: str) -> Fate:
        self._held[record.id] = result
        if not record.holds or record.holds[-1] is not hold:
            record.holds.append(hold)
            self._ledger.move(record.id, "held", why)  # before anyone is told to look
            if script := self._rules.notify:
                self._notifiers.append(notify(self._context, script, record, why, len(self._held)))
        self._next_poll = 0
        return Fate(record.id, "held", why)

    def fates(self, now: float) -> Iterator[Fate]:
        self._look_again = self._spaced_out and now >= self._next_start
        self._spaced_out &= not self._look_again
        due, self._due = self._due, []
        yield from due
        if due or not self._held or now < self._next_poll:
            return
        self._next_poll = now + _POLL
        for decision in reversed(self._ledger.journal.events(self._ledger.run.id, DecisionRecord)):
            record = self._ledger.tasks[decision.task]
            if record.id in self._held and decision.hold == len(record.holds) - 1:
                yield from self._take_up(record, apply_decision(record, decision))

    def _take_up(self, record: TaskRecord, hold: Hold) -> Iterator[Fate]:
        result = self._held.pop(record.id)
        if hold.decision == "rejected":
            yield Fate(record.id, "rejected", rejection(hold), free=bool(result and hold.comment))
        elif result:
            yield Fate(record.id, "checking", result=result)
        else:
            self._ledger.move(record.id, "pending", APPROVED_TO_START)
            self._look_again = True

    def wake_at(self, now: float) -> float | None:
        self._notifiers = [thread for thread in self._notifiers if thread.is_alive()]
        if self._look_again:
            return now
        if self._notifiers or (self._held and self._context.workload.waits):
            return now + _POLL
        return self._next_start if self._spaced_out else None


def _action(task: Task) -> str:
    agent = task.agent
    if agent is None:
        return task.run or ""
    return f"{agent.preset or shlex.join(agent.command or agent.acp)}: {task.prompt}".strip()


def _digest(task: Task) -> str:
    return hashlib.sha256(ascii((task.run, task.agent, task.prompt, task.scope)).encode()).hexdigest()[:40]
