"""go.mod and go.work. A `require` is an edge when `replace` or `use` points it into the repository."""

from collections.abc import Iterator

from boundary.manifests.gofile import Directive, parse_go
from boundary.manifests.protocol import Group, Reference
from boundary.manifests.sources import Sources
from boundary.tree import join, resolve

#: From a module and its version (None: any) to a directory (None: somewhere else).
_Replacements = dict[tuple[str, str | None], str | None]


class Reader:
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._directories = set(directories)
        self._workspaces: dict[str, tuple[set[str], list[_Replacements]]] = {}

    def _directives(self, directory: str, file: str, verb: str) -> list[Directive]:
        source = self._sources.load(join(directory, file), parse_go, even_ignored=file == "go.work")
        return source.get(verb) or []

    def is_package(self, directory: str) -> bool:
        return self._sources.load(join(directory, "go.mod"), parse_go).exists

    def name(self, directory: str) -> str | None:
        return next((module.words[0] for module in self._directives(directory, "go.mod", "module")), None)

    def members(self, directory: str) -> list[str]:
        used = (resolve(directory, use.words[0]) for use in self._directives(directory, "go.work", "use"))
        return [member for member in used if member is not None and member in self._directories]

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
