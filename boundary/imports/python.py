"""Python: `import` and `from`, resolved to the package's own modules, else to a sibling's."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property

from boundary.imports.layout import Layout, text
from boundary.manifests.python import normal_name
from boundary.tree import join, parent, resolve

_DOTTED = rb"[\w.\x80-\xff]"
_MENTION = re.compile(
    rb"(?:^|[;:])[ \t]*+(?P<statement>from(?=[ \t.])[ \t]*+(?P<origin>%s++)[ \t]*+import\b|import[ \t])"
    rb"[ \t]*+(?P<names>\((?>(?:[^()#]+|#[^\n]*+)*)\)|(?>(?:[^\n;#\\]+|\\\r?\n)*))" % _DOTTED,
    re.MULTILINE,
)
_NAME = re.compile(rb"#[^\n]*|\bas\s+\w+|(%s+|\*)" % _DOTTED)
_INERT = re.compile(
    rb'''#[^\n]*|"""(?>(?:[^"\\]+|\\.|"(?!""))*)(?:"""|\\?\Z)|"(?>(?:[^"\\\n]+|\\\r\n|\\.)*)"'''
    rb"""|'''(?>(?:[^'\\]+|\\.|'(?!''))*)(?:'''|\\?\Z)|'(?>(?:[^'\\\n]+|\\\r\n|\\.)*)'""",
    re.DOTALL,
)
#: The start of a requirement, or a key as in Poetry's tables.
_REQUIREMENT = re.compile(r"""#[^\n]*|(?:["']|^)([A-Za-z0-9][\w.-]*)\s*(?=["'\[<>=!~;@(])""", re.MULTILINE)
_ROOTS = ("src", "lib", "python", "")
#: Beside a package's code, but not installed with it.
_PRIVATE = frozenset(
    {"test", "tests", "testing", "docs", "doc", "examples", "scripts", "tools", "benchmarks", "build"}
)


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._known: dict[tuple[str, str, str], str | None] = {}
        self._required: dict[str, set[str]] = {}

    def inert(self, data: bytes) -> Iterator[tuple[int, int]]:
        return (match.span() for match in _INERT.finditer(data))

    def mentions(self, package: str, file: str, data: bytes) -> Iterator[tuple[int, str]]:
        end = data.rfind(b"import")
        if end < 0:
            return
        directory = parent(file)
        for match in _MENTION.finditer(data):
            origin = text(match["origin"] or b"")
            for name in filter(None, _NAME.findall(match["names"])):
                module = origin + ("." if origin.strip(".") else "") + text(name)
                if (key := (package, directory, module)) not in self._known:
                    self._known[key] = self._find(*key)
                if (target := self._known[key]) is not None:
                    yield match.start("statement"), target
            if match.end() > end:
                return

    def _find(self, package: str, directory: str, module: str) -> str | None:
        parts = module.lstrip(".").split(".")
        if dots := len(module) - len(module.lstrip(".")):
            base = resolve(directory, "../" * (dots - 1) or ".")
            return None if base is None else self._deepest(base, parts, 0)[1]
        if parts[0] in sys.stdlib_module_names:
            return None
        roots = [join(package, root) if root else package for root in _ROOTS]
        # A script, or a test outside any module, also sees what lies beside its topmost directory.
        while directory != package and join(directory, "__init__.py") in self._layout.files:
            directory = parent(directory)
        depth, own = max((self._deepest(root, parts, 1) for root in (*roots, directory)), key=lambda f: f[0])
        # Namespace packages share their first names, so the longest match decides.
        for length in range(len(parts), depth, -1):
            if offers := self._exported.get("/".join(parts[:length])):
                return self._sibling(package, parts[0], offers)
        return own

    def _deepest(self, root: str, parts: list[str], least: int) -> tuple[int, str | None]:
        for length in range(len(parts), least - 1, -1):
            path = "/".join(filter(None, (root, *parts[:length])))
            modules = (f"{path}.py", f"{path}.pyi") if length else ()
            for file in (join(path, "__init__.py"), *modules):
                if file in self._layout.files:
                    return length, file
        return 0, None

    def _sibling(self, package: str, top: str, offers: dict[str, str]) -> str | None:
        for sibling, file in offers.items():
            if sibling in self._layout.declared.get(package, ()):
                return file
        if len(offers) > 1:
            return None
        [(sibling, file)] = offers.items()
        if package not in self._required:
            manifest = text(self._layout.read(join(package, "pyproject.toml")))
            self._required[package] = set(map(normal_name, _REQUIREMENT.findall(manifest)))
        # Asked for by name and yet no edge: it comes from a registry.
        name = self._layout.packages[sibling, "python"].name
        shadowed = {name, normal_name(top)} & self._required[package]
        own = self._layout.packages.get((package, "python"))
        return None if shadowed - {own and own.name} else file

    @cached_property
    def _exported(self) -> dict[str, dict[str, str]]:
        """Maps each module, spelled with slashes, to the packages that install it and their files."""
        modules: dict[str, dict[str, str]] = {}
        for package in self._layout.graph.packages:
            if package.ecosystem != "python":
                continue
            for file in self._layout.files_of(package.path):
                if not file.endswith(".py"):
                    continue
                module = file[len(package.path) :].lstrip("/")[:-3]
                top, slash, rest = module.partition("/")
                if slash and top in _ROOTS:
                    module = rest
                elif top in _PRIVATE or not (slash or normal_name(top) == package.name):
                    continue
                modules.setdefault(module.removesuffix("/__init__"), {})[package.path] = file
        return modules
