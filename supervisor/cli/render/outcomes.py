"""How a task's outcome and a run's end are put into words: outcome, evidence, next step."""

import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from boundary.verdict import explain
from boundary.words import abridged, count
from supervisor.cli.render.output import Span, printable
from supervisor.config.spelling import width_of
from supervisor.config.units import format_duration
from supervisor.journal import causes
from supervisor.journal.causes import State
from supervisor.journal.logs import tail
from supervisor.journal.records import AttemptRecord, RunRecord, TaskRecord
from supervisor.reports.maps import maps_of, was_done
from supervisor.reports.snapshot import Snapshot

Line = list[Span]

MARKS: dict[State, tuple[str, str]] = {
    "landed": ("✓", "green"),
    "unchanged": ("=", "dim"),
    "rejected": ("✗", "red"),
    "failed": ("✗", "red"),
    "check_failed": ("✗", "red"),
    "skipped": ("-", "yellow"),
    "cancelled": ("-", "yellow"),
    "held": ("?", "yellow"),
    "running": ("▸", "cyan"),
    "checking": ("▸", "cyan"),
    "pending": ("·", "dim"),
}
_EVIDENCE_ROWS = 8
_LOG_ROWS = 5
_LEAST_DETAIL = 20
_ALREADY = "already done"
NOTHING_YET = "Nothing has been run here yet. Start with: supervise add PROMPT   Or: supervise run"


def state_name(state: State) -> str:
    return state.replace("_", " ")


def argument(text: str) -> str:
    """For a command that the user may paste."""
    return f"-- {shlex.quote(text)}" if text.startswith("-") else shlex.quote(text)


def shortened(name: str, room: int) -> str:
    """Both ends, since items differ in the last."""
    name, head = printable(name), (room - 1) // 2
    return name if len(name) <= room else f"{name[:head]}…{name[head + 1 - room :]}"


def scope_text(task: TaskRecord) -> str:
    scope = task.scope.load()
    return (
        "everything"
        if scope.exclusive
        else abridged(dict.fromkeys([*scope.owners, *map(str, (*scope.paths, *scope.allow))]), 3)
    )


def duration(attempt: AttemptRecord | None) -> str:
    if not attempt or attempt.started is None:
        return ""
    if attempt.ended is None and attempt.state is not None:
        return ""
    return format_duration((attempt.ended or time.time()) - attempt.started)


def detail(task: TaskRecord) -> str:
    """The one thing most worth knowing about a task now."""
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
        return f"edited by hand since; before that: {task.reason}"
    return task.reason or (last.summary if last else None) or ""


def has_new_edits(task: TaskRecord) -> bool:
    """Whether it had ended when a person edited its work, which has yet to be landed."""
    is_new = task.last and task.last.by_hand and task.last.state is None and not task.last.undid_its_work
    return bool(is_new) and task.state not in (*causes.OPEN, "landed")


def how_to_land_edits(task: TaskRecord) -> Line:
    name, strays = argument(task.id), task.last.violations[:_EVIDENCE_ROWS] if task.last else []
    flags = "".join(
        f"--{'drop' if it.rule == 'config' else 'allow'} {shlex.quote(it.path)} " for it in strays
    )
    return [f"  Land it with: supervise land {flags}{name}   Or go on editing: supervise open {name}"]


def one_line(text: str) -> str:
    first, _, rest = text.partition("\n")
    return f"{first} …" if rest else first


def headline(task: TaskRecord) -> Line:
    words = state_name(task.state)
    if task.state == "landed" and task.commit:
        words += f" as {task.commit[:10]}"
    if len(task.attempts) > 1 and task.state != "pending":
        words += f" (attempt {len(task.attempts)})"
    return [
        MARKS[task.state],
        " ",
        (task.id, "bold"),
        "  ",
        words,
        f": {said}" if (said := detail(task)) else "",
    ]


def retrying(task: TaskRecord) -> Line:
    return [("↻", "yellow"), " ", (task.id, "bold"), f"  {task.reason}"]


def evidence(attempt: AttemptRecord, folder: Path, rows: int | None = _EVIDENCE_ROWS) -> Iterator[Line]:
    for violation in attempt.violations[:rows]:
        why = explain(violation.rule, violation.owner)
        yield [f"    {violation.change:<8}  {violation.path}  ", (f"({why})", "dim")]
    if rows and len(attempt.violations) > rows:
        yield [f"    and {len(attempt.violations) - rows:,} more"]
    if rows and attempt.state in ("failed", "check_failed") and (log := attempt.check_log or attempt.log):
        for line in tail(folder / log, _LOG_ROWS, 160):
            yield [("    | ", "dim"), line]
    for gate in attempt.gates if rows is None else ():
        yield [
            "    ",
            MARKS["failed" if gate.failure else "landed"],
            f" gate: {gate.command}  ",
            (f"({format_duration(gate.seconds)})", "dim"),
        ]
    if attempt.worker and (rows is None or attempt.state == "failed"):
        yield [(f"    on the worker {attempt.worker}", "dim")]
    if attempt.discarded:
        yield [("    discarded: " + abridged(attempt.discarded, rows or len(attempt.discarded)), "dim")]
    for note in attempt.notes:
        yield [("    note: ", "yellow"), note]


def next_steps(task: TaskRecord) -> Iterator[Line]:
    last, name = task.last, argument(task.id)
    if question := task.question:
        yield [f"  Answer with: supervise send {name} TEXT"]
        if question.paths:
            yield [
                f"  It asks for {', '.join(question.paths)}. Grant that with: supervise review approve {name}"
            ]
    elif task.state == "held":
        tree = task.holds[-1].subject[:12]
        yield [f"  Look at it with: supervise review   Or: supervise review approve --tree {tree} {name}"]
    elif task.state == "landed" and task.obstacle:
        yield [f"  It is not on {task.bound_for} yet: {task.obstacle}"]
        yield [f"  When the way is clear: supervise land {name}"]
    elif isinstance(task.cause, causes.NeedDropped):
        yield [
            f"  Go on with: supervise land {argument(task.cause.detail)}   And then: supervise retry {name}"
        ]
    elif isinstance(task.cause, causes.NeedMissing):
        need = argument(task.cause.detail)
        yield [f"  It follows: supervise retry {need}   Or, once that has landed: supervise retry {name}"]
    elif has_new_edits(task):
        yield how_to_land_edits(task)
    elif task.state == "unchanged" and task.is_agent and last and not task.map:
        yield [f"  If there was something to do: supervise retry -m TEXT {name}"]
    elif task.state not in (*causes.OPEN, *causes.SUCCEEDED):
        yield from _after_a_failure(task, last, name) if last else ()
        by_hand = f"   Or mend it by hand: supervise open {name}" if task.last_saved else ""
        yield [f"  Have it tried again with: supervise retry {name}{by_hand}"]


def _after_a_failure(task: TaskRecord, last: AttemptRecord, name: str) -> Iterator[Line]:
    if isinstance(task.cause, causes.SetupBroken):
        yield ["  Mend `setup` in ownership.yaml, then: supervise run --resume"]
    elif isinstance(task.cause, causes.BaseFails):
        yield [f"  Mend your branch, or the check in ownership.yaml, then: supervise land {name}"]
    elif isinstance(task.cause, causes.Conflicted) and task.approved and not task.owed:
        yield [f"  Only what you were shown may land. To merge it all the same: supervise land {name}"]
        yield ["  If that conflicts too, have it done again with: supervise run --resume"]
    if not last.saved:
        yield [f"  See its log with: supervise show {name}"]
        return
    yield [f"  Nothing of it landed. See its work with: supervise show {name}"]
    strays = [violation for violation in last.violations if violation.path not in last.unlandable]
    if task.state == "rejected" and strays:
        path = shlex.quote(strays[0].path) if len(strays) == 1 else "PATH"
        allow = "" if any(stray.rule == "config" for stray in strays) else "  (--allow lands that path too)"
        yield [f"  Land the rest with: supervise land --drop {path} {name}{allow}"]
    elif last.unlandable and not strays:
        yield [f"  Land the rest with: supervise land {name}"]


def account(task: TaskRecord, folder: Path) -> Iterator[Line]:
    yield headline(task)
    if task.question and "\n" in task.question.text:
        for line in task.question.text.split("\n"):
            yield [("    | ", "dim"), line]
    if task.last:
        yield from evidence(task.last, folder)
    yield from next_steps(task)


def opening(run: RunRecord, tasks: Sequence[TaskRecord]) -> Iterator[Line]:
    pace = f", up to {run.jobs} at a time" if run.jobs and run.jobs < len(tasks) else ""
    maps = maps_of(tasks)
    items = sum(len(found.items) for found in maps.values())
    mapped = f" ({items:,} from {count(len(maps), 'map')})" if maps else ""
    yield [(f"Run {run.id}", "bold"), f": {count(len(tasks), 'task')}{mapped}{pace}, for {run.target}"]
    if run.isolation:
        yield [(f"Workspaces: {run.isolation} ({run.isolation_reason})", "dim")]
    if run.cluster:
        yield [(f"Checks and shell tasks: on the workers of {run.cluster.address}", "dim")]


def tally(tasks: Sequence[TaskRecord]) -> str:
    counts = Counter(_ALREADY if was_done(task) else task.state for task in tasks)
    words = {_ALREADY: _ALREADY} | {state: state_name(state) for state in MARKS}
    return ", ".join(f"{counts[key]:,} {word}" for key, word in words.items() if counts[key])


def waiting(now: Snapshot, task: TaskRecord) -> str:
    if not (waits := now.waits_for(task)):
        return ""
    words = f"waits for {waits[0].task}: {waits[0].why}" if waits[0].task else f"waits: {waits[0].why}"
    return words + f" (and {len(waits) - 1} more)" * (len(waits) > 1)


def standing(now: Snapshot, task: TaskRecord) -> str:
    """`detail`, unless what the task waits for, or that its commit is not on the branch, says more."""
    if task.state == "landed" and task.id not in now.delivered and now.run.kind != "compare":
        if task.bound_for or now.run.has_yet_to_deliver(task):
            why = f": {task.obstacle}" if task.obstacle else ""
            return f"not on {task.bound_for or now.run.target} yet{why}"
        return f"its commit is no longer on {task.branch}"
    return waiting(now, task) if task.state == "pending" else detail(task)


def table(
    tasks: Sequence[TaskRecord], width: int, detail: Callable[[TaskRecord], str] = detail
) -> Iterator[Line]:
    """A row each, cut to `width` columns."""
    longest = min(40, max(12, width // 3))
    rows = [
        (shortened(t.id, longest), state_name(t.state), duration(t.last), shortened(scope_text(t), 30))
        for t in tasks
    ]
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    if rows and width - sum(widths) - 11 < _LEAST_DETAIL:
        widths[-1] = 0  # the scope is the first to go
    for task, row in zip(tasks, rows, strict=True):
        name, state, took, scope = (
            cell + " " * (room - width_of(cell)) for cell, room in zip(row, widths, strict=True)
        )
        room, said = max(8, width - sum(widths) - 11), printable(detail(task))
        said = said if len(said) <= room else said[: room - 1] + "…"
        yield [
            MARKS[task.state],
            " ",
            (name, "bold"),
            f"  {state}  {took}",
            (f"  {scope}" if widths[-1] else "", "dim"),
            f"  {said}".rstrip(),
        ]
