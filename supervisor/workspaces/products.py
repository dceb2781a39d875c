"""Telling ignored files apart: what was installed, what was built from the sources, and the rest."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path

from supervisor.git.tracked import parents, within

_INSTALLED = re.compile(
    r"node_modules|bower_components|site-packages|__pypackages__|Pods|\.(venv.*|tox|nox|yarn|pnpm-store|dart_tool)"
)
#: A directory with one of these was filled by an installer, whatever its name.
_INSTALLED_MARKS = ("pyvenv.cfg", "conda-meta", "composer/installed.json")
_BUILT_NAME = re.compile(
    r"""(dist|build|out|lib|libs|es|esm|cjs|umd|typings|bin|obj|target|gen|output)
    | (dist|build|out|lib)[-_.].* | .*[-_.](dist|build|out|gen) | (.*[-_.])?(generated|compiled)([-_.].*)?
    | \.(next|nuxt|output|svelte-kit|astro) | __pycache__
    | .*\.(o|obj|a|so|dylib|pyd|class|pyc|beam|wasm|node|tsbuildinfo)
    | .*(_pb2(_grpc)?\.pyi?|\.pb(\.gw)?\.(go|cc|h)|_pb\.(js|ts)|[._]gen\.\w+|\.(g|freezed)\.dart)""",
    re.VERBOSE,
)
#: What compilers write beside a source file, and the suffixes of those sources.
_COMPILED = re.compile(r"(.+?)\.(?:([cm]?js|d\.[cm]?ts)|(css)|(c|cpp))(?:\.map)?")
_SOURCES = (("ts", "tsx", "mts", "cts", "coffee"), ("scss", "sass", "less"), ("pyx", "y", "l"))
#: A directory with one of these belongs to a tool that notices changed sources by their times.
_SELF_CHECKING = ("CACHEDIR.TAG", "CMakeCache.txt", "build.ninja")


def is_installed(root: Path, path: str) -> bool:
    """Whether it is a directory of other people's code."""
    name = path.rpartition("/")[2]
    return bool(_INSTALLED.fullmatch(name)) or _has(root, path, _INSTALLED_MARKS)


def checks_itself(root: Path, path: str) -> bool:
    return _has(root, path, _SELF_CHECKING)


def looks_built(root: Path, path: str, is_source: Callable[[str], bool]) -> bool:
    """Whether an ignored path looks like build output.

    A directory above it counts unless it holds tracked files, as `lib` often does.
    """
    if _lies_in_installed(root, path):
        return False
    places = (path, *(above for above in parents(path) if not is_source(above)))
    if any(_BUILT_NAME.fullmatch(place.rpartition("/")[2]) for place in places):
        return True
    found = _COMPILED.fullmatch(path)
    suffixes = _SOURCES[(found.lastindex or 0) - 2] if found else ()
    return any(found and is_source(f"{found[1]}.{suffix}") for suffix in suffixes)


def build_output(
    root: Path,
    ignored: Iterable[str],
    is_source: Callable[[str], bool],
    declared: Callable[[], Collection[str]],
    since_ns: int,
) -> list[str]:
    """Those of the user's ignored paths that a check must not see.

    `declared` gives the directories that manifests name as their output. It is slow, so it is asked last.
    """

    def is_declared(path: str) -> bool:
        return within(path, outputs()) or any(output.startswith(f"{path}/") for output in outputs())

    def is_stale(path: str) -> bool:
        if _lies_in_installed(root, path):
            return False
        if checks_itself(root, path):  # unless the user has built since, and so made it look up to date
            return _changed_since(root / path, since_ns)
        return looks_built(root, path, is_source) or is_declared(path)

    outputs = cache(lambda: {path for path in declared() if not is_source(path)})
    return list(filter(is_stale, ignored))


def _lies_in_installed(root: Path, path: str) -> bool:
    return any(is_installed(root, place) for place in (path, *parents(path)))


def _has(root: Path, path: str, marks: Iterable[str]) -> bool:
    return any(os.path.exists(f"{root}/{path}/{mark}") for mark in marks)


def _changed_since(folder: Path, time_ns: int) -> bool:
    """Whether a directory near the top of `folder` has changed since then, as a build makes one."""
    try:
        return any(path.lstat().st_ctime_ns > time_ns for path in (*folder.glob("*"), *folder.glob("*/*")))
    except OSError:
        return True
