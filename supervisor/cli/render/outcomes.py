"""A task's account as lines for the terminal: outcome, evidence, next step."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from boundary.verdict import explain
from boundary.words import abridged, count
from supervisor.agents.steps.log_end import readable_tail
from supervisor.cli.render.output import Span, printable
from supervisor.config.spelling import width_of
from supervisor.config.units import format_duration
from supervisor.journal.causes import State
from supervisor.journal.records import AttemptRecord, RunRecord, TaskRecord
from supervisor.reports.maps import maps_of, was_done
from supervisor.reports.remarks import Remark, one_line
from supervisor.reports.task_account import detail, own_steps, state_name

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
_COLOURS = {"bad": "red", "warning": "yellow", None: ""}
_EVIDENCE_ROWS = 8
_LOG_ROWS = 5
_LEAST_DETAIL = 20
_ALREADY = "already done"
NOTHING_YET = "Nothing has been run here yet. Start with: supervise add PROMPT   Or: supervise run"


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


def remark_lines(remarks: Iterable[Remark], indent: str = "  ") -> list[Line]:
    lines: list[Line] = []
    for remark in remarks:
        words = f"{remark.text}: {remark.command}" if remark.command else remark.text
        if remark.follows:
            lines[-1].append(f"   {words}")
        else:
            lines.append([indent, (remark.lead, _COLOURS[remark.tone]), words])
    return lines


def headline(task: TaskRecord, said: str | None = None) -> Line:
    """`said` stands in for what the task's own record tells."""
    said = detail(task) if said is None else said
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
        f": {said}" if said else "",
    ]


def retrying(task: TaskRecord) -> Line:
    return [("↻", "yellow"), " ", (task.id, "bold"), f"  {one_line(task.reason or '')}"]


def evidence(attempt: AttemptRecord, folder: Path, rows: int | None = _EVIDENCE_ROWS) -> Iterator[Line]:
    for violation in attempt.violations[:rows]:
        why = explain(violation.rule, violation.owner)
        yield [f"    {violation.change:<8}  {violation.path}  ", (f"({why})", "dim")]
    if rows and len(attempt.violations) > rows:
        yield [f"    and {len(attempt.violations) - rows:,} more"]
    if rows and attempt.state in ("failed", "check_failed") and (log := attempt.check_log or attempt.log):
        for line in readable_tail(folder / log, _LOG_ROWS, width=160):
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


def account(
    task: TaskRecord, folder: Path, run: str | None = None, said: str | None = None
) -> Iterator[Line]:
    """`run` is `Snapshot.name_in_commands`."""
    yield headline(task, said)
    if task.question and "\n" in task.question.text:
        for line in task.question.text.split("\n"):
            yield [("    | ", "dim"), line]
    if task.last:
        yield from evidence(task.last, folder)
    yield from remark_lines(own_steps(task, run))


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
