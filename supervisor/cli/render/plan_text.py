"""The plan in one screen: how recent changes would have fared under it, and what holds tasks up."""

import shlex
import shutil
from collections import Counter
from collections.abc import Sequence

from boundary.backtest import BATCH, Backtest
from boundary.manifests import ECOSYSTEMS
from boundary.ownership import OWNERSHIP_FILE
from boundary.patterns import PatternSet
from boundary.words import abridged, count
from supervisor.cli.render.output import say
from supervisor.planning.candidates import Candidate
from supervisor.planning.plan import Plan

_MAX_WAVES = 5
_MAX_HUBS = 3
_MAX_TABLE = 6  # up to this many owners are listed one a line
_CONTENTION = {
    "npm": "is hoisted: {} install into it",
    "cargo": "is one Cargo target directory: {} wait for its lock",
}


def show_plan(plan: Plan, candidates: Sequence[Candidate]) -> None:
    if plan.backtest:
        _backtest(plan.backtest, f" of your {OWNERSHIP_FILE}" if plan.tests_the_file else "")
    else:
        _largest_set(plan)
    _packages(plan)
    _given_tests(plan)
    _source(plan)
    if len(plan.proposal.spec.owners) <= _MAX_TABLE:
        _owners(plan)
    else:
        _waves(plan)
    _limits(plan)
    _shared(plan)
    merged = PatternSet(plan.proposal.spec.merge)
    if names := [f"{c.path} ({count(c.owners, 'owner')})" for c in candidates if c.path not in merged]:
        say(_fitted(f"{'Could merge:':15}", names))
        say(
            "  These change along with many owners. Listed under `merge`, they are open to all tasks at once."
        )


def _fitted(lead: str, names: Sequence[str]) -> str:
    """`lead`, then as many names as the line has room for."""
    room = min(shutil.get_terminal_size((100, 24)).columns, 120) - len(lead)
    if len(whole := ", ".join(names)) <= room or len(names) == 1:
        return lead + whole
    shown = 1
    while len(f"{', '.join(names[: shown + 1])} and {len(names) - shown - 1:,} more") <= room:
        shown += 1
    return f"{lead}{', '.join(names[:shown])} and {len(names) - shown:,} more"


def _backtest(found: Backtest, whose: str) -> None:
    say((f"{found.fit:.0%} of your last {found.changes:,} changes fit one owner{whose}.", "bold"))
    if found.strays:
        say(_fitted("The rest strayed into: ", [f"{place} ({number})" for place, number in found.strays]))
    say(
        f"Speed-up with {BATCH} at a time: ",
        (f"{found.speedup_waiting:.1f}x", "bold"),
        " by waiting (overlap: wait), ",
        (f"{found.speedup_merging:.1f}x", "bold"),
        " by merging (overlap: merge).",
    )
    say(("This is an estimate from history, which takes every change to be equally long.", "dim"))
    if found.unread:
        which = "files that are binary, too large or not in this clone"
        say((f"It assumes a conflict for {count(found.unread, 'edit')} to {which}.", "dim"))
    say()


def _largest_set(plan: Plan) -> None:
    owners, widest = len(plan.proposal.spec.owners), len(plan.waves.largest)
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
        say((f"{widest:,} of {owners:,} owners can run in parallel.", "bold"))
        say(_fitted("The largest set: ", plan.waves.largest))


def _packages(plan: Plan) -> None:
    if not plan.graph.packages:
        say("Found no package: no ", ", ".join(ecosystem.manifest for ecosystem in ECOSYSTEMS.values()), ".")
        return
    kinds = Counter(package.ecosystem for package in plan.graph.packages).most_common()
    which = kinds[0][0] if len(kinds) == 1 else ", ".join(f"{number:,} {name}" for name, number in kinds)
    pairs = len({edge[:2] for edge in plan.graph.edges})
    imported = pairs - len({edge[:2] for edge in plan.graph.edges if edge.kind != "import"})
    references = count(pairs, "cross-reference") + (
        f", {imported:,} seen only in imports" if imported else ""
    )
    say(f"Found {count(len(plan.graph.packages), 'package')} ({which}) and {references}.")


def _given_tests(plan: Plan) -> None:
    drawn = plan.without_history.owners
    given = [
        f"{pattern} to {name}"
        for name, owner in plan.proposal.spec.owners.items()
        for pattern in owner.paths[len(drawn[name].paths) :]
    ]
    if given:
        say(_fitted("Tests go to the owner that they change with: ", given))


def _source(plan: Plan) -> None:
    if found := plan.codeowners:
        total = len(plan.tree.paths)
        free = total - sum(bool(rule.handles) for rule in found.deciding.values())
        rest = f"gives {free:,} of {count(total, 'file')} no owner" if free else "gives every file an owner"
        say(f"The owners are those of {found.source.file}, which {rest}.")
        sign = f", as {found.source.sign}" if found.source.sign else ""
        say(f"It is read by {found.source.forge}'s rules{sign}.")


def _owners(plan: Plan) -> None:
    owners = plan.proposal.spec.owners
    drawn = plan.without_history.owners
    paths = {
        name: abridged(map(str, owner.paths), 2 if plan.codeowners else len(drawn[name].paths) + 1)
        for name, owner in owners.items()
    }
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
        if (hint := plan.split_hint) is not None:
            say("For owners inside it: ", (f"supervise plan --split {shlex.quote(hint or '.')}", "bold"))
        say("Tasks with separate paths still run in parallel: supervise run --task DIR:PROMPT ...")
        return
    outside = owners.keys() - plan.waves.largest
    hubs = sorted((name for name in outside if dependents[name]), key=lambda name: (-dependents[name], name))
    hubs = hubs or [name for name in owners if dependents[name]]
    if not hubs:
        return
    say()
    lead = "Why tasks wait: " if plan.backtest else "Why not more: "
    say((lead, "bold"), "an owner never runs beside one that depends on it, directly or not.")
    cycles = sorted(plan.waves.cycles, key=len, reverse=True)
    width = max(map(len, hubs[:_MAX_HUBS]))
    for hub in hubs[:_MAX_HUBS]:
        place = _evidence(plan, hub)
        held = f"holds up {count(dependents[hub], 'owner')}"
        say(f"  {hub:{width}}  {held}", (f"  (see {place[0]}:{place[1]})" if place else "", "dim"))
    if cycles:
        which = "a cycle runs" if len(cycles) == 1 else f"{len(cycles):,} cycles; the largest runs"
        say(_fitted(f"  {which} one at a time: ", cycles[0]))


def _evidence(plan: Plan, hub: str) -> tuple[str, int] | None:
    for (_, used), place in plan.proposal.evidence.items():
        if used == hub:
            return place
    owner_at = plan.proposal.owner_at
    edges = (
        e for e in plan.graph.edges if owner_at.get(e.target) == hub and owner_at.get(e.source, hub) != hub
    )
    best = min(
        edges, key=lambda edge: (edge.kind != "runtime", not edge.source, len(edge.file)), default=None
    )
    return (best.file, best.line) if best else None


def _shared(plan: Plan) -> None:
    spec = plan.proposal.spec
    shared = sorted((a for a in plan.artifacts if len(a.shared_by) > 1), key=lambda a: -len(a.shared_by))
    rows = {
        "Reserved:": sorted((pattern.text for pattern in spec.reserved), key=_prominence),
        "Merge:": [pattern.text for pattern in spec.merge],
        "Discard:": [pattern.text for pattern in spec.discard],
        "Shared output:": [f"{a.path} ({count(len(a.shared_by), 'owner')})" for a in shared],
    }
    if any(rows.values()):
        say()
    for label, names in rows.items():
        if names:
            say(_fitted(f"{label:15}", names))
    for ecosystem, why in _CONTENTION.items():
        directories = plan.graph.contended.get(ecosystem, ())
        if worst := next((artifact for artifact in shared if artifact.path in directories), None):
            say(f"  {worst.path} {why.format(count(len(worst.shared_by), 'owner'))}.")
    if shared:
        say("  Agents in one checkout contend there. `supervise run` gives each child a private copy.")


def _prominence(path: str) -> tuple[bool, bool]:
    is_manifest = any(path in (e.manifest, *e.workspace_files) for e in ECOSYSTEMS.values())
    return not is_manifest, path.startswith(".")
