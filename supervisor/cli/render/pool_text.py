"""The table of pools in `status` and `report`."""

from collections.abc import Iterator

from supervisor.cli.render.columns import UNKNOWN, columns
from supervisor.cli.render.outcomes import Line, shortened
from supervisor.config.units import format_duration
from supervisor.reports.pools import PoolUse
from supervisor.reports.snapshot import Snapshot

_HEADS = ("pool", "size", "tasks", "running", "pending", "skipped", "peak", "busy", "queued", "longest")


def table(snapshot: Snapshot) -> Iterator[Line]:
    if pools := snapshot.pools:
        yield [("Pools", "bold"), (" (queued: the median wait)", "dim")]
        yield from columns(_HEADS, list(map(_row, pools)))


def _row(use: PoolUse) -> list[str]:
    size = UNKNOWN
    if limits := use.limits:
        grows = limits.max_size is not None and limits.max_size != limits.size
        size = f"{limits.size}-{limits.max_size}" if grows else str(limits.size)
    counts = (use.tasks, use.running, use.pending, use.skipped, use.peak)
    times = (use.busy_seconds or None, use.median_queued_seconds, use.longest_queued_seconds)
    return [
        "(no pool)" if use.name is None else shortened(use.name, 20),
        size,
        *(f"{number:,}" if number else UNKNOWN for number in counts),
        *(UNKNOWN if seconds is None else format_duration(seconds) for seconds in times),
    ]
