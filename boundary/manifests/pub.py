"""pubspec.yaml, with pub workspaces, pubspec_overrides.yaml and Melos."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from boundary.manifests import protocol
from boundary.manifests.globs import select
from boundary.manifests.places import Place, may_nest
from boundary.manifests.protocol import Ecosystem, Group, Kind, Reference
from boundary.manifests.shell import Commands, mentions
from boundary.manifests.sources import Source, Sources
from boundary.manifests.yamlfile import parse_yaml_file
from boundary.tree import Tree, join, resolve

if TYPE_CHECKING:
    from boundary.graph import Graph

_OVERRIDES = "pubspec_overrides.yaml"
_SECTIONS: dict[str, Kind] = {"dependencies": "runtime", "dev_dependencies": "dev"}


def _path(directory: str, spec: Any) -> str | None:
    path = spec.get("path") if isinstance(spec, dict) else None
    return resolve(directory, path) if isinstance(path, str) else None


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._directories = directories
        self._linked: dict[Group, dict[str, str]] = {}
        self._shared_overrides: dict[Group, dict[str, str | None]] = {}

    def _file(self, directory: str, name: str = "pubspec.yaml") -> Source:
        return self._sources.load(join(directory, name), parse_yaml_file, name == _OVERRIDES)

    def _deciding(self, directory: str, key: str) -> Source:
        """The file that decides `key`: pubspec_overrides.yaml if it has the key, else pubspec.yaml."""
        overrides = self._file(directory, _OVERRIDES)
        return overrides if key in overrides.data else self._file(directory)

    def _in_workspace(self, directory: str) -> bool:
        return self._deciding(directory, "resolution").text("resolution") == "workspace"

    def is_package(self, directory: str) -> bool:
        return self._file(directory).exists

    def name(self, directory: str) -> str | None:
        return self._file(directory).text("name")

    def members(self, directory: str) -> list[str]:
        members, seen = [directory], {directory}
        for member in members:  # grows: workspaces nest
            pubspec = self._deciding(member, "workspace")
            globs = pubspec.strings("workspace")
            self._sources.expect_members(pubspec, ("workspace",), globs)
            members += (new := [d for d in select(self._directories, member, globs) if d not in seen])
            seen.update(new)
        for member in members[1:]:
            if (
                self._file(member).data
                and self._deciding(member, "resolution") is self._file(member)
                and not self._in_workspace(member)
            ):
                message = "a workspace lists it, but it lacks 'resolution: workspace'"
                self._file(member).warn(("resolution",), message)
        melos = self._file(directory, "melos.yaml")
        globs = [*melos.strings("packages"), *(f"!{glob}" for glob in melos.strings("ignore"))]
        return members[1:] or select(self._directories, directory, globs, hidden=False)

    def _overrides(self, directory: str) -> dict[str, str | None]:
        table = self._deciding(directory, "dependency_overrides").table("dependency_overrides")
        return {name: _path(directory, spec) for name, spec in table.items()}

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        if group not in self._shared_overrides:
            together = [d for d in group.members if d == group.root or self._in_workspace(d)]
            self._shared_overrides[group] = {k: v for d in together for k, v in self._overrides(d).items()}
            # `melos bootstrap` links members by name, as a pub workspace does; the root only if it is listed.
            listed = set(self.members(group.root))
            if self._deciding(group.root, "workspace").get("workspace"):
                listed.add(group.root)
            self._linked[group] = {name: d[0] for name, d in group.named.items() if d[0] in listed}
        shares = directory == group.root or self._in_workspace(directory)
        overrides = self._shared_overrides[group] if shares else self._overrides(directory)
        linked = self._linked[group]
        links = shares or self._file(group.root, "melos.yaml").exists
        if not links or (directory == group.root and directory not in linked.values()):
            linked = {}
        manifest = self._file(directory)
        for section, kind in _SECTIONS.items():
            for name, spec in manifest.table(section).items():
                if name in overrides:
                    target = overrides[name]
                else:
                    target = linked[name] if name in linked else _path(directory, spec)
                if target is not None:
                    yield Reference(target, kind, manifest.file, manifest.line(section, name))

    def outputs(self, directory: str, group: Group) -> Iterator[str]:
        yield join(group.root if self._in_workspace(directory) else directory, ".dart_tool")
        if self._file(directory).get("dependencies", "flutter"):
            yield join(directory, "build")

    def lock_files(self, root: str) -> list[str]:
        return [join(root, "pubspec.lock")]


def _stands_alone(place: Place) -> bool:
    """Dart packages nest by convention (example/), unless a workspace says which ones count."""
    outer = place.outer
    return may_nest(place) and (not outer or not outer.path or len(outer.group.members) == 1)


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    flutter = any(mentions(tree, join(member, "pubspec.yaml"), b"sdk: flutter") for member in group.members)
    tool = "flutter" if flutter else "dart"
    fetch = "melos bootstrap" if join(group.root, "melos.yaml") in tree else f"{tool} pub get"
    alone = group.members == [group.root] and tree.has_directory(join(group.root, "test"))
    return Commands(fetch, fetch, f"{tool} test" if alone else f"{tool} analyze")


ECOSYSTEM = Ecosystem(
    __name__,
    "pubspec.yaml",
    workspace_files=("melos.yaml",),
    source_suffixes=(".dart",),
    settings=r"(analysis_options|pubspec_overrides)\.yaml",
    stands_alone=_stands_alone,
    commands=_commands,
    programs=("dart", "flutter", "melos"),
    resolution_files=(_OVERRIDES,),
)
