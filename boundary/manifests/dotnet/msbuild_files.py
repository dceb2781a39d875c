"""The repository's files as MSBuild names them: by absolute paths, with backslashes, and in any case."""

import posixpath
import re
from functools import cached_property

from boundary.patterns import Pattern, canonical, lineage
from boundary.tree import Tree, below, join, parent

#: Stands for the checkout's absolute path. No name that a project file spells out is like it.
ROOT = "/\x01"
_MSBUILD_FILE = ("proj", ".props", ".targets", ".projitems", ".vcxitems", ".settings", ".tasks")


def absolute(path: str) -> str:
    return f"{ROOT}/{path}" if path else ROOT


def full_path(directory: str, written: str) -> str:
    """The absolute path that `written` means in a directory of the repository."""
    written = written.strip().replace("\\", "/")
    start = "/" if written[1:3] == ":/" else absolute(directory)
    return posixpath.normpath(posixpath.join(start, written))


def inside(directory: str, written: str) -> str | None:
    """Where `written` leads from a directory, as it is spelled. None if that is outside the repository."""
    path = full_path(directory, written)
    return path[len(ROOT) + 1 :] if (path + "/").startswith(ROOT + "/") else None


def fold(path: str) -> str:
    return canonical(path).lower()


class Files:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._globbed: dict[str, list[str]] = {}
        self._above: dict[tuple[str, str], str | None] = {}

    @cached_property
    def _spelling(self) -> dict[str, str]:
        return {fold(path): path for path in reversed(self.tree.paths)}

    @cached_property
    def _folded(self) -> list[str]:
        return sorted(self._spelling)

    @cached_property
    def _msbuild_files(self) -> list[str]:
        return [path for path in self._folded if path.endswith(_MSBUILD_FILE)]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named: dict[str, list[str]] = {}
        for path in self._msbuild_files:
            named.setdefault(path.rpartition("/")[2], []).append(self._spelling[path])
        return named

    @cached_property
    def tags(self) -> set[str]:
        """The tags of all MSBuild files in lower case. Every property that they set is among them."""
        texts = (self._bytes(self._spelling[path]) for path in self._msbuild_files)
        return {tag.decode() for text in texts for tag in re.findall(rb"<([\w-]+)", text.lower())}

    def _bytes(self, file: str) -> bytes:
        return (self.tree.read_source(file) or b"").replace(b"\0", b"")  # without NULs, UTF-16 reads as ASCII

    def mentions(self, file: str, word: bytes) -> bool:
        return word in self._bytes(file)

    def file(self, path: str | None) -> str | None:
        """The file's path as git spells it, if git lists it."""
        return path if path is None or path in self.tree else self._spelling.get(fold(path))

    def exists(self, path: str) -> bool:
        return not path or bool(self.file(path) or below(self._folded, fold(path)))

    def is_beyond_git(self, path: str) -> bool:
        """Whether the path leads through a submodule or a symbolic link."""
        return any(self.file(above) for above in lineage(parent(path)))

    def matching(self, glob: str) -> list[str]:
        """The MSBuild files that a glob names, or the one file at a plain path."""
        if "*" not in glob and "?" not in glob:
            return [found] if (found := self.file(glob)) else []
        if glob not in self._globbed:
            pattern = Pattern(re.sub(r"(\*\*/)+", "**/", fold(glob)).split("/"))
            near = below(self._msbuild_files, pattern.anchor) if pattern.segments.count("**") < 5 else []
            # A pattern also matches all that lies below a directory, which a glob does not.
            deep = "**" in pattern.segments
            self._globbed[glob] = [
                self._spelling[path]
                for path in near
                if (deep or path.count("/") == glob.count("/")) and pattern.matches(path)
            ]
        return self._globbed[glob]

    def ending_in(self, tail: str) -> list[str]:
        """The MSBuild files that a path may name, if only its end is known."""
        _, slash, name = fold(tail).replace("\\", "/").rpartition("/")
        if slash and "*" not in name:
            return self._by_name.get(name, [])
        end = name.rpartition("*")[2]
        return [path for known, paths in self._by_name.items() if known.endswith(end) for path in paths]

    def above(self, directory: str, name: str) -> str | None:
        """The nearest directory that has a file of this name, from `directory` upwards."""
        if (directory, name) not in self._above:
            holders = (above for above in lineage(directory) if self.file(join(above, name)))
            self._above[directory, name] = next(holders, None)
        return self._above[directory, name]
