"""How a task stands, and what to do next. The terminal, the JSON and the page all say what this says.

A parameter `run` is the id that commands are to name with --run, as in `Snapshot.name_in_commands`.
"""

import shlex
import time
from collections.abc import Iterator
from typing import NamedTuple

from boundary.patterns import Pattern
from supervisor.config.units import format_duration
from supervisor.journal import causes
from supervisor.journal.causes import State
from supervisor.journal.records import AttemptRecord, TaskRecord, ViolationRecord
from supervisor.reports.remarks import Remark, one_line, task_argument
from supervisor.reports.snapshot import Snapshot

NOT_DELIVERED = "not delivered"
_MOST_FLAGS = 8


class Verdict(NamedTuple):
    #: A word or two: the name of the state, unless that would mislead.
    label: str
    detail: str


def state_name(state: State) -> str:
    return state.replace("_", " ")


def verdict(now: Snapshot, task: TaskRecord) -> Verdict:
    if task.state == "landed" and task.id not in now.delivered and now.run.kind != "compare":
        if not task.bound_for and not now.run.has_yet_to_deliver(task):
            return Verdict("off its branch", f"its commit is no longer on {task.branch}")
        obstacle = task.obstacle or (now.run.obstacle if now.run.has_yet_to_deliver(task) else None)
        words = f"not on {task.bound_for or now.run.target} yet" + (f": {obstacle}" if obstacle else "")
        if not obstacle and now.is_looked_after(task):
            return Verdict("passed", f"{words}; the live run will move it")
        return Verdict(NOT_DELIVERED, words)
    if task.state == "pending":
        return Verdict("pending", waiting(now, task))
    if task.state == "running" and task.stopping:
        return Verdict("stopping", "it has been told to stop")
    is_silent = task.state == "running" and task.last and task.last.silent_since
    return Verdict("stalled" if is_silent else state_name(task.state), detail(task))


def earlier_verdict(task: TaskRecord, attempt: AttemptRecord) -> Verdict:
    """Of an attempt that another has followed."""
    if attempt.state in ("held", "pending"):  # it asked a question, was steered, or was parked
        return Verdict("continued", one_line(attempt.reason or ""))
    if attempt.state and attempt.state != "landed":
        return Verdict(state_name(attempt.state), one_line(attempt.reason or ""))
    if any((hold.kind, hold.attempt) == ("result", attempt.number) for hold in task.holds):
        return Verdict("replaced", "held for review")
    if attempt.by_hand:
        return Verdict("replaced", "edited by hand")
    return Verdict("replaced", "passed") if attempt.state else Verdict("cancelled", "interrupted")


def detail(task: TaskRecord) -> str:
    """The one thing most worth knowing, of those that the task's own record tells."""
    last = task.last
    if task.state == "running" and last:
        if last.silent_since:
            silence = format_duration(time.time() - last.silent_since)
            return f"stalled for {silence}; last output: {last.last_output or '(none)'}"
        return last.last_output or ""
    if task.state == "unchanged" and task.reason and last and last.summary and not last.by_hand:
        return f"{task.reason}, and said: {last.summary}"
    if task.question:
        return f"asks: {one_line(task.question.text)}"
    if has_new_edits(task):
        return f"edited by hand since; before that: {one_line(task.reason or '')}"
    return one_line(task.reason or "") or (last.summary if last else None) or ""


def waiting(now: Snapshot, task: TaskRecord) -> str:
    if not (waits := now.waits_for(task)):
        return ""
    words = f"waits for {waits[0].task}: {waits[0].why}" if waits[0].task else f"waits: {waits[0].why}"
    return words + f" (and {len(waits) - 1} more)" * (len(waits) > 1)


def has_new_edits(task: TaskRecord) -> bool:
    """Whether it had ended when a person edited its work, which has yet to be landed."""
    is_new = task.last and task.last.by_hand and task.last.state is None and not task.last.undid_its_work
    return bool(is_new) and task.state not in (*causes.OPEN, "landed")


def strays(attempt: AttemptRecord) -> list[ViolationRecord]:
    """The violations that its saved work holds, and that `land` must be told to drop or allow."""
    lost = set(attempt.unlandable)
    return [violation for violation in attempt.violations if violation.path not in lost]


def next_steps(now: Snapshot, task: TaskRecord, run: str | None) -> Iterator[Remark]:
    if task.state == "landed":
        label, name = verdict(now, task).label, task_argument(task.id, run)
        if label == NOT_DELIVERED:
            whole_run = now.run.has_yet_to_deliver(task) and not task.obstacle
            yield Remark("When the way is clear", f"supervise land {now.run.id if whole_run else name}")
        elif label == "off its branch":
            yield Remark("Unless you dropped or squashed it, land it again with", f"supervise land {name}")
    elif now.needs_resuming(task):
        words = "Go on with" if task.state == "pending" else "Its next attempt gets the comment. Go on with"
        yield Remark(words, resume_command(run))
    elif task.state == "running":
        if task.last and task.last.silent_since and not task.stopping:
            yield Remark("End it with", f"supervise stop {task_argument(task.id, run)}")
    else:
        yield from own_steps(task, run)


def own_steps(task: TaskRecord, run: str | None = None) -> Iterator[Remark]:
    """Those that follow from the task's own record."""
    last, name = task.last, task_argument(task.id, run)
    if question := task.question:
        yield Remark("Answer with", f"supervise send {name} TEXT")
        if question.paths:
            asked = f"It asks for {', '.join(question.paths)}. Grant that with"
            yield Remark(asked, f"supervise review approve {name}")
    elif task.state == "held":
        yield Remark("Look at it with", "supervise review")
        tree = task.holds[-1].subject[:12]
        yield Remark("Or", f"supervise review approve --tree {tree} {name}", follows=True)
    elif task.state == "landed" and task.obstacle:
        yield Remark(f"It is not on {task.bound_for} yet: {task.obstacle}")
        yield Remark("When the way is clear", f"supervise land {name}")
    elif isinstance(task.cause, causes.NeedDropped):
        yield Remark("Go on with", f"supervise land {task_argument(task.cause.detail, run)}")
        yield Remark("And then", f"supervise retry {name}", follows=True)
    elif isinstance(task.cause, causes.NeedMissing):
        yield Remark("It follows", f"supervise retry {task_argument(task.cause.detail, run)}")
        yield Remark("Or, once that has landed", f"supervise retry {name}", follows=True)
    elif has_new_edits(task):
        yield from how_to_land_edits(task, run)
    elif task.state == "unchanged" and task.is_agent and last and not task.map:
        yield Remark("If there was something to do", f"supervise retry -m TEXT {name}")
    elif task.state not in (*causes.OPEN, *causes.SUCCEEDED):
        yield from _after_a_failure(task, last, run) if last else ()
        yield Remark("Have it tried again with", f"supervise retry {name}")
        if task.last_saved:
            yield Remark("Or mend it by hand", f"supervise open {name}", follows=True)


def how_to_land_edits(task: TaskRecord, run: str | None = None) -> Iterator[Remark]:
    name, found = task_argument(task.id, run), strays(task.last)[:_MOST_FLAGS] if task.last else []
    flags = "".join(f"--{'drop' if it.rule == 'config' else 'allow'} {_pattern(it)} " for it in found)
    yield Remark("Land it with", f"supervise land {flags}{name}")
    yield Remark("Or go on editing", f"supervise open {name}", follows=True)


def _after_a_failure(task: TaskRecord, last: AttemptRecord, run: str | None) -> Iterator[Remark]:
    name = task_argument(task.id, run)
    if isinstance(task.cause, causes.SetupBroken):
        yield Remark("Mend `setup` in ownership.yaml, then", resume_command(run))
    elif isinstance(task.cause, causes.BaseFails):
        yield Remark("Mend your branch, or the check in ownership.yaml, then", f"supervise land {name}")
    elif isinstance(task.cause, causes.Conflicted) and task.approved and not task.owed:
        yield Remark("Only what you were shown may land. To merge it all the same", f"supervise land {name}")
        yield Remark("If that conflicts too, have it done again with", resume_command(run))
    if not last.saved:
        yield Remark("See its log with", f"supervise show {name}")
        return
    yield Remark("Nothing of it landed. See its work with", f"supervise show {name}")
    found = strays(last)
    if task.state == "rejected" and found:
        path = _pattern(found[0]) if len(found) == 1 else "PATH"
        yield Remark("Land the rest with", f"supervise land --drop {path} {name}")
        if not any(stray.rule == "config" for stray in found):
            yield Remark("(--allow lands that path too)", follows=True)
    elif last.unlandable and not found:
        yield Remark("Land the rest with", f"supervise land {name}")


def _pattern(stray: ViolationRecord) -> str:
    return shlex.quote(Pattern.for_path(stray.path).text)


def resume_command(run: str | None) -> str:
    return "supervise run --resume" + (f" --run {run}" if run else "")
