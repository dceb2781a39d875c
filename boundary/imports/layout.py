"""What every scanner needs to know: which package holds a path, and what its manifest declares."""

from functools import cached_property

from boundary.discovery import Package
from boundary.graph import Graph
from boundary.tree import Tree


class Layout:
    """The packages of a tree, as scanners look them up. The root counts as one even without a manifest."""

    def __init__(self, tree: Tree, graph: Graph, outward: bool) -> None:
        self.tree = tree
        self.graph = graph
        #: Only references that leave their package matter, so a scanner may pass over the others.
        self.outward = outward
        self.packages: dict[tuple[str, str], Package] = {(p.path, p.ecosystem): p for p in graph.packages}
        self.directories = {"", *(package.path for package in graph.packages)}
        self.declared: dict[str, set[str]] = {}
        for edge in graph.edges:
            if edge.kind != "import":
                self.declared.setdefault(edge.source, set()).add(edge.target)
        self.inner: dict[str, list[str]] = {}
        for directory in sorted(self.directories - {""}):
            self.inner.setdefault(self.package_of(directory.rpartition("/")[0]), []).append(directory)
        #: Each language's scanner, made when its first file comes up.
        self.scanners: dict[str, object] = {}

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(self.tree.paths)

    @cached_property
    def links(self) -> list[str]:
        return sorted(self.tree.links)

    def package_of(self, path: str) -> str:
        while path not in self.directories:
            path = path.rpartition("/")[0]
        return path

    def files_of(self, package: str) -> list[str]:
        """The package's own files, without those of the packages inside it."""
        return self.tree.outside(self.inner.get(package, ()), package)

    def read(self, path: str) -> bytes:
        """The file's bytes, which are empty if it is gone or unreadable."""
        try:
            return (self.tree.read(path) or b"").removeprefix(b"\xef\xbb\xbf") if path in self.files else b""
        except OSError:
            return b""


def text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
