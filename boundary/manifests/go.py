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
        self._replacements: dict[Group, _Replacements] = {}

    def _directives(self, directory: str, file: str, verb: str) -> list[Directive]:
        return self._sources.load(join(directory, file), parse_go).get(verb) or []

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
        if group not in self._replacements:
            # In a workspace every member's replacements apply, and those of go.work win.
            self._replacements[group] = {}
            for member in group.members:
                self._replacements[group] |= self._replaced(member, "go.mod")
            self._replacements[group] |= self._replaced(group.root, "go.work")
        replaced = self._replacements[group]
        for (module, version), line in self._directives(directory, "go.mod", "require"):
            target = replaced.get((module, version), replaced.get((module, None)))
            if module in group.named:
                target = group.named[module][0]
            if target is not None:
                yield Reference(target, "runtime", join(directory, "go.mod"), line)

    def outputs(self, directory: str, group: Group) -> list[str]:
        return []  # Go's caches lie outside the repository

    def lock_files(self, root: str) -> list[str]:
        sums = {"go.mod": "go.sum", "go.work": "go.work.sum"}
        return [join(root, lock) for file, lock in sums.items() if join(root, file) in self._sources.tree]
