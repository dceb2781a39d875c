"""The whole plan for a working tree."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from boundary.artifacts import Artifact, find_artifacts
from boundary.graph import Graph, read_graph
from boundary.problems import BadValue
from boundary.proposal import Proposal, propose
from boundary.tree import Tree
from boundary.waves import Waves, arrange
from supervisor.errors import SuperviseError
from supervisor.git.listing import ignored_directories
from supervisor.git.repository import Repository
from supervisor.planning.trees import working_tree


@dataclass
class Plan:
    graph: Graph
    proposal: Proposal
    waves: Waves
    artifacts: list[Artifact]
    tree: Tree
    #: With only one owner: the directory that is worth splitting, '' for the root.
    split_hint: str | None


def make_plan(repo: Repository, imports: bool = True, split: Sequence[str] = ()) -> Plan:
    """`split` are directories from the root. Splitting reads their imports whatever `imports` says."""
    with ThreadPoolExecutor(1) as pool:  # git walks the disk again while the manifests are parsed
        ignored = pool.submit(ignored_directories, repo.git)
        tree = working_tree(repo)
        graph = read_graph(tree)
        if imports:
            from boundary.imports import with_imports

            graph = with_imports(tree, graph)
        proposal, hint = propose(tree, graph), None
        if split or len(proposal.spec.owners) == 1:
            from boundary.split import split_owners, worth_splitting

            try:
                proposal = split_owners(tree, graph, proposal, split)
            except BadValue as error:
                raise SuperviseError(error.message, error.hint) from None
            hint = None if split else worth_splitting(tree, graph, proposal)
        waves = arrange({name: owner.depends_on for name, owner in proposal.spec.owners.items()})
        artifacts = find_artifacts(tree, graph, proposal, ignored.result())
        return Plan(graph, proposal, waves, artifacts, tree, hint)
