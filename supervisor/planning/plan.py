"""The whole plan for a working tree."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from boundary.artifacts import Artifact, find_artifacts
from boundary.backtest import Backtest, backtest
from boundary.graph import Graph, read_graph
from boundary.history import PastChange
from boundary.ownership import OWNERSHIP_FILE, Ownership, OwnershipSpec
from boundary.patterns import Pattern, PatternSet
from boundary.problems import BadValue, InvalidInput, Problem
from boundary.proposal import Proposal, propose
from boundary.rootfiles import lock_files
from boundary.standing import Standing, find_standing, find_team_standing
from boundary.tree import Tree
from boundary.waves import Dependencies, Waves, arrange
from supervisor.errors import SuperviseError
from supervisor.git.listing import ignored_directories
from supervisor.git.recent import recent_changes
from supervisor.git.repository import Repository
from supervisor.planning.lines import LineReader
from supervisor.planning.trees import working_tree

if TYPE_CHECKING:
    from boundary.codeowners_patterns import Translation
    from boundary.drift import Scanner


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
    changes: list[PastChange]
    backtest: Backtest | None
    #: Whether the backtest is of the repository's ownership.yaml, and not of the proposal.
    tests_the_file: bool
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
) -> Plan:
    """Proposes the owners of the working tree. Without `imports`, no history is read either.

    `split` are directories from the root. Splitting reads their imports whatever `imports` says.
    """
    # git walks the disk again, and the history, while the manifests are parsed.
    with ThreadPoolExecutor(2) as pool, ExitStack() as cleanup:
        ignored = pool.submit(ignored_directories, repo.git)
        recent = pool.submit(lambda: recent_changes(repo.git) if imports else [])
        tree = working_tree(repo)
        graph = read_graph(tree)
        reader = None
        if with_backtest:
            reader = LineReader(repo.git, recent, PatternSet(map(Pattern.for_path, lock_files(graph))), pool)
            cleanup.callback(reader.stop)
        if imports:
            from boundary.imports import with_imports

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
        if changes := recent.result():
            from boundary.companions import give_tests, merge_companions

            if not (codeowners or split):  # those owners are drawn as the user asked
                proposal = give_tests(proposal, tree, graph, changes, scan)
            proposal = merge_companions(proposal, tree, graph, changes)
        given = _given_ownership(repo) if reader and not (codeowners or split) else None
        tested = given or Ownership(proposal.spec)
        standing = standing.of(proposal)
        return Plan(
            graph=graph,
            proposal=proposal,
            without_history=drawn.spec,
            waves=arrange(dependencies(proposal.spec), standing.unknown),
            artifacts=find_artifacts(tree, graph, proposal, ignored.result()),
            tree=tree,
            standing=standing,
            split_hint=hint,
            scan=scan,
            changes=changes,
            backtest=backtest(changes, *reader.result(), tested) if reader else None,
            tests_the_file=given is not None,
            codeowners=translation,
        )
