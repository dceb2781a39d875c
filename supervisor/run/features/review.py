"""The reviewer's attention as a limit: which work waits for a person."""

import hashlib
import shlex
from collections.abc import Iterator

from boundary.words import abridged
from supervisor.config.spec import ReviewSpec
from supervisor.config.tasks import Task
from supervisor.journal import causes
from supervisor.journal.records import Hold, TaskRecord
from supervisor.run.machine.events import Result
from supervisor.run.machine.state import Feature, LiveTask, MachineState, Transition


class Review(Feature):
    def __init__(self, rules: ReviewSpec) -> None:
        self._rules = rules
        #: Names of tasks: those held, those to be reviewed that are at work, and irreversible ones that wait.
        self._held: set[str] = set()
        self._under_way: set[str] = set()
        self._irreversible: dict[str, None] = {}
        self._next_start = 0.0

    def delay(self, state: MachineState, task: LiveTask) -> str | None:
        if task.task and task.task.irreversible:
            if not _may_start(task.task, task.record):
                return "it is irreversible, and needs approval"
            if task.line.provisional:
                return "it is irreversible, and the work under it has yet to pass the check"
        if not task.task or not task.task.review:
            return None
        if self._is_full():
            return "the review queue is full (max_waiting)"
        return (
            "the last task for review started a moment ago (spacing)"
            if state.now < self._next_start
            else None
        )

    def _is_full(self) -> bool:
        """Work under way counts too, or the queue would overflow when it arrives."""
        most = self._rules.max_waiting
        return most is not None and len(self._held) + len(self._under_way) >= most

    def detain(self, state: MachineState, task: LiveTask, result: Result) -> Transition | None:
        earlier = [h for h in task.record.holds[-1:] if (h.kind, h.attempt) == ("result", result.attempt)]
        deleted = [entry.path for entry in result.entries if self._rules.deletions and not entry.new]
        was_approved = result.merges and any(hold.decision == "approved" for hold in task.record.holds)
        wants_review = (task.task and task.task.review) or deleted or earlier or was_approved
        if not wants_review or task.line.target.branch is None:  # work that goes nowhere needs none
            return None
        same = next((hold for hold in earlier if hold.subject == result.tree), None)
        if same and same.decision == "approved":
            return None
        is_open = same and same.until is None
        hold = same if is_open else Hold("result", result.tree, result.attempt, state.now, result.commit)
        why = f"it deletes {abridged(deleted, 3)}, and awaits review" if deleted else "awaits review"
        return Transition(task, causes.AwaitsPerson(why), hold)

    def due(self, state: MachineState) -> Iterator[Transition]:
        """An irreversible task is put to a person once what it lists has landed, whatever else is held."""
        for name in self._irreversible:
            live = state.tasks.get(name)
            if not live or not live.task or live.line.provisional or not state.schedule.is_ready(name):
                continue
            if not _may_start(live.task, record := live.record):
                why = "it is irreversible, and awaits approval to start"
                if last := record.last:
                    ending = last.reason or "it was cut short"
                    why = f"it is irreversible, and ran before ({ending}); it awaits approval to run again"
                hold = Hold("start", _digest(live.task, record), len(record.attempts) + 1, state.now)
                hold.command = "\n".join(
                    [_action(live.task), *(f"and is told: {it.text}" for it in record.messages)]
                )
                yield Transition(live, causes.AwaitsPerson(why), hold)

    def wake_at(self, state: MachineState) -> float | None:
        def waits_for_spacing(name: str) -> bool:
            return state.schedule.tasks[name].review and state.tasks[name].record.state == "pending"

        if state.now >= self._next_start or self._is_full():
            return None
        return self._next_start if any(state.schedule.short_of_slots(0, waits_for_spacing)) else None

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        name = task.name
        self._held.discard(name)
        self._under_way.discard(name)
        self._irreversible.pop(name, None)
        if task.task and task.task.irreversible and cause.state == "pending":
            self._irreversible[name] = None
        elif task.task and task.task.review and cause.state == "running":
            self._under_way.add(name)
            self._next_start = state.now + (self._rules.spacing or 0)
        elif isinstance(cause, causes.BeforeReview):
            self._under_way.add(name)
        elif isinstance(cause, causes.AwaitsPerson) and not task.is_guest:
            self._held.add(name)


def _may_start(task: Task, record: TaskRecord) -> bool:
    """An approval is for one attempt of the task as it was shown."""
    wanted = _digest(task, record), len(record.attempts) + 1, "approved"
    return any((hold.subject, hold.attempt, hold.decision) == wanted for hold in record.holds[-1:])


def _action(task: Task) -> str:
    agent = task.agent
    if agent is None:
        return task.run or ""
    return f"{agent.preset or shlex.join(agent.command or agent.acp)}: {task.prompt}".strip()


def _digest(task: Task, record: TaskRecord) -> str:
    """Journals hold it, so it stays as it was for a task without `allow` and messages."""
    shown = (
        f"({task.run!a}, {task.agent!a}, {task.prompt!a}, {ascii(task.scope).replace(', allow=())', ')')})"
    )
    shown += "".join(ascii(message.text) for message in record.messages)
    return hashlib.sha256(shown.encode()).hexdigest()[:40]
