"""A proposal whose owners come from CODEOWNERS, and how an `ownership.yaml` differs from it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from boundary.codeowners_file import Rule
from boundary.codeowners_forge import find_codeowners
from boundary.codeowners_patterns import Translation
from boundary.drift import Drift, Scanner, add_upkeep
from boundary.graph import Graph
from boundary.manifests import ECOSYSTEMS
from boundary.ownership import OWNERSHIP_FILE, Owner, Ownership, OwnershipSpec
from boundary.patterns import lineage
from boundary.problems import InvalidInput, Problem
from boundary.proposal import Proposal
from boundary.rootfiles import root_needs_owner
from boundary.tree import Tree
from boundary.words import abridged, count

#: The sets of handles that each owner stands for.
Teams = Mapping[str, set[tuple[str, ...]]]


def adopt(tree: Tree, graph: Graph, base: OwnershipSpec, scan: Scanner) -> tuple[Proposal, Translation]:
    """A proposal with the owners of CODEOWNERS, and with all its other keys from `base`."""
    found = Translation(find_codeowners(tree), tree)
    if not found.owners:
        hint = "leave out --codeowners to take the owners from the manifests"
        raise InvalidInput(
            [Problem(found.source.file, None, "no line gives a file an owner", hint), *found.notes]
        )
    ownership = Ownership(replace(base, owners=found.owners))
    found.notes.sort(key=lambda note: note.line or 0)
    teams = {name: {team} for name, team in found.handles.items()}
    found.notes[:0] = _mismatches(found, ownership, tree.paths, teams)  # first, as they matter most
    holders = _holders(ownership, tree, graph)
    proposal = Proposal(
        ownership.spec,
        {package: names[0] for package, names in holders.items() if names},
        {package: names[1:] for package, names in holders.items() if names},
    )
    uses: dict[str, set[str]] = {name: set() for name in found.owners}
    for user, used, file, line in _uses(ownership, holders, graph, scan):
        proposal.evidence.setdefault((user, used), (file, line))
        uses[user].add(used)
    owners = {name: replace(o, depends_on=tuple(sorted(uses[name]))) for name, o in found.owners.items()}
    proposal.spec = replace(base, owners=owners)
    return proposal, found


def _mismatches(
    found: Translation, ownership: Ownership, paths: Iterable[str], teams: Teams
) -> list[Problem]:
    """The files whose owner is not the one that the forge would name."""
    wrong: dict[tuple[Rule | None, str | None], list[str]] = {}
    for path in paths:
        if not _agrees(found, path, owner := ownership.owner_of(path), teams):
            wrong.setdefault((found.deciding.get(path), owner), []).append(path)
    return [
        Problem(
            found.source.file,
            rule.line if rule else None,
            f"gives {count(len(files), 'file')} to {' '.join(rule.handles if rule else ()) or 'nobody'}, "
            f"but here {f'the owner is {owner}' if owner else 'there is no owner'}: {abridged(files, 3)}",
        )
        for (rule, owner), files in wrong.items()
    ]


def _holders(ownership: Ownership, tree: Tree, graph: Graph) -> dict[str, list[str]]:
    """The owners of each package's source, the largest share first. Owning only its README does not count."""
    suffixes: dict[str, tuple[str, ...]] = {}
    for package in graph.packages:
        suffixes[package.path] = (
            *suffixes.get(package.path, ()),
            *ECOSYSTEMS[package.ecosystem].source_suffixes,
        )
    shares: dict[str, Counter[str]] = {package: Counter() for package in suffixes}
    for path in tree.paths:
        home = next((above for above in lineage(path) if above in shares), None)
        if home is not None and path.endswith(suffixes[home]) and (owner := ownership.owner_of(path)):
            shares[home][owner] += 1
    for package in graph.packages:
        if not shares[package.path] and (owner := ownership.owner_of(package.manifest or package.path)):
            shares[package.path][owner] = 1
    if not root_needs_owner(tree, graph):
        shares.pop("", None)
    return {package: [name for name, _ in share.most_common()] for package, share in shares.items()}


def _uses(
    ownership: Ownership, holders: Mapping[str, list[str]], graph: Graph, scan: Scanner
) -> Iterator[tuple[str, str, str, int]]:
    targets: dict[str, set[str]] = {}
    for edge in graph.edges:
        targets.setdefault(edge.source, set()).add(edge.target)
    for edge in graph.edges:
        if not (users := holders.get(edge.source)):
            continue
        reached = [edge.target]
        for package in reached:  # grows: a package without an owner passes its dependencies on
            if not holders.get(package):
                reached += sorted(targets.get(package, set()).difference(reached))
            for used in holders.get(package, ()):
                yield from ((user, used, edge.file, edge.line) for user in users if user != used)
    if shared := [package for package, names in holders.items() if len(names) > 1]:
        for file, line, target in scan(shared):
            importer, provider = ownership.owner_of(file), ownership.owner_of(target)
            if importer and provider and importer != provider:
                yield importer, provider, file, line


def find_codeowners_drift(
    current: Ownership, proposed: OwnershipSpec, found: Translation, tree: Tree, graph: Graph, scan: Scanner
) -> Drift:
    claimed = {pattern: name for name, owner in current.owners.items() for pattern in owner.paths}
    known_as: dict[str, str] = {}
    for name, owner in found.owners.items():
        renamed = (claimed[p] for p in owner.paths if p in claimed and claimed[p] not in found.owners)
        known_as[name] = name if name in current.owners else next(renamed, name)
    drift, teams = Drift(), _teams(found, known_as)
    right = [path for path in tree.paths if _agrees(found, path, current.owner_of(path), teams)]
    if len(right) < len(tree.paths):
        for name, owner in found.owners.items():
            paths = tuple(pattern for pattern in owner.paths if pattern not in claimed)
            if held := current.owners.get(known_as[name]):
                excepted = tuple(pattern for pattern in owner.excepted if pattern not in held.excepted)
                if (paths or excepted) and known_as[name] not in drift.patterns:
                    drift.patterns[known_as[name]] = Owner(paths, excepted)
            elif paths:
                drift.owners[name] = Owner(paths, owner.excepted)
    result = Ownership(drift.applied_to(current.spec))
    # Then something must be removed as well, which is the user's to do.
    if any(result.ties()) or _mismatches(found, result, right, teams):
        drift, result = Drift(), current
    drift.disputed = list(map(str, _mismatches(found, result, tree.paths, teams)))
    uses = _uses(result, _holders(result, tree, graph), graph, scan)
    add_upkeep(drift, current, proposed, tree, ((a, b, f"{file}:{line}") for a, b, file, line in uses))
    return drift


def _teams(found: Translation, known_as: Mapping[str, str]) -> Teams:
    """The teams that each owner stands for: several, if the user merged their owners into one."""
    teams: dict[str, set[tuple[str, ...]]] = {}
    for name, alias in known_as.items():
        teams.setdefault(alias, set()).add(found.handles[name])
    return teams


def _agrees(found: Translation, path: str, owner: str | None, teams: Teams) -> bool:
    """Whether the path's owner stands for the team that CODEOWNERS names.

    An owner that stands for no team is the user's own, and may hold what CODEOWNERS leaves free.
    """
    if path == OWNERSHIP_FILE:  # no task may change it, and writing it must not be drift
        return True
    rule = found.deciding.get(path)
    return (rule.handles if rule else ()) in teams.get(owner or "", {()})
