"""All that a package's check may read: by edges, by imports, and by the paths that its files spell out."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from boundary.checks.climbs import Climb, climbs
from boundary.checks.mentions import Mentions
from boundary.closure import reachable
from boundary.drift import Scanner
from boundary.filekinds import is_code, is_licence, is_manifest, is_program, is_prose
from boundary.graph import Graph
from boundary.ownership import Ownership
from boundary.patterns import nearest
from boundary.rootfiles import is_configuration
from boundary.tree import Tree, below, join, parent, resolve

#: Among the units of a check that may read any file, even of a package that is added later.
EVERYTHING = "/"
#: The paths in lock files, `go.mod` and `go.work` are edges already, where they count at all.
_READ_ALREADY = re.compile(r"go\.(mod|work|sum)|.*[.-]lock(\.json|\.yaml|b)?|npm-shrinkwrap\.json")
#: Git too takes a file for binary by a NUL among this many bytes.
_SNIFFED = 8000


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
        self._uses: dict[str, set[str]] = {"": set(self.loose), EVERYTHING: set(self._units)}
        for edge in graph.edges:
            self._uses.setdefault(edge.source, set()).add(edge.target)
        # Edges leave out what leads through a reserved file, or one without an owner.
        for file, _, target in scan(["", *self.packages]):
            self._uses.setdefault(nearest(file, self.files) or file, set()).add(
                nearest(target, self.files) or target
            )
        self._swept: set[str] = set()
        members = [it for it in graph.packages if it.path and it.ecosystem == "npm"]
        self._npm, self._mentions = {it.path for it in members}, Mentions(tree, members)
        self._walk = cache(self._walk_from)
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
                text = self._tree.read_source(file) or b""
                if b"\0" in text[:_SNIFFED] and not is_code(file):
                    continue
                for climb in climbs(text, is_program(file)):
                    used.update(self._named(unit, file, climb))
                if unit in self._npm:
                    used.update(self._mentions.of(text, is_program(file)))
        return used

    def _named(self, unit: str, file: str, climb: Climb) -> Iterator[str]:
        """The units at a path."""
        for path in self._places(unit, file, climb):
            holder = nearest(path, self.files)
            if not path and is_manifest(file) and not file.endswith(".json"):
                yield ""
            elif holder:
                yield holder
            # From a directory above the package, a command or a variable may lead anywhere.
            elif not path or (file.startswith(f"{path}/") and below(self.packages, path)):
                yield EVERYTHING
            else:
                yield from below(self._units, path)

    def _places(self, unit: str, file: str, climb: Climb) -> list[str]:
        """A path starts beside the file or where the package's commands run, whichever finds more of it."""
        beside, working = parent(file), parent(file) if unit == file else unit
        bases = {"file": [beside], "package": [working]}.get(climb.start, [beside, working])
        if file.endswith(".go"):  # a test of Go runs beside its file
            bases = [beside, working] if climb.start == "either" else [beside]
        walks = [walk for base in bases if (walk := self._walk(base, climb.path))]
        if climb.start == "either" and walks:
            walks = [max(walks, key=lambda walk: walk[0])]
        return [place for _, places in walks for place in places]

    def _walk_from(self, base: str, relative: str) -> tuple[int, list[str]] | None:
        """How many of the path's names exist, and the places that it means. None outside the repository."""
        tree, names = self._tree, [name for name in relative.split("/") if name != ".."]
        top = resolve(base, "../" * relative.split("/").count(".."))
        if top is None:
            return None
        # What git lacks may be a package's build output, or a module without its ending.
        places = None if "*" in relative else [join(top, "/".join(names)).rstrip("/")]
        found, depth = [top], 0
        for name in names:
            if "*" in name:
                matches = [join(it, n) for it in found for n in tree.names_in(it) if fnmatchcase(n, name)]
                if places is None:  # a wildcard over packages also matches those to come
                    places = found if any(map(self._holds_packages, matches)) else matches
                found = matches
            else:
                paths = (join(it, name) for it in found)
                found = [path for path in paths if path in tree or tree.has_directory(path)]
                if not found and places is None:
                    places = [join(top, "/".join(names[: depth + 1]))]
            if not found:
                break
            depth += 1
        return depth, places or []

    def _holds_packages(self, path: str) -> bool:
        return (path in self.files and path not in self._tree) or bool(below(self.packages, path))


def _is_ambient(file: str) -> bool:
    name = file.rpartition("/")[2]
    return name == "conftest.py" or (is_configuration(name) and is_code(name))


def _may_name_paths(file: str) -> bool:
    name = file.rpartition("/")[2]
    return not (is_prose(name) or _READ_ALREADY.fullmatch(name) or (is_licence(name) and not is_code(name)))
