"""What a file is, by its name alone."""

from boundary.manifests import ECOSYSTEMS

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_CODE = (
    *(suffix for ecosystem in ECOSYSTEMS.values() for suffix in ecosystem.source_suffixes),
    *(".pyi", ".pyx", ".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".swift", ".zig", ".java", ".kt", ".scala"),
    *(".cs", ".fs", ".rb", ".php", ".ex", ".exs", ".erl", ".hs", ".lua", ".sh", ".sql", ".proto"),
    *(".css", ".scss", ".less", ".html"),
)
_MANIFESTS = frozenset(name for e in ECOSYSTEMS.values() for name in (e.manifest, *e.workspace_files))


def is_prose(path: str) -> bool:
    return path.endswith(_PROSE)


def is_code(path: str) -> bool:
    return path.endswith(_CODE)


def is_code_or_manifest(path: str) -> bool:
    return is_code(path) or path.rpartition("/")[2] in _MANIFESTS
