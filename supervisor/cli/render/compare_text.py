"""A comparison as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from supervisor.cli.render.columns import UNKNOWN, columns
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.report_text import size
from supervisor.cli.render.traffic_text import sources, usage_text
from supervisor.compare.analysis import Comparison, Setting, Spread, succeeded, wall_time
from supervisor.config.units import format_duration
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.usage import total

_HEADS = ("jobs", "runs", "at once", "wall time", "speed-up", "slow-down per task", "429s", "memory")


def lines(result: Comparison) -> Iterator[Line]:
    if result.winner is None:
        yield [("No winner.", "bold")]
    else:
        yield [(f"--jobs {result.winner} is fastest", "bold"), ": each of its runs beat every other run."]
    if any(setting.runs for setting in result.settings):
        yield []
        yield from columns(_HEADS, [_row(setting) for setting in result.settings])
        yield [("  Medians, with the least and the greatest.", "dim")]
        yield []
    if result.serial_sum is not None:
        yield [f"Serial sum: {format_duration(result.serial_sum)}, of the tasks that always succeeded."]
    for setting in result.settings:
        if setting.cause:
            yield [(f"Tasks were slower at --jobs {setting.jobs}: ", "bold"), f"{setting.cause.evidence}."]
    for gap in result.missing:
        yield [("Inconclusive: ", "yellow"), f"{gap}."]
    if (used := total(run.total for run in result.runs)).requests or used.tokens:
        yield [f"In all: {usage_text(used)}"]
        yield from sources(used)
    if result.runs:
        yield ["Nothing landed. See one run with: supervise report RUN"]


def _row(setting: Setting) -> list[str]:
    wall, slowdown = setting.wall, Spread.of(setting.slowdowns.values())
    used, memory = total(run.total for run in setting.runs), _memory(setting)
    took = slower = UNKNOWN
    if wall:
        took = format_duration(wall.median)
        if len(setting.runs) > 1:
            took += f" ({format_duration(wall.least)} to {format_duration(wall.greatest)})"
    if slowdown and setting.jobs != 1:
        slower = f"{slowdown.median:.2f}x ({slowdown.least:.2f} to {slowdown.greatest:.2f})"
    return [
        str(setting.jobs),
        str(len(setting.runs)),
        str(setting.children or UNKNOWN),
        took,
        f"{setting.speedup:.2f}x" if setting.speedup else UNKNOWN,
        slower,
        f"{used.rate_limited:,} of {used.requests:,}" if used.requests else UNKNOWN,
        size(memory) if memory else UNKNOWN,
    ]


def _memory(setting: Setting) -> int | None:
    return max((load.rss_bytes for run in setting.runs for load in run.loads), default=None)


def document(result: Comparison, state: str) -> dict[str, Any]:
    return {
        "version": 1,
        "state": state,
        "base": result.runs[0].run.base if result.runs else None,
        "winner": result.winner,
        "missing": result.missing,
        "serial_sum_seconds": result.serial_sum,
        "settings": [_setting(setting) for setting in result.settings],
        "runs": [_run(run) for run in result.runs],
    }


def _setting(setting: Setting) -> dict[str, Any]:
    slowdown = Spread.of(setting.slowdowns.values())
    return {
        "jobs": setting.jobs,
        "runs": [run.run.id for run in setting.runs],
        "wall_seconds": asdict(setting.wall) if setting.wall else None,
        "speedup": setting.speedup,
        "slowdown": asdict(slowdown) if slowdown else None,
        "task_slowdowns": setting.slowdowns,
        "cause": asdict(setting.cause) if setting.cause else None,
    }


def _run(run: Snapshot) -> dict[str, Any]:
    return {
        "run": run.run.id,
        "jobs": run.run.jobs or "auto",
        "state": run.run.state,
        "wall_seconds": wall_time(run),
        "tasks": len(run.tasks),
        "succeeded": len(succeeded(run)),
        "peak": run.peaks._asdict(),
        **run.total.document(),
    }
