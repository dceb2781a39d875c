"""Of each owner: whether it holds the real source, and whether its edges are known."""

from collections.abc import Iterator
from dataclasses import dataclass

from boundary.filekinds import is_code, is_importable_go, is_program
from boundary.folders import PLATFORMS, Role, holds_real_source, role_of
from boundary.graph import Graph
from boundary.ownership import Ownership
from boundary.patterns import nearest
from boundary.proposal import Proposal
from boundary.rootfiles import loose_code
from boundary.tree import Tree, below, parent


@dataclass
class Standing:
    #: The owners that hold examples, tests or the like, and none of the project's real source.
    aside: dict[str, Role]
    #: The owners that may use more than their `depends_on` says, each with the file that hides it.
    #: None stands for code that no manifest describes.
    unknown: dict[str, str | None]

    def of(self, proposal: Proposal) -> "Standing":
        """The same, for the owners that a later proposal still has."""
        kept = proposal.spec.owners
        return Standing(
            {name: role for name, role in self.aside.items() if name in kept},
            {name: file for name, file in self.unknown.items() if name in kept},
        )


def find_standing(tree: Tree, graph: Graph, proposal: Proposal) -> Standing:
    """The standing of owners that were drawn from packages."""
    packages = {package.path for package in graph.packages}
    roles = _roles(tree, graph, proposal, packages)
    aside: dict[str, Role] = {}
    foreign = _with_foreign_code(tree, graph, "" in proposal.owner_at)
    real = set()
    unknown: dict[str, str | None] = {}
    for place, owner in proposal.owner_at.items():
        is_unknown = place in graph.unknown or place not in packages or place in foreign
        for name in (owner, *proposal.parts.get(place, ())):
            if roles[place] == "source":
                real.add(name)
            else:
                aside[name] = roles[place]
            if is_unknown:
                unknown.setdefault(name, graph.unknown.get(place))
    # Where all are examples, those are the project.
    return Standing({name: role for name, role in aside.items() if real and name not in real}, unknown)


def _with_foreign_code(tree: Tree, graph: Graph, root_is_owned: bool) -> set[str]:
    """The packages with source that none of their manifests describes.

    That is one with nothing in its own language, or a root with such a folder.
    """
    languages = graph.source_suffixes()
    found = {
        path
        for path, suffixes in languages.items()
        if path and not tree.has_file(path, suffixes) and _real_programs(path, below(tree.paths, path))
    }
    if root_is_owned and "" in languages and len(languages) > 1:
        files = _real_programs("", loose_code(tree, graph))
        native = {file.partition("/")[0] for file in files if file.endswith(languages[""])}
        if any("/" in file and file.partition("/")[0] not in native for file in files):
            found.add("")
    return found


def _real_programs(package: str, files: list[str]) -> list[str]:
    def is_real(folder: str) -> bool:
        return holds_real_source(folder) and folder.partition("/")[0] not in PLATFORMS

    return [file for file in files if is_program(file) and is_real(parent(file)[len(package) :].lstrip("/"))]


def _roles(tree: Tree, graph: Graph, proposal: Proposal, packages: set[str]) -> dict[str, Role]:
    roles = {place: role_of(place, place in packages)[0] for place in proposal.owner_at}
    if "" in roles:
        found = [role_of(parent(file), is_package=False)[0] for file in loose_code(tree, graph)]
        if found and "source" not in found:
            roles[""] = max(sorted(set(found)), key=found.count)
    if set(roles.values()) != {"source"}:
        for place in list(_needed_at_run_time(graph, [p for p, role in roles.items() if role == "source"])):
            roles[place] = "source"
    return roles


def _needed_at_run_time(graph: Graph, users: list[str]) -> Iterator[str]:
    uses: dict[str, list[str]] = {}
    for edge in graph.edges:
        if edge.kind == "runtime":
            uses.setdefault(edge.source, []).append(edge.target)
    while users:
        used = uses.pop(users.pop(), [])
        users += used
        yield from used


def find_team_standing(tree: Tree, graph: Graph, proposal: Proposal, scanned: tuple[str, ...]) -> Standing:
    """The standing of owners that cut across packages, as those of CODEOWNERS do.

    Between two owners in one package only imports tell, and those were read from files that end as `scanned`.
    """
    ownership, languages = Ownership(proposal.spec), graph.source_suffixes()
    code = [
        (file, owner, nearest(parent(file), languages))
        for file in filter(is_code, tree.paths)
        if file not in ownership.reserved and (owner := ownership.owner_of(file))
    ]
    teams: dict[str | None, set[str]] = {}
    go_teams: dict[str, set[str]] = {}
    for file, owner, home in code:
        if is_program(file):
            teams.setdefault(home, set()).add(owner)
        if is_importable_go(file):
            go_teams.setdefault(parent(file), set()).add(owner)
    unknown: dict[str, str | None] = {}
    for file, owner, home in code:
        if home is None or home in graph.unknown:
            unknown.setdefault(owner, None if home is None else graph.unknown[home])
        elif is_program(file) and not file.endswith(scanned):
            # The root's manifest speaks only for the code of its own language.
            is_foreign = not home and not file.endswith(languages[home]) and holds_real_source(parent(file))
            if is_foreign or len(teams[home]) > 1:
                unknown.setdefault(owner, None)
        elif file.endswith(".go") and go_teams.get(parent(file), set()) - {owner}:
            # The files of a directory use each other without imports.
            unknown.setdefault(owner, None)
    return Standing({}, unknown)
