"""The whole plan for a working tree."""

from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from boundary.artifacts import Artifact, find_artifacts
from boundary.graph import Graph
from boundary.ownership import OWNERSHIP_FILE, Ownership, OwnershipSpec
from boundary.problems import BadValue, InvalidInput, Problem
from boundary.proposal import Proposal, propose
from boundary.standing import Standing, find_standing, find_team_standing
from boundary.tree import Tree
from boundary.waves import Dependencies, Waves, arrange
from supervisor.errors import SuperviseError
from supervisor.git.listing import Listing
from supervisor.git.repository import Repository
from supervisor.planning.trees import read_working_graph

if TYPE_CHECKING:
    from boundary.backtest import Backtest
    from boundary.codeowners_patterns import Translation
    from boundary.drift import Scanner
    from boundary.history import PastChange


@dataclass
class Plan:
    graph: Graph
    proposal: Proposal
    #: What drift is measured against, so that new commits alone never make any.
    without_history: OwnershipSpec
    waves: Waves
    artifacts: list[Artifact]
    tree: Tree
    standing: Standing
    #: Where one owner has all the real source: the directory that is worth splitting, '' for the root.
    split_hint: str | None
    scan: "Scanner"
    changes: "list[PastChange]"
    backtest: "Backtest | None"
    #: Whether the backtest is of the repository's ownership.yaml, and not of the proposal.
    tests_the_file: bool
    #: Set if the owners come from CODEOWNERS.
    codeowners: "Translation | None" = None
    #: Whether the imports were read.
    imports: bool = True

    @property
    def warnings(self) -> list[Problem]:
        return [*(self.codeowners.notes if self.codeowners else ()), *self.graph.warnings]


def _scanner(tree: Tree, graph: Graph, imports: bool) -> "Scanner":
    @cache  # the proposal and the comparison with the file mostly ask for the same packages
    def scan(packages: tuple[str, ...]) -> list[tuple[str, int, str]]:
        from boundary.imports import references

        return list(references(tree, graph, packages)) if imports else []

    return lambda packages: scan(tuple(packages))


def dependencies(spec: OwnershipSpec) -> Dependencies:
    return {name: owner.depends_on for name, owner in spec.owners.items()}


def _standing(tree: Tree, graph: Graph, drawn: Proposal, codeowners: bool, imports: bool) -> Standing:
    if not codeowners:
        return find_standing(tree, graph, drawn)
    from boundary.imports.scan import LANGUAGES

    return find_team_standing(tree, graph, drawn, tuple(f".{ending}" for ending in LANGUAGES if imports))


def _given_ownership(repo: Repository) -> Ownership | None:
    """None without a sound ownership.yaml. Its mistakes are for `plan --check` to report."""
    with suppress(OSError, InvalidInput):
        if (repo.root / OWNERSHIP_FILE).is_file():
            from supervisor.planning.policy import require_ownership

            return require_ownership(repo)[0]
    return None


def make_plan(
    repo: Repository,
    imports: bool = True,
    split: Sequence[str] = (),
    codeowners: bool = False,
    with_backtest: bool = False,
    listing: Listing | None = None,
) -> Plan:
    """Proposes the owners of the working tree. Without `imports`, no history is read either.

    `split` are directories from the root. Splitting reads their imports whatever `imports` says.
    """
    with ExitStack() as cleanup:
        listing = cleanup.enter_context(closing(listing or Listing(repo.git, with_ignored=True)))
        past = None
        if imports:
            from supervisor.planning.past import Past

            past = cleanup.enter_context(closing(Past(repo.git)))
        tree, graph = read_working_graph(repo, listing)
        if past:
            from boundary.imports import with_imports

            if with_backtest:
                past.prepare_backtest(graph)
            graph = with_imports(tree, graph)
        drawn, hint, translation = propose(tree, graph), None, None
        scan = _scanner(tree, graph, imports)
        if codeowners:
            from boundary.codeowners import adopt

            try:
                drawn, translation = adopt(tree, graph, drawn.spec, scan)
            except BadValue as error:
                raise SuperviseError(error.message, error.hint) from None
        elif split:
            from boundary.split import split_owners

            try:
                drawn = split_owners(tree, graph, drawn, split)
            except BadValue as error:
                raise SuperviseError(error.message, error.hint) from None
        standing = _standing(tree, graph, drawn, codeowners, imports)
        real = [place for place, owner in drawn.owner_at.items() if owner not in standing.aside]
        if len(real) == 1 and not (codeowners or split):
            from boundary.split import worth_splitting

            hint = worth_splitting(tree, graph, drawn, real[0])
        proposal = drawn
        if changes := past.changes() if past else []:
            from boundary.companions import give_tests, merge_companions

            if not (codeowners or split):  # those owners are drawn as the user asked
                proposal = give_tests(proposal, tree, graph, changes, scan)
            proposal = merge_companions(proposal, tree, graph, changes)
        given = _given_ownership(repo) if with_backtest and not (codeowners or split) else None
        standing = standing.of(proposal)
        return Plan(
            graph=graph,
            proposal=proposal,
            without_history=drawn.spec,
            waves=arrange(dependencies(proposal.spec), standing.unknown),
            artifacts=find_artifacts(tree, graph, proposal, listing.ignored_directories()),
            tree=tree,
            standing=standing,
            split_hint=hint,
            scan=scan,
            changes=changes,
            backtest=past.backtest(given or Ownership(proposal.spec)) if past and with_backtest else None,
            tests_the_file=given is not None,
            codeowners=translation,
            imports=imports,
        )
