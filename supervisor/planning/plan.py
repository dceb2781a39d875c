"""The whole plan for a working tree."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from boundary.artifacts import Artifact, find_artifacts
from boundary.graph import Graph, read_graph
from boundary.problems import BadValue, Problem
from boundary.proposal import Proposal, propose
from boundary.tree import Tree
from boundary.waves import Waves, arrange
from supervisor.errors import SuperviseError
from supervisor.git.listing import ignored_directories
from supervisor.git.repository import Repository
from supervisor.planning.trees import working_tree

if TYPE_CHECKING:
    from boundary.codeowners_patterns import Translation
    from boundary.drift import Scanner


@dataclass
class Plan:
    graph: Graph
    proposal: Proposal
    waves: Waves
    artifacts: list[Artifact]
    tree: Tree
    #: With only one owner: the directory that is worth splitting, '' for the root.
    split_hint: str | None
    scan: "Scanner"
    #: Set if the owners come from CODEOWNERS.
    codeowners: "Translation | None" = None

    @property
    def warnings(self) -> list[Problem]:
        return [*(self.codeowners.notes if self.codeowners else ()), *self.graph.warnings]


def _scanner(tree: Tree, graph: Graph, imports: bool) -> "Scanner":
    @cache  # the proposal and the comparison with the file mostly ask for the same packages
    def scan(packages: tuple[str, ...]) -> list[tuple[str, int, str]]:
        from boundary.imports import references

        return list(references(tree, graph, packages)) if imports else []

    return lambda packages: scan(tuple(packages))


def make_plan(
    repo: Repository, imports: bool = True, split: Sequence[str] = (), codeowners: bool = False
) -> Plan:
    """Proposes the owners of the working tree.

    `split` are directories from the root. Splitting reads their imports whatever `imports` says.
    """
    with ThreadPoolExecutor(1) as pool:  # git walks the disk again while the manifests are parsed
        ignored = pool.submit(ignored_directories, repo.git)
        tree = working_tree(repo)
        graph = read_graph(tree)
        if imports:
            from boundary.imports import with_imports

            graph = with_imports(tree, graph)
        proposal, hint, translation = propose(tree, graph), None, None
        scan = _scanner(tree, graph, imports)
        if codeowners:
            from boundary.codeowners import adopt

            try:
                proposal, translation = adopt(tree, graph, proposal.spec, scan)
            except BadValue as error:
                raise SuperviseError(error.message, error.hint) from None
        elif split or len(proposal.spec.owners) == 1:
            from boundary.split import split_owners, worth_splitting

            try:
                proposal = split_owners(tree, graph, proposal, split)
            except BadValue as error:
                raise SuperviseError(error.message, error.hint) from None
            hint = None if split else worth_splitting(tree, graph, proposal)
        waves = arrange({name: owner.depends_on for name, owner in proposal.spec.owners.items()})
        artifacts = find_artifacts(tree, graph, proposal, ignored.result())
        return Plan(graph, proposal, waves, artifacts, tree, hint, scan, translation)
