"""Build directories, present or to come, and the owners that share each."""

from collections.abc import Iterable
from typing import NamedTuple

from boundary.graph import Graph
from boundary.patterns import lineage, nearest
from boundary.proposal import Proposal
from boundary.tree import Tree, parent


class Artifact(NamedTuple):
    path: str
    shared_by: list[str]
    exists: bool


def find_artifacts(tree: Tree, graph: Graph, proposal: Proposal, ignored: Iterable[str]) -> list[Artifact]:
    """The build directories, each with the owners that share it.

    `ignored` are the directories on disk that git ignores. One that holds source is no artifact.
    """
    owner_at = proposal.owner_at
    present = {path for path in ignored if path.rpartition("/")[2] != "__pycache__"}
    within = {place: [owner, *proposal.parts.get(place, ())] for place, owner in owner_at.items()}
    users = {
        path: {owner for package in packages for owner in within.get(package, ())}
        for path, packages in graph.outputs.items()
        if path not in tree and not tree.has_directory(path)
    }
    for path in present - users.keys():
        if present.isdisjoint(lineage(parent(path))):
            holder = nearest(path, owner_at)
            users[path] = set() if holder is None else {owner_at[holder]}
    return [Artifact(path, sorted(owners), path in present) for path, owners in sorted(users.items())]
