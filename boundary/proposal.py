"""Proposes disjoint owners from a graph of packages."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from boundary.changelogs import changelog_patterns
from boundary.graph import Graph
from boundary.naming import name_owners
from boundary.ownership import Owner, Ownership, OwnershipSpec
from boundary.patterns import Pattern, lineage
from boundary.rootfiles import (
    homes_of_loose_code,
    lock_files,
    lone_manifests,
    mere_holders,
    shared_configuration,
)
from boundary.tree import Tree


@dataclass
class Proposal:
    spec: OwnershipSpec
    #: The owner of each package's directory, and of each folder with code that lies in no package.
    #: A root that only holds members and tools has none.
    owner_at: dict[str, str]
    #: The owners that were split off a package. What remains stays with its `owner_at`.
    parts: dict[str, list[str]] = field(default_factory=dict)
    #: A file and line for each (user, used) pair of owners that a split made.
    evidence: dict[tuple[str, str], tuple[str, int]] = field(default_factory=dict)


def propose(tree: Tree, graph: Graph) -> Proposal:
    """Proposes one owner for each directory that holds a package, and owners for the code in none."""
    holders = mere_holders(tree, graph)
    directories = {package.path for package in graph.packages if package.path} - holders
    directories.update(homes_of_loose_code(tree, graph))
    pattern_at = {directory: Pattern.for_path(directory) for directory in sorted(directories)}
    # Directories that patterns cannot tell apart share an owner.
    first_with = {pattern.text: directory for directory, pattern in reversed(pattern_at.items())}
    root_name = next((package.name for package in graph.packages if not package.path), None)
    names = name_owners(first_with.values(), root_name)
    owner_at = {directory: names[first_with[pattern.text]] for directory, pattern in pattern_at.items()}

    uses: dict[str, set[str]] = {name: set() for name in names.values()}
    # What a package without an owner uses counts for the owner around it, as it does for drift.
    users = owner_at | {
        holder: owner_at[above]
        for holder in holders
        for above in [*lineage(holder)][::-1]
        if above in owner_at
    }
    for source, target, _, _, _ in graph.edges:
        if source in users:
            uses[users[source]].add(owner_at[target])
    owners = {
        name: Owner(paths=(pattern_at[directory],), depends_on=tuple(sorted(uses[name] - {name})))
        for directory, name in sorted(names.items())
    }
    if not all(pattern.is_literal for pattern in pattern_at.values()):
        settle_ties(owners)
    owned = lone_manifests(graph) if "" in owner_at else set()
    spec = OwnershipSpec(
        owners=owners,
        reserved=tuple(
            Pattern.for_path(path) for path in shared_configuration(tree, graph) if path not in owned
        ),
        merge=tuple(changelog_patterns(tree, graph)),
        discard=tuple(map(Pattern.for_path, lock_files(graph))),
    )
    return Proposal(spec, owner_at)


def settle_ties(owners: dict[str, Owner]) -> None:
    """Adds an `except` to the outer of two nested owners wherever they tie.

    A '?' for a character that patterns cannot spell cuts the prefix short, so nesting can tie.
    """
    for tie in list(Ownership(OwnershipSpec(owners=owners)).ties()):
        outer, inner = sorted(tie, key=lambda claim: (len(claim.pattern.segments), claim.pattern.text))
        owners[outer.owner] = replace(
            owners[outer.owner], excepted=(*owners[outer.owner].excepted, inner.pattern)
        )
