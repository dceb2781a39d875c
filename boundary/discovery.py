"""Which manifests are packages, and which are fixtures, templates or parts of the package around them."""

import importlib
from dataclasses import dataclass

from boundary.manifests import ECOSYSTEMS
from boundary.manifests.protocol import Group, Reader
from boundary.manifests.sources import Sources
from boundary.patterns import lineage
from boundary.tree import join, parent

#: A manifest below one of these is data or somebody else's code, unless a workspace lists it.
DATA_DIRECTORIES = frozenset(
    {
        *("fixture", "fixtures", "__fixtures__", "test-fixtures", "test_fixtures", "__mocks__"),
        *("testdata", "test-data", "test_data", "__snapshots__", "template", "templates", "__brick__"),
        *("node_modules", "bower_components", "site-packages", "vendor", "third_party", "third-party"),
    }
)
#: The same, but only inside a package.
_INNER_DIRECTORIES = frozenset({"test", "tests", "__tests__", "spec", "src", "lib", "dist", "resources"})


@dataclass(frozen=True, eq=False)
class Package:
    path: str
    name: str | None
    ecosystem: str
    group: Group


class Discovery:
    """The packages and workspaces that are found in a tree.

    Goes down from the root, so that a workspace claims its members before they are judged alone.
    """

    def __init__(self, sources: Sources) -> None:
        self.readers: dict[str, Reader] = {}
        self.packages: list[Package] = []
        self.groups: list[Group] = []
        self._sources = sources
        self._at: dict[str, dict[str, Package]] = {}
        files = {f: name for name, e in ECOSYSTEMS.items() for f in (e.manifest, *e.workspace_files)}
        found = sorted(sources.tree.named(files))
        for name in dict.fromkeys(files[file] for _, file in found):
            directories = [directory for directory, file in found if file == ECOSYSTEMS[name].manifest]
            self.readers[name] = importlib.import_module(ECOSYSTEMS[name].module).Reader(sources, directories)
        places = dict.fromkeys((directory, files[file]) for directory, file in found)
        # Any directory above a module may hold a go.work that git ignores.
        places |= {(above, "go"): None for d, file in found if file == "go.mod" for above in lineage(d)}
        for directory, ecosystem in sorted(places, key=lambda place: place[0].count("/") + bool(place[0])):
            if not self.at(directory, ecosystem) and self._stands_alone(directory, ecosystem):
                self.add(directory, ecosystem)

    def at(self, directory: str, ecosystem: str) -> Package | None:
        return self._at.get(directory, {}).get(ecosystem)

    def around(self, path: str, ecosystem: str) -> Package | None:
        """The innermost package that holds `path`; of several in one directory, that of `ecosystem`."""
        while not (here := self._at.get(path)):
            if not path:
                return None
            path = parent(path)
        return here.get(ecosystem) or next(iter(here.values()))

    def add(self, root: str, ecosystem: str) -> None:
        """Takes the directory's own package, and the members that it lists."""
        reader, group = self.readers[ecosystem], Group(ecosystem, root)
        own = [root] if reader.is_package(root) else []
        for directory in dict.fromkeys([*own, *reader.members(root)]):
            name = reader.name(directory)
            if self._sources.is_gone(join(directory, ECOSYSTEMS[ecosystem].manifest)):
                continue
            if name:
                group.named.setdefault(name, []).append(directory)
            if not self.at(directory, ecosystem):
                package = Package(directory, name, ecosystem, group)
                self._at.setdefault(directory, {})[ecosystem] = package
                self.packages.append(package)
                group.members.append(directory)
        if group.members:
            group.lock_files = list(reader.lock_files(root))
            self.groups.append(group)

    def _stands_alone(self, directory: str, ecosystem: str) -> bool:
        if not directory or directory in self._at:
            return True
        outer = self.around(parent(directory), ecosystem)
        names = directory[len(outer.path) if outer else 0 :].strip("/").split("/")
        if any(name.startswith(".") or "{{" in name for name in names):
            return False
        if not DATA_DIRECTORIES.isdisjoint(names[:-1]):
            return False
        if ecosystem == "go":  # a go.mod cuts its directory out of the module around it
            return names[-1] != "testdata" and not any(name.startswith("_") for name in names)
        if outer is None:
            return True
        if names[-1] in DATA_DIRECTORIES or not _INNER_DIRECTORIES.isdisjoint(names[:-1]):
            return False
        # The root package holds everything, so lying inside it says nothing. Dart packages
        # nest by convention (example/), unless a workspace says which ones count.
        return not outer.path or (ecosystem == "pub" and len(outer.group.members) == 1)
