"""Where a JavaScript specifier leads: a path, a tsconfig alias, a `#` import or a package's name."""

from typing import Any

from boundary.imports.layout import Layout
from boundary.imports.tsconfig import Configs, load_json, substitute
from boundary.patterns import lineage
from boundary.tree import join, resolve

_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts", ".json", ".vue")
_ENDINGS = ("", *_EXTENSIONS, *(f"/index{extension}" for extension in _EXTENSIONS))
#: TypeScript has imports name the file that it will emit.
_EMITTED = {"js": ("ts", "tsx", "d.ts"), "jsx": ("tsx",), "mjs": ("mts", "d.mts"), "cjs": ("cts", "d.cts")}
_BUILT = frozenset({"dist", "build", "lib", "out", "esm", "cjs"})
_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_BUILT_IN = frozenset(
    {
        *("assert", "buffer", "cluster", "console", "constants", "crypto", "dgram", "dns", "domain"),
        *("events", "fs", "http", "http2", "https", "inspector", "module", "net", "os", "path", "process"),
        *("punycode", "querystring", "readline", "repl", "stream", "string_decoder", "timers", "tls"),
        *("tty", "url", "util", "v8", "vm", "zlib"),
    }
)


class Resolver:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._configs = Configs(layout)
        self._manifests: dict[str, dict[str, Any]] = {}

    def find(self, package: str, directory: str, specifier: str) -> str | None:
        if specifier.startswith(("./", "../")) or specifier in (".", ".."):
            path = resolve(directory, specifier.partition("?")[0])
            if path is None or (self._layout.outward and self._stays_in(package, path)):
                return None
            return self._file(path)
        for path in self._configs.candidates(directory, specifier):
            if (found := self._file(path)) is not None:
                return found
        if specifier.startswith("#"):
            return self._private(package, specifier)
        return self._package(package, specifier)

    def _stays_in(self, package: str, path: str) -> bool:
        return self._layout.package_of(path) == package

    def _file(self, path: str) -> str | None:
        layout = self._layout
        stem, _, extension = path.rpartition(".")
        for ending in _ENDINGS:
            if (file := (path + ending).lstrip("/")) in layout.files:
                return file
        for source in _EMITTED.get(extension, ()):
            if (file := f"{stem}.{source}") in layout.files:
                return file
        package = layout.package_of(path)
        if path == package or (package and path[len(package) + 1 :].partition("/")[0] in _BUILT):
            return package  # its entry point, or what it has yet to build
        return None

    def _manifest(self, directory: str) -> dict[str, Any]:
        if directory not in self._manifests:
            self._manifests[directory] = load_json(self._layout, join(directory, "package.json"))
        return self._manifests[directory]

    def _private(self, package: str, specifier: str) -> str | None:
        for value in substitute(self._manifest(package).get("imports"), specifier):
            path = resolve(package, value) if value.startswith(".") else None
            if path is not None and (found := self._file(path)) is not None:
                return found
        return None

    def _package(self, package: str, specifier: str) -> str | None:
        layout = self._layout
        name = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
        own = layout.packages.get((package, "npm"))
        members = own.group.named.get(name) if own and name not in _BUILT_IN else None
        if not members or len(members) > 1:
            return None
        member = members[0]
        if member != package and member not in layout.declared.get(package, ()):
            # Node looks upward, so the nearest manifest that asks for the name decides.
            asking = next((above for above in lineage(package) if self._asks(above, name)), None)
            if asking is not None and member not in layout.declared.get(asking, ()):
                return None
        if layout.outward or specifier == name:
            return member
        inner = resolve(member, "." + specifier[len(name) :])
        return (inner and self._file(inner)) or member

    def _asks(self, directory: str, name: str) -> bool:
        sections = map(self._manifest(directory).get, _SECTIONS)
        return any(isinstance(section, dict) and name in section for section in sections)
