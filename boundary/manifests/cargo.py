"""Cargo.toml, with workspaces, inherited dependencies and [patch]."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from boundary.manifests import protocol
from boundary.manifests.globs import select
from boundary.manifests.parsers import parse_toml
from boundary.manifests.protocol import Ecosystem, Group, Kind, Reference
from boundary.manifests.semver import satisfies
from boundary.manifests.shell import Commands
from boundary.manifests.sources import Source, Sources
from boundary.patterns import lineage
from boundary.tree import Tree, join, resolve

if TYPE_CHECKING:
    from boundary.graph import Graph

_SECTIONS: dict[str, Kind] = {
    "dependencies": "runtime",
    "dev-dependencies": "dev",
    "dev_dependencies": "dev",
    "build-dependencies": "build",
    "build_dependencies": "build",
}


class Dependency(NamedTuple):
    keys: tuple[str, ...]
    kind: Kind
    spec: dict[str, Any]
    base: str  # what its `path` is relative to

    @property
    def path(self) -> str | None:
        return resolve(self.base, str(self.spec["path"])) if "path" in self.spec else None

    @property
    def crate(self) -> str:
        return str(self.spec.get("package", self.keys[-1]))


def _as_table(spec: Any) -> dict[str, Any]:
    return spec if isinstance(spec, dict) else {"version": spec}


def _registry(name: object) -> str:
    url = str(name).rstrip("/").removesuffix(".git")
    return "crates-io" if url == "https://github.com/rust-lang/crates.io-index" else url


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._directories = directories
        self._patches: dict[str, dict[tuple[str, str], list[str]]] = {}

    def manifest(self, directory: str) -> Source:
        return self._sources.load(join(directory, "Cargo.toml"), parse_toml)

    def _configs(self, directory: str) -> Iterator[tuple[str, Source]]:
        """Cargo's configuration files, nearest first."""
        for above in lineage(directory):
            for name in ECOSYSTEM.resolution_files:
                if (config := self._sources.load(join(above, name), parse_toml)).exists:
                    yield above, config

    def is_package(self, directory: str) -> bool:
        manifest = self.manifest(directory)
        return manifest.broken or "package" in manifest.data

    def name(self, directory: str) -> str | None:
        return self.manifest(directory).text("package", "name")

    def members(self, directory: str) -> list[str]:
        manifest = self.manifest(directory)
        if "workspace" not in manifest.data:
            return []
        globs = manifest.strings("workspace", "members")
        self._sources.expect_members(manifest, ("workspace", "members"), globs)
        listed = {resolve(directory, glob) for glob in globs}
        excluded = {resolve(directory, path) for path in manifest.strings("workspace", "exclude")}

        def belongs(member: str) -> bool:
            above = set(lineage(member))
            nested = "workspace" in self.manifest(member).data
            return not nested and bool(above & listed or not above & excluded)

        members = [directory, *filter(belongs, select(self._directories, directory, globs))]
        seen = set(members)
        for member in members:  # grows: a path dependency under the root is a member too
            for dependency in self.dependencies(member, directory):
                path = dependency.path
                if path is not None and path not in seen and directory in lineage(path):
                    seen.add(path)
                    if self.manifest(path).exists and belongs(path):
                        members.append(path)
        for member in members[1:]:
            if self.manifest(member).exists and not self.is_package(member):
                self.manifest(member).warn(("package",), "a workspace lists it, but it has no [package]")
        return [member for member in members if self.is_package(member)]

    def dependencies(self, directory: str, root: str) -> Iterator[Dependency]:
        manifest = self.manifest(directory)
        for at in [(), *(("target", target) for target in manifest.table("target"))]:
            for section, kind in _SECTIONS.items():
                for key, written in manifest.table(*at, section).items():
                    spec, base = _as_table(written), directory
                    optional = kind == "runtime" and spec.get("optional") is True
                    if spec.get("workspace") is True:
                        spec, base = (
                            _as_table(self.manifest(root).get("workspace", "dependencies", key)),
                            root,
                        )
                    yield Dependency((*at, section, key), "optional" if optional else kind, spec, base)

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        manifest = self.manifest(directory)
        for dependency in self.dependencies(directory, group.root):
            target = dependency.path if "path" in dependency.spec else self._patched(dependency, group.root)
            if target is not None:
                yield Reference(target, dependency.kind, manifest.file, manifest.line(*dependency.keys))

    def _patched(self, dependency: Dependency, root: str) -> str | None:
        if root not in self._patches:
            self._patches[root] = self.read_patches(root)
        spec = dependency.spec
        registry = _registry(spec.get("git") or spec.get("registry") or "crates-io")
        for target in self._patches[root].get((registry, dependency.crate), ()):
            version = self.manifest(target).text("package", "version")
            version = version or self.manifest(root).text("workspace", "package", "version")
            # Cargo leaves a patch unused when its version does not fit.
            if satisfies(version, str(spec.get("version") or "*"), "^"):
                return target
        return None

    def read_patches(self, root: str) -> dict[tuple[str, str], list[str]]:
        manifest = self.manifest(root)
        entries = [
            (base, registry, key, spec)
            for base, source in (*self._configs(root), (root, manifest))
            for registry in source.table("patch")
            for key, spec in source.table("patch", registry).items()
        ]
        for key, spec in manifest.table("replace").items():
            entries.append((root, "crates-io", key.replace("@", ":").partition(":")[0], spec))
        patches: dict[tuple[str, str], list[str]] = {}
        for base, registry, key, spec in entries:
            patch = Dependency((key,), "runtime", _as_table(spec), base)
            if (target := patch.path) is not None:
                patches.setdefault((_registry(registry), patch.crate), []).append(target)
        return patches

    def outputs(self, directory: str, group: Group) -> list[str]:
        for base, config in self._configs(group.root):
            if custom := config.text("build", "target-dir"):
                return [target] if (target := resolve(base, custom)) else []
        return [join(group.root, "target")]

    def lock_files(self, root: str) -> list[str]:
        return [join(root, "Cargo.lock")]


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    return Commands(None, "cargo update --workspace", "cargo test --workspace")


ECOSYSTEM = Ecosystem(
    __name__,
    "Cargo.toml",
    workspace_files=(),
    source_suffixes=(".rs",),
    settings=r"rust-toolchain(\.toml)?|(rustfmt|clippy|deny)\.toml",
    strict_paths=True,
    contention="is one Cargo target directory: {} wait for its lock",
    commands=_commands,
    programs=("cargo",),
    resolution_files=(".cargo/config", ".cargo/config.toml"),
)
