"""All that a package's check may read: by edges, by imports, and by the paths that its files spell out."""

import re
from collections.abc import Iterable, Iterator

from boundary.checks.closure import reachable
from boundary.drift import Scanner
from boundary.filekinds import is_code, is_manifest
from boundary.graph import Graph
from boundary.ownership import Ownership
from boundary.patterns import nearest
from boundary.rootfiles import is_configuration
from boundary.tree import Tree, below, parent, resolve

# The text before it may be a variable for the file's own directory, as in `<rootDir>/../api`.
_UPWARD = re.compile(rb"\.\.(?<![\w.]\.\.)(?:/[\w.@+-]+)+")
#: Their paths are edges already, where they count at all.
_READ_ALREADY = ("go.mod", "go.work")


class Reach:
    """A *unit* is a package below the root, or one file that lies in no such package."""

    def __init__(self, tree: Tree, graph: Graph, ownership: Ownership, scan: Scanner) -> None:
        self._tree = tree
        self.packages = sorted({package.path for package in graph.packages if package.path})
        self.files: dict[str, list[str]] = {package: [] for package in self.packages}
        packages = set(self.packages)
        for file in tree.paths:
            self.files.setdefault(nearest(file, packages) or file, []).append(file)
        self.loose = [unit for unit in self.files if unit not in packages]
        self._units = sorted(self.files)
        self._uses: dict[str, set[str]] = {"": set(self.loose)}
        for edge in graph.edges:
            self._uses.setdefault(edge.source, set()).add(edge.target)
        # Edges leave out what leads through a reserved file, or one without an owner.
        for file, _, target in scan(["", *self.packages]):
            self._uses.setdefault(nearest(file, self.files) or file, set()).add(
                nearest(target, self.files) or target
            )
        self._swept: set[str] = set()
        #: What test runners load unasked, from the directories above a package.
        self._ambient = [file for file in self.loose if _is_ambient(file) and file not in ownership.discard]

    def of(self, package: str, uses: Iterable[str]) -> set[str]:
        """The units, and '' if the root's package is among them. A test runner also finds nested packages."""
        ambient = (file for file in self._ambient if package.startswith(f"{parent(file)}/".lstrip("/")))
        return reachable([package, *below(self.packages, package), *uses, *ambient], self._used_by)

    def _used_by(self, unit: str) -> set[str]:
        used = self._uses.setdefault(unit, set())
        if unit not in self._swept:
            self._swept.add(unit)
            for file in filter(_may_name_paths, self.files.get(unit, ())):
                for relative in set(_UPWARD.findall(self._tree.read_source(file) or b"")):
                    used.update(self._named(unit, file, relative.decode()))
        return used

    def _named(self, unit: str, file: str, relative: str) -> Iterator[str]:
        """The units at a path, which starts beside the file or else where the package's commands run."""
        tree = self._tree
        bases = [parent(file)] if unit == file else [parent(file), unit]
        paths = [path for base in bases if (path := resolve(base, relative)) is not None]
        real = [path for path in paths if not path or path in tree or tree.has_directory(path)]
        # What git lacks may be a package's build output, or a module without its ending.
        for path in real[:1] or [path for path in paths[:1] if nearest(path, self.files)] or paths:
            if holder := nearest(path, self.files):
                yield holder
            elif not path and is_manifest(file) and not file.endswith(".json"):
                yield ""
            else:
                yield from below(self._units, path)


def _is_ambient(file: str) -> bool:
    name = file.rpartition("/")[2]
    return name == "conftest.py" or (is_configuration(name) and is_code(name))


def _may_name_paths(file: str) -> bool:
    name = file.rpartition("/")[2]
    return (is_code(name) or is_manifest(name) or is_configuration(name)) and name not in _READ_ALREADY
