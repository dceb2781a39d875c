"""The plan in one screen: what can run in parallel, and why not more."""

import shutil
from collections import Counter
from collections.abc import Sequence

from boundary.graph import Edge
from boundary.manifests import ECOSYSTEMS
from boundary.words import count
from supervisor.cli.output import say
from supervisor.planning.plan import Plan

_MAX_WAVES = 6
_MAX_HUBS = 3
_MAX_TABLE = 6  # up to this many owners are listed one a line


def show_plan(plan: Plan) -> None:
    _headline(plan)
    if len(plan.proposal.spec.owners) <= _MAX_TABLE:
        _owners(plan)
    else:
        _waves(plan)
    _limits(plan)
    _shared(plan)


def _fitted(lead: str, names: Sequence[str]) -> str:
    """`lead`, then as many names as the line has room for."""
    room = min(shutil.get_terminal_size((100, 24)).columns, 120) - len(lead)
    if len(whole := ", ".join(names)) <= room or len(names) == 1:
        return lead + whole
    shown = 1
    while len(f"{', '.join(names[: shown + 1])} and {len(names) - shown - 1:,} more") <= room:
        shown += 1
    return f"{lead}{', '.join(names[:shown])} and {len(names) - shown:,} more"


def _headline(plan: Plan) -> None:
    owners, widest = len(plan.proposal.spec.owners), max(map(len, plan.waves.waves))
    if owners == 1:
        say(("No owners can run in parallel: there is only one.", "bold"))
    elif widest == 1:
        say(
            (
                f"No owners can run in parallel: of any two of the {owners:,}, one depends on the other.",
                "bold",
            )
        )
    elif widest == owners:
        say((f"All {owners:,} owners can run in parallel: none depends on another.", "bold"))
    else:
        say((f"{widest:,} of {owners:,} owners can run in parallel in the widest wave.", "bold"))
    if not plan.graph.packages:
        say("Found no package: no ", ", ".join(ecosystem.manifest for ecosystem in ECOSYSTEMS.values()), ".")
        return
    kinds = Counter(package.ecosystem for package in plan.graph.packages).most_common()
    which = kinds[0][0] if len(kinds) == 1 else ", ".join(f"{number:,} {name}" for name, number in kinds)
    pairs = len({edge[:2] for edge in plan.graph.edges})
    say(
        f"Found {count(len(plan.graph.packages), 'package')} ({which}) and {count(pairs, 'cross-reference')}."
    )


def _owners(plan: Plan) -> None:
    owners = plan.proposal.spec.owners
    paths = {name: ", ".join(map(str, owner.paths)) for name, owner in owners.items()}
    name_width, path_width = max(map(len, [*owners, "Owner"])), max(map(len, [*paths.values(), "Paths"]))
    say()
    say((f"Wave  {'Owner':{name_width}}  {'Paths':{path_width}}  Depends on", "dim"))
    for number, wave in enumerate(plan.waves.waves, 1):
        for name in wave:
            lead = f"{number:4}  {name:{name_width}}  {paths[name]:{path_width}}  "
            say(_fitted(lead, owners[name].depends_on or ["-"]))


def _waves(plan: Plan) -> None:
    waves, dependents = plan.waves.waves, plan.waves.dependents
    shown = set(range(len(waves)))
    if len(waves) > _MAX_WAVES:
        shown = set(sorted(shown, key=lambda index: -len(waves[index]))[:_MAX_WAVES])
    say()
    note = f" (the {len(shown)} widest of {len(waves):,} waves)" if len(shown) < len(waves) else ""
    say((f"Wave  Size  Owners that can run together{note}", "dim"))
    for index in sorted(shown):
        names = sorted(waves[index], key=lambda name: -dependents[name])
        say(_fitted(f"{index + 1:4}  {len(names):4}  ", names))


def _limits(plan: Plan) -> None:
    owners, dependents = plan.proposal.spec.owners, plan.waves.dependents
    if len(owners) == 1:
        say()
        say("Tasks with separate paths still run in parallel: supervise run --task DIR:PROMPT ...")
        return
    hubs = sorted((name for name in owners if dependents[name]), key=lambda name: (-dependents[name], name))
    if not hubs:
        return
    say()
    say(("Why not more: ", "bold"), "an owner never runs beside one that depends on it, directly or not.")
    cycles = sorted(plan.waves.cycles, key=len, reverse=True)
    width = max(map(len, hubs[:_MAX_HUBS]))
    for hub in hubs[:_MAX_HUBS]:
        edge = _evidence(plan, hub)
        held = f"holds up {count(dependents[hub], 'owner')}"
        say(f"  {hub:{width}}  {held}  ", (f"(see {edge.file}:{edge.line})", "dim"))
    if cycles:
        which = "a cycle runs" if len(cycles) == 1 else f"{len(cycles):,} cycles; the largest runs"
        say(_fitted(f"  {which} one at a time: ", cycles[0]))


def _evidence(plan: Plan, hub: str) -> Edge:
    owner_at = plan.proposal.owner_at
    edges = (e for e in plan.graph.edges if owner_at[e.target] == hub and owner_at.get(e.source, hub) != hub)
    return min(edges, key=lambda edge: (edge.kind != "runtime", not edge.source, len(edge.file)))


def _shared(plan: Plan) -> None:
    spec = plan.proposal.spec
    shared = sorted((a for a in plan.artifacts if len(a.shared_by) > 1), key=lambda a: -len(a.shared_by))
    rows = {
        "Reserved:": sorted((pattern.text for pattern in spec.reserved), key=_prominence),
        "Discard:": [pattern.text for pattern in spec.discard],
        "Shared output:": [f"{a.path} ({count(len(a.shared_by), 'owner')})" for a in shared],
    }
    if any(rows.values()):
        say()
    for label, names in rows.items():
        if names:
            say(_fitted(f"{label:15}", names))


def _prominence(path: str) -> tuple[bool, bool]:
    is_manifest = any(path in (e.manifest, *e.workspace_files) for e in ECOSYSTEMS.values())
    return not is_manifest, path.startswith(".")
