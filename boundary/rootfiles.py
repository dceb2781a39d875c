"""What the files at the top of a repository are: shared configuration, or a package's own source."""

import re
from bisect import bisect_left

from boundary.folders import DATA_DIRECTORIES
from boundary.graph import Graph
from boundary.manifests import ECOSYSTEMS
from boundary.manifests.protocol import Group
from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE
from boundary.patterns import lineage
from boundary.tree import NameTable, Tree, join, parent

_GENERAL = r"\..+|.+\.config\.\w+|renovate\.jsonc?|Makefile|[Jj]ustfile|Jenkinsfile|CODEOWNERS"
_CONFIGURATION = re.compile("|".join([_GENERAL, *(e.settings for e in ECOSYSTEMS.values() if e.settings)]))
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
    roots = {("", name) for name in ECOSYSTEMS}
    roots |= {(group.root, group.ecosystem) for group in graph.groups if group.members != [group.root]}
    for root, name in roots:
        defining = NameTable(
            dict.fromkeys((*ECOSYSTEMS[name].manifests, *ECOSYSTEMS[name].workspace_files), True)
        )
        files.update(join(root, file) for file in tree.names_in(root) if defining.get(file))
    homes = {above for package in graph.packages for above in lineage(package.path)}
    files.update(path for group in _shared_groups(graph) for path in group.configuration if path not in homes)
    return sorted(files - {OWNERSHIP_FILE, TASKS_FILE, *lock_files(graph)})


def lone_manifests(graph: Graph) -> set[str]:
    """The manifests at the root that describe one package, and no workspace."""
    names = {p.manifest for p in graph.packages if p.manifest and p.group.members == [""]}
    return names | {"setup.py", "setup.cfg"} if "pyproject.toml" in names else names


def root_needs_owner(tree: Tree, graph: Graph) -> bool:
    """Whether the root is a package with code, and not only a holder of members and tools."""
    inner = {package.path for package in graph.packages if package.path}
    if not inner or any(not edge.target for edge in graph.edges):
        return True
    suffixes = tuple(s for p in graph.packages if not p.path for s in ECOSYSTEMS[p.ecosystem].source_suffixes)
    if not suffixes:
        return False
    index = 0
    while index < len(tree.paths):
        path, index = tree.paths[index], index + 1
        if not path.endswith(suffixes):
            continue
        if holder := next((above for above in lineage(parent(path)) if above in inner), None):
            index = bisect_left(tree.paths, holder + "0")  # past the member's other files
            continue
        top, *rest = path.split("/")
        if top not in _TOOLING and not is_configuration(top) and DATA_DIRECTORIES.isdisjoint(rest):
            return True
    return False
