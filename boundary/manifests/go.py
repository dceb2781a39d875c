"""go.mod and go.work. A `require` is an edge when `replace` or `use` points it into the repository."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundary.manifests import protocol
from boundary.manifests.parsers import parse_go
from boundary.manifests.places import Place
from boundary.manifests.protocol import Ecosystem, Group, Reference
from boundary.manifests.shell import Commands, from_root
from boundary.manifests.sources import Sources
from boundary.tree import Tree, join, resolve

if TYPE_CHECKING:
    from boundary.graph import Graph
    from boundary.manifests.gofile import Directive

# Only `tidy` writes every sum that a build needs. It may rewrite go.mod too, which is its owner's to change,
# so that is put back, and `download` adds what the untidy file still asks for.
_GO_SUMS = "cp go.mod .go.mod.kept && go mod tidy -e && mv .go.mod.kept go.mod && go mod download"

#: From a module and its version (None: any) to a directory (None: somewhere else).
_Replacements = dict[tuple[str, str | None], str | None]


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._directories = set(directories)
        self._workspaces: dict[str, tuple[set[str], list[_Replacements]]] = {}

    def _directives(self, directory: str, file: str, verb: str) -> "list[Directive]":
        source = self._sources.load(join(directory, file), parse_go, even_ignored=file == "go.work")
        return source.get(verb) or []

    def is_package(self, directory: str) -> bool:
        return self._sources.load(join(directory, "go.mod"), parse_go).exists

    def name(self, directory: str) -> str | None:
        return next((module.words[0] for module in self._directives(directory, "go.mod", "module")), None)

    def members(self, directory: str) -> list[str]:
        members = []
        for words, line in self._directives(directory, "go.work", "use"):
            path = resolve(directory, words[0])
            if path is not None and path in self._directories:
                members.append(path)
            elif path and self._sources.tree.lacks(path):
                self._sources.warn_of_missing(path, join(directory, "go.work"), line)
        return members

    def _replaced(self, directory: str, file: str) -> _Replacements:
        replacements: _Replacements = {}
        for words, _ in self._directives(directory, file, "replace"):
            arrow = words.index("=>", 1)
            new = words[arrow + 1].replace("\\", "/")
            local = new.partition("/")[0] in (".", "..")
            replacements[words[0], words[1] if arrow == 2 else None] = (
                resolve(directory, new) if local else None
            )
        return replacements

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        if group.root not in self._workspaces:
            # In a workspace every member's replacements apply, and those of go.work win.
            used = self.members(group.root)
            shared = {old: new for d in used for old, new in self._replaced(d, "go.mod").items()}
            self._workspaces[group.root] = set(used), [self._replaced(group.root, "go.work"), shared]
        members, tables = self._workspaces[group.root]
        if directory not in members:  # the module beside go.work, too, needs a `use`
            members, tables = set(), [self._replaced(directory, "go.mod")]
        for (module, version), line in self._directives(directory, "go.mod", "require"):
            linked = (member for member in group.named.get(module, ()) if member in members)
            replaced = (t[key] for t in tables for key in ((module, version), (module, None)) if key in t)
            target = next(linked, next(replaced, None))
            if target is not None:
                yield Reference(target, "runtime", join(directory, "go.mod"), line)

    def outputs(self, directory: str, group: Group) -> list[str]:
        return []  # Go's caches lie outside the repository

    def lock_files(self, root: str) -> list[str]:
        sums = {"go.mod": "go.sum", "go.work": "go.work.sum"}
        return [join(root, lock) for file, lock in sums.items() if join(root, file) in self._sources.tree]


def _stands_alone(place: Place) -> bool:
    """A go.mod cuts its directory out of the module around it, wherever Go itself looks."""
    if place.left_out and place.below_tests:
        return False
    return place.names[-1] != "testdata" and not any(name.startswith("_") for name in place.names)


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    targets = (shlex.quote(f"./{join(from_root(group, member), '...')}") for member in group.members)
    regenerate = _GO_SUMS if join(group.root, "go.mod") in tree else "go mod download"
    return Commands(None, regenerate, f"go test {' '.join(targets)}")


ECOSYSTEM = Ecosystem(
    __name__,
    "go.mod",
    workspace_files=("go.work",),
    source_suffixes=(".go",),
    stands_alone=_stands_alone,
    ignored_workspaces=True,
    strict_paths=True,
    commands=_commands,
    programs=("go",),
    needs_lock_file=True,
)
