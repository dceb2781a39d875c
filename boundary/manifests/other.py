"""Manifests that are known by name only. Their folders get owners, with unknown edges."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from boundary.folders import PLATFORMS
from boundary.manifests import protocol
from boundary.manifests.places import Place, may_nest
from boundary.manifests.protocol import Ecosystem, Group, Reference
from boundary.manifests.sources import Sources
from boundary.tree import NameTable, Tree, below, join


class _Sign(NamedTuple):
    """What a file's name tells of its directory."""

    #: A `package` file makes it one. A `build` file may lie in every directory, so the topmost counts.
    #: A `requirements` file also lies beside docs and scripts, so it counts only with source to match.
    kind: Literal["package", "build", "requirements"]
    #: Those of its language. Empty for a tool that builds any.
    suffixes: tuple[str, ...] = ()
    #: Beside one of these, the file is a part of something else.
    unless: tuple[str, ...] = ()


def _package(names: str, suffixes: str, *unless: str) -> dict[str, _Sign]:
    return dict.fromkeys(names.split(), _Sign("package", tuple(suffixes.split()), unless))


_C = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu", ".m", ".mm", ".f90")
_SIGNS = {
    **_package("*.gemspec", ".rb .rake .erb"),
    **_package("mix.exs rebar.config gleam.toml", ".ex .exs .erl .hrl .gleam"),
    **_package("Package.swift", ".swift"),
    **_package("setup.py", ".py", "pyproject.toml", "__init__.py"),
    **_package("deno.json deno.jsonc", ".ts", "package.json"),
    **_package("build.sbt build.mill build.sc", ".scala"),
    **_package("deps.edn project.clj", ".clj .cljs .cljc"),
    **_package("*.cabal stack.yaml", ".hs"),
    **_package("dune-project *.opam", ".ml .mli"),
    **_package("build.zig", ".zig"),
    **_package("*.nimble", ".nim"),
    **_package("shard.yml", ".cr"),
    **_package("Project.toml", ".jl"),
    **_package("Makefile.PL Build.PL", ".pl .pm"),
    **_package("*.rockspec", ".lua"),
    **_package("elm.json", ".elm"),
    **_package("foundry.toml", ".sol"),
    **_package("rush.json MODULE.bazel WORKSPACE WORKSPACE.bazel pants.toml .buckconfig", ""),
    **dict.fromkeys(("CMakeLists.txt", "meson.build", "BUILD.gn"), _Sign("build", _C)),
    **dict.fromkeys(("BUILD.bazel", "BUILD", "BUCK"), _Sign("build")),
    "Gemfile": _Sign("requirements", (".rb",)),
    "DESCRIPTION": _Sign("requirements", (".R", ".r")),
    "build.xml": _Sign("requirements", (".java",), ("pom.xml", "build.gradle", "build.gradle.kts")),
    **dict.fromkeys(("requirements.txt", "Pipfile"), _Sign("requirements", (".py",), ("pyproject.toml",))),
}
_TABLE = NameTable(_SIGNS)
#: Where C projects keep others' code, and the probes of their build.
_FOREIGN = frozenset({"extern", "external", "deps", "3rdparty", "thirdparty", "cmake"})


def _signs(tree: Tree, directory: str) -> list[tuple[str, _Sign]]:
    """The directory's files that count, the most telling first."""
    found = [
        (path, sign)
        for name in tree.names_in(directory)
        if (sign := _TABLE.get(name)) and _exists(tree, path := join(directory, name))
        if not any(join(directory, other) in tree for other in sign.unless)
        if sign.kind != "requirements" or tree.has_file(directory, sign.suffixes)
    ]
    return sorted(found, key=lambda item: item[1].kind != "package")


def _exists(tree: Tree, path: str) -> bool:
    """git also lists a tracked file that was deleted."""
    try:
        return path in tree and tree.read(path) is not None
    except OSError:
        return True


def _only_lists_others(tree: Tree, directory: str) -> bool:
    """Whether nine tenths of its code lie in directories that have build files of their own."""
    from boundary.filekinds import is_code

    files = below(tree.paths, directory)
    inner = {place for place, _, _ in _TABLE.find(files)} - {directory}
    own = sum(map(is_code, tree.outside(inner, directory)))
    return bool(inner) and own * 10 <= sum(map(is_code, files))


def _stands_alone(place: Place) -> bool:
    from boundary.manifests import ECOSYSTEMS

    outer, tree = place.outer, place.tree
    # The language of the package around it, if that one is read.
    known = ECOSYSTEMS[outer.ecosystem].source_suffixes if outer and outer.ecosystem != "other" else ()
    if not may_nest(place if known else place._replace(in_source=False)):
        return False
    if _FOREIGN.intersection(map(str.lower, place.names[:-1])):
        return False
    if outer and outer.ecosystem in ("pub", "npm") and PLATFORMS.intersection(place.names):
        return False
    is_inner = bool(outer and outer.path)
    for _, sign in _signs(tree, place.directory):
        # In the language of the package around it, it is a part of that one.
        is_part = (
            bool(set(sign.suffixes) & set(known)) if sign.suffixes else tree.has_file(place.directory, known)
        )
        if sign.kind == "package":
            if not (is_inner and is_part):
                return True
        elif not (is_inner or is_part or _only_lists_others(tree, place.directory)):
            return True
    return False


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._tree = sources.tree

    def is_package(self, directory: str) -> bool:
        return bool(_signs(self._tree, directory))

    def name(self, directory: str) -> None:
        return None

    def members(self, directory: str) -> list[str]:
        return []

    def references(self, directory: str, group: Group) -> Iterable[Reference]:
        return ()

    def outputs(self, directory: str, group: Group) -> Iterable[str]:
        return ()

    def lock_files(self, root: str) -> Iterable[str]:
        return ()

    def unread(self, directory: str) -> str:
        return _signs(self._tree, directory)[0][0]


ECOSYSTEM = Ecosystem(
    __name__,
    "*.gemspec",
    workspace_files=(),
    source_suffixes=tuple(dict.fromkeys(suffix for sign in _SIGNS.values() for suffix in sign.suffixes)),
    other_manifests=tuple(_SIGNS)[1:],
    manifest_parts=("setup.py", "setup.cfg"),
    is_read=False,
    stands_alone=_stands_alone,
)
