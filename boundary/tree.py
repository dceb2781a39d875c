"""The files of a working tree or a commit, as `boundary` sees them: paths and a reader."""

import posixpath
from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress
from operator import itemgetter
from typing import Generic, TypeVar

from boundary.patterns import lineage

_Value = TypeVar("_Value")

TAIL = 4
_MOST_LINKS = 16


def join(directory: str, name: str) -> str:
    """The path of `name` in a directory, which has no trailing slash and is '' for the root."""
    return f"{directory}/{name}" if directory else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def resolve(directory: str, relative: str) -> str | None:
    """Where `relative` leads from `directory`; None if that is outside the repository."""
    path = posixpath.normpath(posixpath.join(directory, relative.replace("\\", "/")))
    if path == ".." or path.startswith(("../", "/", "~")):
        return None
    return "" if path == "." else path


def below(ordered: list[str], directory: str) -> list[str]:
    """The paths of a sorted list that lie strictly under `directory`."""
    if not directory:
        return ordered[bisect_left(ordered, "\0") :]
    return ordered[bisect_left(ordered, directory + "/") : bisect_left(ordered, directory + "0")]


class NameTable(Generic[_Value]):
    """Looks files up by their name, or else by a '*.ending'. Each has `TAIL` characters or more."""

    def __init__(self, values: Mapping[str, _Value]) -> None:
        self._values = values
        self.tails = {name[-TAIL:] for name in values}

    def get(self, name: str) -> _Value | None:
        if name in self._values:
            return self._values[name]
        stem, _, ending = name.rpartition(".")
        return self._values.get(f"*.{ending}") if stem else None

    def find(self, paths: Iterable[str]) -> Iterator[tuple[str, str, _Value]]:
        """The directory, name and value of each file that is in the table."""
        for path in paths:
            directory, _, name = path.rpartition("/")
            if (value := self.get(name)) is not None:
                yield directory, name, value


class Tree:
    """The paths of a working tree or a commit, and a way to read them.

    `read` gives a file's bytes, or None if it is gone, and may raise OSError.
    """

    def __init__(
        self,
        paths: Iterable[str],
        read: Callable[[str], bytes | None],
        links: Callable[[], Mapping[str, str]] = dict,
        read_source: Callable[[str], bytes | None] | None = None,
    ) -> None:
        self.paths = sorted(paths)
        self.read = read
        #: For reading files by the thousand: None for whatever cannot be read.
        self.read_source = read_source or self._read_quietly
        self._links = links

    @cached_property
    def links(self) -> Mapping[str, str]:
        """Each symbolic link, and the text that it holds."""
        return self._links()

    def followed(self, path: str) -> str | None:
        """The path with its links followed; None if they leave the repository, or never end."""
        real, names, hops = "", path.split("/"), 0
        while names:
            name = names.pop(0)
            if name == "..":
                if not real:
                    return None
                real = parent(real)
            elif (target := self.links.get(join(real, name))) is not None:
                if (hops := hops + 1) > _MOST_LINKS or target.startswith("/"):
                    return None
                names[:0] = target.split("/")
            elif name not in ("", "."):
                real = join(real, name)
        return real

    def _read_quietly(self, path: str) -> bytes | None:
        try:
            return self.read(path)
        except OSError:
            return None

    def __contains__(self, path: str) -> bool:
        index = bisect_left(self.paths, path)
        return index < len(self.paths) and self.paths[index] == path

    def has_directory(self, directory: str) -> bool:
        return self.has_prefix(directory + "/")

    def lacks(self, path: str) -> bool:
        """Whether git lists nothing at the path, not even a submodule or symlink that could hold it."""
        return bool(path) and not self.has_directory(path) and not any(p in self for p in lineage(path))

    def has_file(self, directory: str, endings: tuple[str, ...]) -> bool:
        """Whether a file below the directory ends in one of these."""
        paths, start = self.paths, directory and directory + "/"
        index = bisect_left(paths, start)
        while index < len(paths) and paths[index].startswith(start):
            if paths[index].endswith(endings):
                return True
            index += 1
        return False

    def has_prefix(self, start: str) -> bool:
        """Whether some path starts with this text."""
        index = bisect_left(self.paths, start)
        return index < len(self.paths) and self.paths[index].startswith(start)

    def named(self, names: Iterable[str]) -> Iterator[tuple[str, str]]:
        """(directory, name) for each file that has one of these names."""
        wanted = tuple(names)
        for path in [path for path in self.paths if path.endswith(wanted)]:
            directory, _, name = path.rpartition("/")
            if name in wanted:
                yield directory, name

    @cached_property
    def _tails(self) -> list[str]:
        return list(map(itemgetter(slice(-TAIL, None)), self.paths))

    def ending(self, tails: Container[str]) -> list[str]:
        """The paths whose last `TAIL` characters are among these: a quick sieve for a search by name."""
        return list(compress(self.paths, map(tails.__contains__, self._tails)))

    def outside(self, directories: Iterable[str], within: str = "") -> list[str]:
        """The files below `within` that lie in none of the directories."""
        paths, found, start = below(self.paths, within), [], 0
        for inner in sorted(directory + "/" for directory in directories):
            if start < len(paths) and paths[start] < inner:
                found += paths[start : bisect_left(paths, inner, start)]
            start = bisect_left(paths, inner[:-1] + "0", start)
        return found + paths[start:]

    def top_level(self) -> Iterator[str]:
        """The names of the root's files and directories."""
        return self.names_in("")

    def names_in(self, directory: str) -> Iterator[str]:
        """The names of a directory's own files and directories."""
        start = join(directory, "")
        index = bisect_left(self.paths, start)
        while index < len(self.paths) and self.paths[index].startswith(start):
            name, slash, _ = self.paths[index][len(start) :].partition("/")
            yield name
            index = bisect_left(self.paths, f"{start}{name}0") if slash else index + 1
