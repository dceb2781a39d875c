"""The measured part of `report`: time, pools, traffic and load."""

from collections.abc import Iterable, Iterator

from boundary.words import count
from supervisor.cli.render import pool_text, traffic_text
from supervisor.cli.render.columns import UNKNOWN, columns
from supervisor.cli.render.outcomes import Line, shortened
from supervisor.config.units import format_duration
from supervisor.reports import checks
from supervisor.reports.maps import Map, folded
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.timing import Split
from supervisor.reports.usage import Usage, known_sum, total

_TASK_ROWS = 20
_DECISION_ROWS = 8
_BAR = 30
#: Warm workers are suggested from this share of start-up, over this many cold starts.
_WORTH_WARMING, _ENOUGH_STARTS = 0.25, 3
_HEADS = ("task", "queued", "workspace", "held", "in requests", "elsewhere", "landing", "review")
_TRAFFIC_HEADS = ("requests", "429s", "tokens", "est. cost")


def measurements(snapshot: Snapshot) -> Iterator[Line]:
    if not snapshot.worked:
        return
    machine = (*_decisions(snapshot), *_peaks(snapshot), *traffic_text.summary(snapshot))
    times = (*_times(snapshot), *_startup(snapshot), *_review(snapshot))
    for section in (times, _checks(snapshot), pool_text.table(snapshot), _intervals(snapshot), machine):
        if lines := list(section):
            yield []
            yield from lines


def size(number: int) -> str:
    return f"{number / 2**30:.1f} GiB" if number >= 2**30 else f"{number / 2**20:.0f} MiB"


def _times(snapshot: Snapshot) -> Iterator[Line]:
    splits = {name: split for name, split in snapshot.splits.items() if split != Split()}
    if not splits:
        return
    entries, used = [], snapshot.total
    for entry in folded([task for task in snapshot.tasks if task.id in splits]):
        if isinstance(entry, Map):
            names = [item.id for item in entry.items]
            usage = total(snapshot.usages[name] for name in names)
            entries.append(
                (f"{entry.id} ({count(len(names), 'item')})", _sum(map(splits.__getitem__, names)), usage)
            )
        else:
            entries.append((entry.id, splits[entry.id], snapshot.usages[entry.id]))
    if cut := len(entries) > _TASK_ROWS:
        entries = sorted(entries, key=lambda entry: -(entry[1].child or 0))[:_TASK_ROWS]
    if len(entries) > 1:
        entries.append((f"all {len(splits):,}", _sum(splits.values()), used))
    rows = [_row(*entry, traffic=bool(used.requests)) for entry in entries]
    yield [("Time", "bold"), f" (the {_TASK_ROWS} longest tasks; --json has all)" if cut else ""]
    yield from columns((*_HEADS, *_TRAFFIC_HEADS), rows)
    if used.tokens_partial or used.cost_partial:
        yield [("  + marks a partial sum: the usage or price of some requests is unknown", "dim")]


def _checks(snapshot: Snapshot) -> Iterator[Line]:
    if (waited := checks.waited_seconds(snapshot.checks)) is None:
        return
    uses = checks.uses(snapshot.checks)
    cut = f" (the {_TASK_ROWS} longest waits; --json has all)" if len(uses) > _TASK_ROWS else ""
    yield [("Checks: ", "bold"), f"landing waited {format_duration(waited)} for them{cut}"]
    rows = [
        (shortened(name, 30), *(f"{it:,}" for it in counts), format_duration(ran), format_duration(wait))
        for name, *counts, ran, wait in uses[:_TASK_ROWS]
    ]
    yield from columns(("check", "runs", "failed", "abandoned", "ran for", "landing waited"), rows)


def _sum(splits: Iterable[Split]) -> Split:
    return Split(*(known_sum(column) for column in zip(*splits, strict=True)))


def _startup(snapshot: Snapshot) -> Iterator[Line]:
    if not (seen := snapshot.startup):
        return
    part, whole = (format_duration(seconds / seen.attempts) for seconds in (seen.seconds, seen.child_seconds))
    over = count(seen.attempts, "attempt") + (f", {seen.warm:,} warm" if seen.warm else "")
    yield [("Start-up: ", "bold"), f"{seen.share:.0%} of task time ({part} of {whole} on average; {over})."]
    if not seen.warm and seen.attempts >= _ENOUGH_STARTS and seen.share >= _WORTH_WARMING:
        yield ["  A warm agent starts once for many tasks: see 'acp' in docs/reference/agents.md."]


def _review(snapshot: Snapshot) -> Iterator[Line]:
    if (waited := snapshot.review_seconds) is not None:
        worked = format_duration(sum(split.child or 0 for split in snapshot.splits.values()))
        yield [
            ("Waiting for a person: ", "bold"),
            f"{format_duration(waited)}, against {worked} of agents' time.",
        ]


def _row(name: str, split: Split, used: Usage, traffic: bool) -> list[str]:
    if not traffic and not split.held:
        split = split._replace(held=None, requests=None)
    times = [UNKNOWN if seconds is None else format_duration(seconds) for seconds in split]
    figures = [UNKNOWN] * len(_TRAFFIC_HEADS)
    if traffic and used.requests is not None:
        figures[:2] = f"{used.requests:,}", f"{used.rate_limited:,}"
    elif traffic and used.unmetered:
        figures[0] = "unmetered"
    if used.tokens is not None:
        figures[2] = f"{used.tokens:,}" + "+" * used.tokens_partial
    if used.cost_usd is not None:
        figures[3] = traffic_text.dollars(used.cost_usd) + "+" * used.cost_partial
    return [shortened(name, 30), *times, *figures]


def _intervals(snapshot: Snapshot) -> Iterator[Line]:
    intervals = snapshot.intervals
    if len(intervals) < 2:
        return
    yield [("Requests", "bold"), f" per {format_duration(intervals[0].seconds)}"]
    rows = [(_since(snapshot, i.start), f"{i.requests:,}", f"{i.rate_limited:,}") for i in intervals]
    head, *lines = columns(("from", "requests", "429s"), rows)
    yield head
    most = max(_BAR, *(interval.requests for interval in intervals))
    for line, interval in zip(lines, intervals, strict=True):
        whole, limited = (-(-number * _BAR // most) for number in (interval.requests, interval.rate_limited))
        yield [*line, "  " + "#" * (whole - limited), ("x" * limited, "red")] if whole else line


def _decisions(snapshot: Snapshot) -> Iterator[Line]:
    decisions = snapshot.decisions
    if not decisions:
        return
    most, last = max(decision.jobs for decision in decisions), decisions[-1].jobs
    if len(decisions) == 1:
        yield [("jobs: auto", "bold"), f" stayed at {last}, where it starts."]
        return
    yield [("jobs: auto", "bold"), f" went up to {most}" + ("" if last == most else f", and ended at {last}")]
    lines: list[Line] = [[f"  {_since(snapshot, d.time):>6}  {d.jobs:>2}  {d.why}"] for d in decisions]
    if len(lines) > _DECISION_ROWS + 1:
        half = _DECISION_ROWS // 2
        lines[half:-half] = [[(f"  ({len(lines) - _DECISION_ROWS:,} more in --json)", "dim")]]
    yield from lines


def _peaks(snapshot: Snapshot) -> Iterator[Line]:
    children, processes, rss = snapshot.peaks
    words = [f"{children:,} {'agent' if children == 1 else 'agents'} at once"] if children else []
    if processes is not None and rss is not None:
        words += ["1 process" if processes == 1 else f"{processes:,} processes"]
        words += [f"{size(rss)} of memory"]
    if words:
        yield [("Peak: ", "bold"), ", ".join(words) + "."]


def _since(snapshot: Snapshot, moment: float) -> str:
    return format_duration(max(0.0, moment - snapshot.run.started))
