"""A proposal whose owners come from CODEOWNERS, and how an `ownership.yaml` differs from it."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from boundary.codeowners_file import Rule
from boundary.codeowners_forge import find_codeowners
from boundary.codeowners_patterns import Translation
from boundary.drift import Drift, Scanner, add_upkeep
from boundary.graph import Graph
from boundary.ownership import OWNERSHIP_FILE, Owner, Ownership, OwnershipSpec
from boundary.problems import InvalidInput, Problem
from boundary.proposal import Proposal
from boundary.team_uses import find_holders, find_uses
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
    holders = find_holders(ownership, tree, graph)
    proposal = Proposal(
        ownership.spec,
        {package: names[0] for package, names in holders.items() if names},
        {package: names[1:] for package, names in holders.items() if names},
    )
    uses: dict[str, set[str]] = {name: set() for name in found.owners}
    for user, used, file, line in find_uses(ownership, holders, tree, graph, scan):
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
    uses = find_uses(result, find_holders(result, tree, graph), tree, graph, scan)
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
