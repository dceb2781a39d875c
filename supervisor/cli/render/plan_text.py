"""The plan in one screen: how recent changes would have fared under it, and what holds tasks up."""

import shlex
import shutil
from collections import Counter
from collections.abc import Sequence

from boundary.backtest import BATCH, Backtest
from boundary.filekinds import is_manifest
from boundary.manifests import ECOSYSTEMS
from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE, Ownership
from boundary.patterns import PatternSet
from boundary.waves import arrange
from boundary.words import abridged, count
from supervisor.cli.render.output import say
from supervisor.planning.candidates import Candidate
from supervisor.planning.plan import Plan, dependencies

_MAX_WAVES = 5
_MAX_HUBS = 3
_MAX_TABLE = 6  # up to this many owners are listed one a line


def show_plan(plan: Plan, candidates: Sequence[Candidate]) -> None:
    if plan.backtest:
        _backtest(plan, plan.backtest)
    else:
        _largest_set(plan)
    _packages(plan)
    _aside(plan)
    _given_tests(plan)
    _source(plan)
    if len(plan.proposal.spec.owners) <= _MAX_TABLE:
        _owners(plan)
    else:
        _waves(plan)
    _unknown(plan)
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


def _backtest(plan: Plan, found: Backtest) -> None:
    whose = f" of your {OWNERSHIP_FILE}" if plan.tests_the_file else ""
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
    if not plan.tests_the_file and plan.standing.unknown and len(plan.proposal.spec.owners) > 1:
        say(("It waits only for known edges. With the unknown ones, waiting may gain less.", "dim"))
    if found.unread:
        which = "files that are binary, too large or not in this clone"
        say((f"It assumes a conflict for {count(found.unread, 'edit')} to {which}.", "dim"))
    say()


def _largest_set(plan: Plan) -> None:
    """The headline, which counts only the owners of the real source."""
    aside, waves = plan.standing.aside, plan.waves
    if aside:
        waves = arrange(dependencies(plan.proposal.spec), plan.standing.unknown, aside)
    owners, widest = len(plan.proposal.spec.owners) - len(aside), len(waves.largest)
    whose = "owners of source" if aside else "owners"
    if owners == 1:
        headline = f"No {whose} can run in parallel: there is only one."
    elif any(name not in aside for name in waves.unsure):
        headline = f"At least {widest:,} of {owners:,} {whose} can run in parallel."
        if widest < 2:
            headline = f"It is unknown whether any two of the {owners:,} {whose} are independent."
    elif widest == 1:
        headline = f"No {whose} can run in parallel: of any two of the {owners:,}, one depends on the other."
    elif widest == owners:
        headline = f"All {owners:,} {whose} can run in parallel: none depends on another."
    else:
        headline = f"{widest:,} of {owners:,} {whose} can run in parallel."
    say((headline, "bold"))
    if 1 < widest < owners:
        say(_fitted("The largest set: ", waves.largest))


def _packages(plan: Plan) -> None:
    if not plan.graph.packages:
        say(_fitted("Found no package: no ", [e.manifest for e in ECOSYSTEMS.values() if e.is_read]), ".")
        return
    kinds = Counter(package.ecosystem for package in plan.graph.packages).most_common()
    which = kinds[0][0] if len(kinds) == 1 else ", ".join(f"{number:,} {name}" for name, number in kinds)
    pairs = len({edge[:2] for edge in plan.graph.edges})
    imported = pairs - len({edge[:2] for edge in plan.graph.edges if edge.kind != "import"})
    references = count(pairs, "known cross-reference" if plan.graph.unknown else "cross-reference") + (
        f", {imported:,} seen only in imports" if imported else ""
    )
    say(f"Found {count(len(plan.graph.packages), 'package')} ({which}) and {references}.")


def _aside(plan: Plan) -> None:
    if roles := Counter(plan.standing.aside.values()).most_common():
        held = ", ".join(f"{number:,} of {role}" for role, number in roles)
        say(f"Beside the source: {count(len(plan.standing.aside), 'owner')} ({held}).")


def _unknown(plan: Plan) -> None:
    unknown = plan.standing.unknown
    if not unknown or len(plan.proposal.spec.owners) == 1:
        return
    say()
    say(_fitted(f"{'Unknown edges:':15}", sorted(unknown, key=plan.standing.aside.__contains__)))
    files = [file for file in dict.fromkeys(unknown.values()) if file]
    if files:
        say(_fitted("  Not read, or only in part: ", files))
    if bare := [name for name, file in unknown.items() if not file]:
        lacking = "manifest or import" if plan.codeowners else "manifest"
        say(_fitted(f"  No {lacking} describes the code of: ", bare))
    if users := len(plan.waves.unsure) - len(unknown):
        say(f"  That leaves {count(users, 'more owner')} in doubt, by way of a dependency.")
    say(f"  A run waits only for what {OWNERSHIP_FILE} lists under `depends_on`, so add what they use.")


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
            place = "?" if name in plan.waves.unsure and len(owners) > 1 else number
            lead = f"{place:>4}  {name:{name_width}}  {paths[name]:{path_width}}  "
            more = ["(unknown)"] if name in plan.standing.unknown and len(owners) > 1 else []
            say(_fitted(lead, [*owners[name].depends_on, *more] or ["-"]))


def _waves(plan: Plan) -> None:
    waves, dependents = plan.waves.waves, plan.waves.dependents
    if not (waves := waves[: len(waves) - len(plan.waves.unsure)]):
        return
    shown = set(range(len(waves)))
    if len(waves) > _MAX_WAVES:
        shown = set(sorted(shown, key=lambda index: -len(waves[index]))[:_MAX_WAVES])
    say()
    note = f" (the {len(shown)} widest of {len(waves):,} waves)" if len(shown) < len(waves) else ""
    say((f"Wave  Size  Owners that can run together{note}", "dim"))
    for index in sorted(shown):
        names = sorted(waves[index], key=lambda name: (name in plan.standing.aside, -dependents[name]))
        say(_fitted(f"{index + 1:4}  {len(names):4}  ", names))


def _limits(plan: Plan) -> None:
    owners, dependents = plan.proposal.spec.owners, plan.waves.dependents
    if len(owners) - len(plan.standing.aside) == 1:
        say()
        if (hint := plan.split_hint) is not None:
            say(
                "For owners inside the source: " if plan.standing.aside else "For owners inside it: ",
                (f"supervise plan --split {shlex.quote(hint or '.')}", "bold"),
            )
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
        "No owner:": [] if plan.codeowners else _unowned(plan),
        "Shared output:": [f"{a.path} ({count(len(a.shared_by), 'owner')})" for a in shared],
    }
    if any(rows.values()):
        say()
    for label, names in rows.items():
        if names:
            say(_fitted(f"{label:15}", names))
    for name, ecosystem in ECOSYSTEMS.items():
        directories, why = plan.graph.contended.get(name, ()), ecosystem.contention
        if why and (worst := next((artifact for artifact in shared if artifact.path in directories), None)):
            say(f"  {worst.path} {why.format(count(len(worst.shared_by), 'owner'))}.")
    if shared:
        say("  Agents in one checkout contend there. `supervise run` gives each agent a private copy.")


def _unowned(plan: Plan) -> list[str]:
    """The folders, then the files, of the root in which something belongs to nobody."""
    if "" in plan.proposal.owner_at:
        return []
    ownership = Ownership(plan.proposal.spec)
    tops: Counter[str] = Counter()
    for path in plan.tree.outside(plan.proposal.owner_at):
        is_placed = path in ownership.reserved or path in ownership.merge or path in ownership.discard
        if not is_placed and path not in (OWNERSHIP_FILE, TASKS_FILE) and not ownership.owner_of(path):
            tops["".join(path.partition("/")[:2])] += 1
    return [f"{top} ({count(n, 'file')})" if "/" in top else top for top, n in tops.most_common()]


def _prominence(path: str) -> tuple[bool, bool]:
    return not is_manifest(path), path.startswith(".")
