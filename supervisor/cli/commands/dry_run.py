"""`supervise run --dry-run`"""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence

from boundary.ownership import Ownership
from boundary.words import abridged, count
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import print_json, say, warn
from supervisor.cli.render.traffic_text import dollars
from supervisor.config.tasks import Item, MapLimits, Task, Workload
from supervisor.config.units import format_duration
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation
from supervisor.journal.store import Journal
from supervisor.run.features.maps import is_done
from supervisor.run.opening import new_run
from supervisor.run.scheduling.advice import overlap_advice
from supervisor.run.scheduling.forecast import Forecast, forecast
from supervisor.run.start import landed_already, with_default_file
from supervisor.run.workload import load

_REASONS_SHOWN = 3
_ITEMS_SHOWN = 3


def show_forecast(repo: Repository, asked: Invocation, as_json: bool) -> None:
    invocation = with_default_file(repo, asked)
    assignment = load(repo, invocation)
    run = new_run(repo, invocation)
    ownership, workload = assignment.ownership, assignment.workload
    assignment.configure(run)
    check, jobs = run.check, run.jobs or "auto"
    with contextlib.closing(Objects(repo.git)) as objects:
        done = {task.id: task for task in workload.tasks if is_done(repo, objects, run, run.head, task)}
    to_do = tuple(task for task in workload.tasks if task.id not in done)
    forecasts = forecast(to_do, ownership, workload.pools, workload.dependencies)
    repeated = [] if asked.redo else landed_already(Journal(repo.state_dir), invocation, assignment)
    advice = [] if asked.isolation == "shared" else overlap_advice(to_do, workload, ownership, run.jobs)
    for warning in (*workload.warnings, *repeated, *advice):
        warn(warning)
    if as_json:
        tasks = [
            {
                "id": task.id,
                "map": task.item and task.item.map,
                "pool": task.pool,
                "state": "unchanged" if task.id in done else "pending",
                "scope": [pattern.text for pattern in task.scope.patterns(ownership)],
                "waits_for": [wait._asdict() for wait in waits],
            }
            for task, waits in (*forecasts, *(Forecast(task, []) for task in done.values()))
        ]
        print_json(
            {"version": 1, "dry_run": True, "base": run.base, "jobs": jobs, "check": check, "tasks": tasks}
        )
        return
    free = sum(not waits for _, waits in forecasts)
    say((f"{free:,} of {count(len(forecasts), 'task')} can start at once", "bold"), f" (jobs: {jobs}).")
    for line in _entries(forecasts, list(done.values()), workload, ownership):
        say(*line)
    say(f"Work would start from {run.base[:10]} and land on {run.target}.")
    say(f"The check: {check}" if check else "Nothing would be checked.")


def _entries(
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
