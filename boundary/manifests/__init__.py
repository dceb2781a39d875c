"""One reader per ecosystem. A reader, and its parser, is imported only when one of its files exists."""

from typing import NamedTuple


class Ecosystem(NamedTuple):
    module: str  # has a class `Reader` that fits `protocol.Reader`
    manifest: str
    workspace_files: tuple[str, ...]
    source_suffixes: tuple[str, ...]


ECOSYSTEMS = {
    "npm": Ecosystem(
        "boundary.manifests.npm",
        "package.json",
        ("pnpm-workspace.yaml", "lerna.json"),
        (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro"),
    ),
    "cargo": Ecosystem("boundary.manifests.cargo", "Cargo.toml", (), (".rs",)),
    "go": Ecosystem("boundary.manifests.go", "go.mod", ("go.work",), (".go",)),
    "pub": Ecosystem("boundary.manifests.pub", "pubspec.yaml", ("melos.yaml",), (".dart",)),
    "python": Ecosystem("boundary.manifests.python", "pyproject.toml", (), (".py",)),
}
