"""What a file is, by its name alone."""

from boundary.manifests import ECOSYSTEMS
from boundary.tree import NameTable

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_CODE = frozenset(
    (
        *(suffix for ecosystem in ECOSYSTEMS.values() for suffix in ecosystem.source_suffixes),
        *(".pyi", ".pyx", ".java", ".kt", ".groovy", ".cs", ".fs", ".php", ".sh", ".bash", ".ps1", ".sql"),
        *(".proto", ".css", ".scss", ".less", ".html", ".tf", ".el", ".lisp", ".scm", ".rkt", ".tcl", ".pas"),
        *(".purs", ".res", ".gd", ".v", ".sv", ".vhd", ".asm", ".S", ".f", ".F90", ".adb", ".cob", ".hx"),
        *(
            ".ino",
            ".move",
            ".vy",
            ".cairo",
            ".cuh",
            ".d",
            ".nix",
            ".ipynb",
            ".glsl",
            ".hlsl",
            ".wgsl",
            ".metal",
        ),
        *(".graphql", ".thrift", ".zsh", ".fish", ".odin", ".lean", ".ahk", ".vim", ".coffee", ".bzl", ".s"),
    )
)
_ACCESSORIES = (
    ".css",
    ".scss",
    ".less",
    ".html",
    ".erb",
    ".sql",
    ".proto",
    ".sh",
    ".bash",
    ".ps1",
    ".zsh",
    ".fish",
    ".nix",
    ".graphql",
    ".ipynb",
    ".bzl",
)
_MANIFESTS = NameTable(
    {
        name: True
        for e in ECOSYSTEMS.values()
        for name in (*e.manifests, *e.workspace_files, *e.manifest_parts)
    }
)


def is_prose(path: str) -> bool:
    return path.endswith(_PROSE)


def is_code(path: str) -> bool:
    return path[path.rfind(".") :] in _CODE


def is_program(path: str) -> bool:
    """Whether it is code that makes up a program, unlike the styles, pages and scripts that go with one."""
    return is_code(path) and not path.endswith(_ACCESSORIES)


def is_manifest(path: str) -> bool:
    return bool(_MANIFESTS.get(path.rpartition("/")[2]))


def is_code_or_manifest(path: str) -> bool:
    return is_code(path) or is_manifest(path)
