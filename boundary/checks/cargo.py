"""A check for each crate, where it is built alone as it is with the whole workspace.

Cargo gives a dependency the features that any of the chosen crates asks for. So a crate alone may
skip tests that a feature switches on, or lack a feature that it has relied on.
"""

import shlex
from collections.abc import Iterator

from boundary.checks.parts import Division, Part
from boundary.closure import reachable
from boundary.graph import Graph
from boundary.manifests.cargo import Dependency, Reader
from boundary.manifests.parsers import parse_toml
from boundary.manifests.protocol import Group
from boundary.manifests.shell import from_root, in_each
from boundary.manifests.sources import Sources
from boundary.tree import Tree, join


def divide(tree: Tree, graph: Graph, group: Group) -> Division:
    sources = Sources(tree)
    reader, parts = Reader(sources, []), []
    for member in group.members:
        if member == group.root:  # its manifest would stand for `default-members`
            choice = f"--package={reader.name(member)}"
        else:  # a name may also be that of a crate from a registry
            choice = f"--manifest-path={join(from_root(group, member), 'Cargo.toml')}"
        run = in_each(f"cargo test {shlex.quote(choice)}", [group.root])
        parts.append(Part(member, run, (run.removesuffix(")"),)))
    return Division(parts, next(_doubts(sources, reader, group), None))


def _doubts(sources: Sources, reader: Reader, group: Group) -> Iterator[str]:
    if reader.read_patches(group.root):
        yield "a [patch] may lead from one crate to another through a dependency"
    asked = {member: list(reader.dependencies(member, group.root)) for member in group.members}
    requests: dict[str, object] = {}
    for member, dependencies in asked.items():
        if reader.manifest(member).table("features") or any(d.kind == "optional" for d in dependencies):
            yield f"{reader.name(member)} has features, which Cargo unifies across the workspace"
        for dependency in dependencies:
            request = _request(dependency, reader.manifest(member).table(*dependency.keys[:-1]))
            if requests.setdefault(dependency.crate, request) != request:
                yield f"the crates ask for different features of {dependency.crate}, which Cargo unifies"
    outside = {d.crate for listed in asked.values() for d in listed if d.path not in asked}
    if not outside:
        return
    if not outside <= (locked := _locked(sources, group)).keys():
        yield "no Cargo.lock tells which dependencies may switch on each other's features"
    for member, dependencies in asked.items():
        direct = {dependency.crate for dependency in dependencies}
        own = reachable(direct, lambda name: locked.get(name, ()))
        for other in sorted(locked.keys() - own - group.named.keys()):
            for shared in sorted(direct & locked[other]):
                yield f"{other} may switch on features of {shared} that {reader.name(member)} alone lacks"


def _request(dependency: Dependency, section: dict[str, object]) -> object:
    """The features that are asked for. A member may add to those of a dependency that it inherits."""
    written = section[dependency.keys[-1]]
    specs = [dependency.spec, written if isinstance(written, dict) else {}]
    lists = [spec["features"] for spec in specs if isinstance(spec.get("features"), list)]
    defaults = {
        spec.get(key)
        for spec in specs
        for key in ("default-features", "default_features")
        if isinstance(spec.get(key), bool)
    }
    return {str(name) for names in lists for name in names}, defaults


def _locked(sources: Sources, group: Group) -> dict[str, set[str]]:
    """The names of each crate's dependencies, whatever their versions."""
    found: dict[str, set[str]] = {}
    entries = sources.load(join(group.root, "Cargo.lock"), parse_toml).get("package")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(used := entry.get("dependencies", []), list):
            found.setdefault(str(entry.get("name")), set()).update(str(it).partition(" ")[0] for it in used)
    # What a member has for its own tests does not come with it.
    return {name: set() if name in group.named else used for name, used in found.items()}
