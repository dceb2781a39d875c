"""What a budget can and cannot enforce, said before any child starts."""

from collections.abc import Iterable
from pathlib import Path

from supervisor.agents.registry import PRESETS, name_of, program_in, route_of
from supervisor.config.spec import AgentSpec
from supervisor.config.tasks import Task, Workload
from supervisor.gateway.prices import STAND_IN_WORDS, Prices
from supervisor.journal.measurements import TokenCounts


def budget_notes(tasks: Iterable[Task], workload: Workload, root: Path) -> list[str]:
    """One for each agent that is under a budget."""
    counts_dollars: dict[tuple[AgentSpec | None, str | None], bool] = {}
    for task in tasks:
        of_map = workload.maps.get(task.item.map) if task.item else None
        limits = [it for it in (workload.budget, task.budget, of_map) if it and (it.usd or it.tokens)]
        if limits:
            agent = (
                AgentSpec(command=task.agent.command[:1]) if task.agent and task.agent.command else task.agent
            )
            kind = agent, program_in(task.agent, task.run)
            counts_dollars[kind] = counts_dollars.get(kind) or any(it.usd for it in limits)
    notes = (_note(*kind, in_dollars, workload, root) for kind, in_dollars in counts_dollars.items())
    return list(dict.fromkeys(notes))


def _note(
    agent: AgentSpec | None, program: str | None, in_dollars: bool, workload: Workload, root: Path
) -> str:
    name, route = name_of(agent), route_of(agent, root, program)
    way_round = route.obstacle or route.elsewhere
    if not agent or not agent.preset:
        if way_round:
            return f"no budget holds for {name}, which goes round the gateway ({way_round}); set a timeout"
        unpriced = ", and a model with no known price stops it" * in_dollars
        return f"the budget covers only what {name} sends through the gateway{unpriced}"
    if way_round:
        note = f"the budget holds for {name} by its own count, as it goes round the gateway ({way_round})"
    else:
        note = f"the budget holds for {name} by the gateway's count"
    note += ", give or take the answers under way"
    if not in_dollars or (agent.model and Prices(workload.prices).cost(agent.model, TokenCounts())):
        return note
    unknown = f"{agent.model} has no known price, so" if agent.model else "if its model has no known price,"
    until = f"until {name} tells the cost" if PRESETS[name].TELLS_COST else "unless 'prices' has it"
    return f"{note}; {unknown} it is counted at {STAND_IN_WORDS} {until}"
