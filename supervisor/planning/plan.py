"""The whole plan for a working tree, and writing it down."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from boundary.artifacts import Artifact, find_artifacts
from boundary.graph import Graph, read_graph
from boundary.ownership import OWNERSHIP_FILE
from boundary.ownership_text import render_ownership
from boundary.proposal import Proposal, propose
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


def make_plan(repo: Repository) -> Plan:
    with ThreadPoolExecutor(1) as pool:  # git walks the disk again while the manifests are parsed
        ignored = pool.submit(ignored_directories, repo.git)
        tree = working_tree(repo)
        graph = read_graph(tree)
        proposal = propose(tree, graph)
        waves = arrange({name: owner.depends_on for name, owner in proposal.spec.owners.items()})
        return Plan(graph, proposal, waves, find_artifacts(tree, graph, proposal, ignored.result()))


def write_plan(repo: Repository, plan: Plan) -> bool:
    """Creates ownership.yaml. False if it already holds just this; any other file is left alone."""
    path, content = repo.root / OWNERSHIP_FILE, render_ownership(plan.proposal.spec).encode()
    try:
        file = path.open("xb")
    except FileExistsError:
        if path.is_file() and path.read_bytes() == content:
            return False
        raise SuperviseError(
            f"{OWNERSHIP_FILE} exists and differs from the proposal, so it was left as it is",
            "edit it by hand, or move it aside and run `supervise plan --write` again",
        ) from None
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # half a file would pass for one with fewer owners
        raise
    return True
