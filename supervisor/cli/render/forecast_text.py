"""What would wait for what, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from boundary.ownership import Ownership
from boundary.words import abridged, count
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.traffic_text import dollars
from supervisor.config.tasks import Item, MapLimits, Task, Workload
from supervisor.config.units import format_duration
from supervisor.run.scheduling.forecast import Forecast

_REASONS_SHOWN = 3
_ITEMS_SHOWN = 3


def heading(forecasts: Sequence[Forecast], jobs: int | str) -> Line:
    free = sum(not waits for _, waits in forecasts)
    return [(f"{free:,} of {count(len(forecasts), 'task')} can start at once", "bold"), f" (jobs: {jobs})."]


def entries(
    forecasts: Sequence[Forecast], done: Sequence[Task], workload: Workload, ownership: Ownership
) -> Iterator[Line]:
    """A map stands for its items, also among the tasks that are waited for."""
    shown_as = {task.id: task.item.map if task.item else task.id for task in workload.tasks}
    already = Counter(shown_as[task.id] for task in done)
    groups: dict[str, list[Forecast]] = {name: [] for name in already}
    for each in forecasts:
        groups.setdefault(shown_as[each.task.id], []).append(each)
    for name, group in groups.items():
        if name in workload.maps:
            items = [task.item for task, _ in group if task.item]
            yield from _map(name, items, already[name], workload.maps[name])
        else:
            scope = abridged(map(str, group[0].task.scope.patterns(ownership)), 3)
            yield ["  ", (name, "bold"), "  ", (scope, "dim")]
        reasons: dict[str, str] = {}
        for other, why in (wait for _, waits in group for wait in waits):
            if other:
                reasons.setdefault(shown_as[other], why)
        for other, why in list(reasons.items())[:_REASONS_SHOWN]:
            yield [f"      items take turns: {why}" if other == name else f"      waits for {other}: {why}"]
        if len(reasons) > _REASONS_SHOWN:
            yield ["      and for earlier ones"]


def _map(name: str, items: Sequence[Item], done: int, limits: MapLimits) -> Iterator[Line]:
    skipped = f", {done:,} already done (--fresh does those again)" if done else ""
    yield ["  ", (name, "bold"), f"  {count(len(items), 'item')} to do{skipped}"]
    for item in items[:_ITEMS_SHOWN]:
        yield [(f"      {item.path}" + ("" if item.output == item.path else f" -> {item.output}"), "dim")]
    if len(items) > _ITEMS_SHOWN:
        yield [(f"      and {len(items) - _ITEMS_SHOWN:,} more", "dim")]
    timeout, budget = limits.timeout_for(len(items)), limits.budget_for(len(items))
    allowed = [
        *([format_duration(timeout)] if timeout else []),
        *([dollars(budget.usd)] if budget.usd else []),
        *([count(budget.tokens, "token")] if budget.tokens else []),
    ]
    if items and allowed:
        yield [f"      the whole map may take {', '.join(allowed)}"]
