"""The lines that end the account of a run: the tally, where the work is, and the next step."""

from collections.abc import Iterator

from boundary.words import count
from supervisor.cli.render.outcomes import Line, remark_lines, tally
from supervisor.config.units import format_duration
from supervisor.reports.run_account import remarks
from supervisor.reports.snapshot import Snapshot


def lines(outcome: Snapshot) -> Iterator[Line]:
    run = outcome.run
    took = f" in {format_duration(run.ended - run.started)}" if run.ended else ""
    yield [
        (tally([task for _, task in outcome.everything]) or "No tasks", "bold"),
        f"{took}; {count(run.checks, 'check')}." if run.is_checked else f"{took}.",
    ]
    yield from remark_lines(remarks(outcome), indent="")
