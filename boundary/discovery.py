"""Which manifests are packages, and which are fixtures, templates or parts of the package around them."""

import importlib
from dataclasses import dataclass

from boundary.folders import DATA_DIRECTORIES as DATA_DIRECTORIES
from boundary.manifests import ECOSYSTEMS
from boundary.manifests.places import Place, may_nest, source_folder
from boundary.manifests.protocol import Group, Reader
from boundary.manifests.sources import Sources
from boundary.patterns import lineage
from boundary.tree import NameTable, below, join, parent


@dataclass(frozen=True, eq=False)
class Package:
    path: str
    name: str | None
    ecosystem: str
    group: Group
    #: The path of its manifest. A member of a Gradle build may have none.
    manifest: str | None = None


class Discovery:
    """The packages and workspaces that are found in a tree.

    Goes down from the root, so that a workspace claims its members before they are judged alone.
    """

    def __init__(self, sources: Sources) -> None:
        self.readers: dict[str, Reader] = {}
        self.packages: list[Package] = []
        self.groups: list[Group] = []
        #: Those of the packages, by ecosystem.
        self.directories: dict[str, set[str]] = {name: set() for name in ECOSYSTEMS}
        self._sources = sources
        self._at: dict[str, dict[str, Package]] = {}
        #: The ecosystems that declare a workspace in each directory.
        self._workspaces: dict[str, set[str]] = {}
        #: For each ecosystem, the manifest in each directory that has one.
        self._manifests: dict[str, dict[str, str]] = {}
        places = self._find_files()
        for name in ECOSYSTEMS:
            if name in self._manifests:
                module = importlib.import_module(ECOSYSTEMS[name].module)
                self.readers[name] = module.Reader(sources, sorted(self._manifests[name]))
        self._unread = {place for place in places if not ECOSYSTEMS[place[1]].is_read}
        self._judge(places - self._unread)

    def add_unread(self) -> None:
        """Takes the folders whose manifests are not read. It comes last, so that they swallow no package."""
        self._judge(self._unread)

    def _judge(self, places: set[tuple[str, str]]) -> None:
        by_depth: dict[int, list[tuple[str, str]]] = {}
        for place in places:
            by_depth.setdefault(place[0].count("/") if place[0] else -1, []).append(place)
        taken = self.directories
        for depth in sorted(by_depth):
            free = [
                (d, ECOSYSTEMS[name].manifest, name) for d, name in by_depth[depth] if d not in taken[name]
            ]
            for directory, _, ecosystem in sorted(free):
                if directory not in taken[ecosystem] and self._stands_alone(directory, ecosystem):
                    self.add(directory, ecosystem)

    def _find_files(self) -> set[tuple[str, str]]:
        """Notes the manifests, and gives each directory and ecosystem that may start a group."""
        kinds = NameTable(
            {file: (name, False) for name, e in ECOSYSTEMS.items() for file in e.workspace_files}
            | {file: (name, True) for name, e in ECOSYSTEMS.items() for file in e.manifests}
        )
        places = set()
        for directory, file, (name, is_manifest) in kinds.find(self._sources.tree.ending(kinds.tails)):
            manifests = self._manifests.setdefault(name, {})
            if is_manifest and directory not in manifests:
                manifests[directory] = join(directory, file)
            places.add((directory, name))
        for name, manifests in self._manifests.items():
            if ECOSYSTEMS[name].ignored_workspaces:
                places.update((above, name) for directory in manifests for above in lineage(directory))
        return places

    def at(self, directory: str, ecosystem: str) -> Package | None:
        here = self._at.get(directory)
        return here.get(ecosystem) if here else None

    def around(self, path: str, ecosystem: str) -> Package | None:
        """The innermost package that holds `path`; of several in one directory, that of `ecosystem`."""
        while not (here := self._at.get(path)):
            if not path:
                return None
            path = parent(path)
        return here.get(ecosystem) or next(iter(here.values()))

    def add(self, root: str, ecosystem: str) -> None:
        """Takes the directory's own package, and the members that it lists."""
        reader, group, manifests = self.readers[ecosystem], Group(ecosystem, root), self._manifests[ecosystem]
        own = [root] if reader.is_package(root) else []
        for directory in dict.fromkeys([*own, *reader.members(root)]):
            name, manifest = reader.name(directory), manifests.get(directory)
            if manifest and self._sources.is_gone(manifest):
                continue
            if name:
                group.named.setdefault(name, []).append(directory)
            if directory not in self.directories[ecosystem]:
                self.directories[ecosystem].add(directory)
                package = Package(directory, name, ecosystem, group, manifest)
                self._at.setdefault(directory, {})[ecosystem] = package
                self.packages.append(package)
                group.members.append(directory)
        if group.members:
            tree = self._sources.tree
            group.lock_files = list(reader.lock_files(root))
            group.configuration = [
                p for p in reader.configuration(root) if p in tree or tree.has_directory(p)
            ]
            self.groups.append(group)
            if group.members != [root]:
                self._workspaces.setdefault(root, set()).add(ecosystem)

    def _stands_alone(self, directory: str, ecosystem: str) -> bool:
        if not directory or directory in self._at:
            return True
        outer = self.around(parent(directory), ecosystem)
        names = directory[len(outer.path) if outer else 0 :].strip("/").split("/")
        if any(name.startswith(".") or "{{" in name for name in names):
            return False
        if not DATA_DIRECTORIES.isdisjoint(names[:-1]):
            return False
        holders = list(lineage(parent(directory)))
        above = {name for holder in holders for name in self._workspaces.get(holder, ())}
        place = Place(
            self._sources.tree,
            directory,
            ecosystem,
            outer,
            names,
            left_out=ecosystem in above,
            enclosed=bool(outer or above) or any((holder, "other") in self._unread for holder in holders),
            in_source=outer is not None and self._in_source(outer, ecosystem, names),
        )
        return ECOSYSTEMS[ecosystem].stands_alone(place) or self._is_foreign_workspace(place)

    def _in_source(self, outer: Package, ecosystem: str, names: list[str]) -> bool:
        """A root that only brings tools, say from npm, has no claim on another language's `src`."""
        if (folder := source_folder(names)) is None:
            return False
        if outer.ecosystem == ecosystem or outer.path:
            return True
        suffixes = tuple(s for name in self._at[""] for s in ECOSYSTEMS[name].source_suffixes)
        own = "/".join(names) + "/"
        files = below(self._sources.tree.paths, folder)
        return any(file.endswith(suffixes) and not file.startswith(own) for file in files)

    def _is_foreign_workspace(self, place: Place) -> bool:
        """Whether it is a workspace of several members in a package of another ecosystem, as a web UI is."""
        if not place.outer or place.outer.ecosystem == place.ecosystem or not may_nest(place):
            return False
        inside = (d for d in self._manifests[place.ecosystem] if d.startswith(place.directory + "/"))
        return len(list(inside)) > 1 and len(self.readers[place.ecosystem].members(place.directory)) > 1
