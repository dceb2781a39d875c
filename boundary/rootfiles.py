"""What the files at the top of a repository are: shared configuration, or a package's own source."""

import re
from operator import itemgetter

from boundary.filekinds import SCRIPTS, is_code, is_manifest
from boundary.folders import DATA_DIRECTORIES, role_of
from boundary.graph import Graph
from boundary.manifests import ECOSYSTEMS
from boundary.manifests.protocol import Group
from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE
from boundary.patterns import lineage
from boundary.tree import NameTable, Tree, below, join, parent

_GENERAL = r"\..+|.+\.config\.\w+|renovate\.jsonc?|Makefile|[Jj]ustfile|Jenkinsfile|CODEOWNERS"
_CONFIGURATION = re.compile("|".join([_GENERAL, *(e.settings for e in ECOSYSTEMS.values() if e.settings)]))
#: Configuration that is written as code, in any folder.
_TOOL_SETTINGS = r"\.(.*rc|.*config|pnpmfile)\.\w+"
_TOOLING = frozenset({"scripts", "script", "tools", "tool", "docs", "doc", "config", "ci"}) | DATA_DIRECTORIES


def is_configuration(name: str) -> bool:
    return bool(_CONFIGURATION.fullmatch(name))


def _shared_groups(graph: Graph) -> list[Group]:
    return [group for group in graph.groups if not group.root or group.members != [group.root]]


def lock_files(graph: Graph) -> list[str]:
    """The lock files at the root, or shared by several packages. A lone package's lock file is its own."""
    return sorted({file for group in _shared_groups(graph) for file in group.lock_files})


def shared_configuration(tree: Tree, graph: Graph) -> list[str]:
    """Files whose change reaches every package: the root's, and those that define a workspace."""
    files = {name for name in tree.top_level() if is_configuration(name)}
    files -= {package.path.partition("/")[0] for package in graph.packages}  # reserved beats owned
    roots = {("", name) for name, ecosystem in ECOSYSTEMS.items() if ecosystem.is_read}
    roots |= {(group.root, group.ecosystem) for group in graph.groups if group.members != [group.root]}
    for root, name in roots:
        defining = NameTable(
            dict.fromkeys((*ECOSYSTEMS[name].manifests, *ECOSYSTEMS[name].workspace_files), True)
        )
        files.update(join(root, file) for file in tree.names_in(root) if defining.get(file))
    if configuration := {path for group in _shared_groups(graph) for path in group.configuration}:
        files |= configuration - {above for package in graph.packages for above in lineage(package.path)}
    return sorted(files - {OWNERSHIP_FILE, TASKS_FILE, *lock_files(graph)})


def lone_manifests(graph: Graph) -> set[str]:
    """The manifests at the root that describe one package, and no workspace."""
    lone = (package for package in graph.packages if package.group.members == [""])
    return {file for p in lone for file in (p.manifest, *ECOSYSTEMS[p.ecosystem].manifest_parts) if file}


def mere_holders(tree: Tree, graph: Graph) -> set[str]:
    """The packages that only group others, as a Maven aggregator does. A task would find nothing to own.

    Such a one has no code, no manifest or a reserved one, and no package that uses it.
    """
    shared = {None, *(path for group in _shared_groups(graph) for path in group.configuration)}
    holders = {package.path for package in graph.packages if package.manifest in shared}
    if not holders:
        return holders
    holders -= {package.path for package in graph.packages if package.manifest not in shared}
    holders -= {edge.target for edge in graph.edges}
    packages = sorted(package.path for package in graph.packages)
    return {
        holder
        for holder in holders
        if (inner := below(packages, holder)) and not any(map(is_code, tree.outside(inner, holder)))
    }


def loose_code(tree: Tree, graph: Graph) -> list[str]:
    """The code that lies in no package but the root's, and is no configuration."""
    files = tree.outside(package.path for package in graph.packages if package.path)
    shared = {path for group in _shared_groups(graph) for path in group.configuration}
    return [
        file
        for file in filter(is_code, files)
        if not is_configuration(file.partition("/")[0])
        and not re.fullmatch(_TOOL_SETTINGS, file.rpartition("/")[2])
        and not is_manifest(file)
        and shared.isdisjoint(lineage(file))
    ]


def root_needs_owner(tree: Tree, graph: Graph) -> bool:
    """Whether the root has code of its own, and is not only a holder of members and tools."""
    return homes_of_loose_code(tree, graph) == [""]


def homes_of_loose_code(tree: Tree, graph: Graph) -> list[str]:
    """The directories that need an owner beside the packages: the root, or else folders with code."""
    if not any(package.path for package in graph.packages) or "" in map(itemgetter(1), graph.edges):
        return [""]
    files = loose_code(tree, graph)
    return [""] if _is_the_roots_own(graph, files) else _code_folders(graph, files)


def _is_the_roots_own(graph: Graph, files: list[str]) -> bool:
    """Whether one of the files is a program at the root, or source of the root's package."""
    suffixes = tuple(s for p in graph.packages if not p.path for s in ECOSYSTEMS[p.ecosystem].source_suffixes)
    for path in files:
        top, *rest = path.split("/")
        if not rest and not (path.endswith(SCRIPTS) and _has_real_package(graph)):
            return True
        if path.endswith(suffixes) and top not in _TOOLING and DATA_DIRECTORIES.isdisjoint(rest):
            return True
    return False


def _has_real_package(graph: Graph) -> bool:
    """Beside one, the root's scripts build the project, as a Makefile does. Else they are the project."""
    return any(package.path and role_of(package.path)[0] == "source" for package in graph.packages)


def _code_folders(graph: Graph, files: list[str]) -> list[str]:
    """The topmost folders that hold the files, and no package."""
    directories = {parent(file) for file in files} - {""}
    if not directories:
        return []
    holders = {above for package in graph.packages for above in lineage(package.path)}
    folders = set()
    for directory in directories:
        topmost = [directory, *(above for above in lineage(directory) if above not in holders)][-1]
        folders.add(role_of(topmost, is_package=False)[1])
    return sorted(folder for folder in folders if folders.isdisjoint(lineage(parent(folder))))
