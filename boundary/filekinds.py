"""What a file is, by its name alone."""

import re

from boundary.manifests import ECOSYSTEMS
from boundary.tree import NameTable

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_LICENCE = r"(LICEN[CS]E|COPYING|NOTICE)([-.][\w.-]*)?"
#: The endings of languages that no ecosystem brings.
_PROGRAMS = """
.adb .ads .ahk .apex .as .asm .au3 .bal .bas .c++ .cairo .cbl .chpl .circom .cl .cob .coffee .cppm .cuh .d
.dpr .el .f .F .f03 .f77 .f95 .F90 .fnl .for .frag .gd .glsl .hack .hlsl .hx .hxx .idr .ino .ixx .janet
.lean .lhs .lisp .metal .mojo .move .nr .odin .pas .pde .pony .prg .purs .pxd .pyi .pyx .qml .raku .rego .res
.rkt .s .S .sas .scad .scm .sml .sv .svh .tcl .tf .thrift .v .vala .vert .vhd .vhdl .vim .vy .wat .wgsl
"""
#: Shells, and the like languages in which a project is built.
SCRIPTS = (".bash", ".bat", ".bzl", ".cmd", ".fish", ".fsx", ".ksh", ".nix", ".ps1", ".psm1", ".sh", ".zsh")
_STYLES = (".css", ".less", ".sass", ".scss", ".styl")
_PAGES = (".cshtml", ".erb", ".html", ".ipynb", ".jsp", ".razor", ".xaml")
_ACCESSORIES = (*SCRIPTS, *_STYLES, *_PAGES, ".graphql", ".proto", ".sql")
_CODE = frozenset(_PROGRAMS.split()).union(_ACCESSORIES, *(e.source_suffixes for e in ECOSYSTEMS.values()))
_MANIFESTS = NameTable(
    {
        name: True
        for e in ECOSYSTEMS.values()
        for name in (*e.manifests, *e.workspace_files, *e.manifest_parts)
    }
)


def is_prose(path: str) -> bool:
    return path.endswith(_PROSE)


def is_licence(path: str) -> bool:
    """Packages link to one licence so that each archive has a copy. No code uses it, and no task edits it."""
    return bool(re.fullmatch(_LICENCE, path.rpartition("/")[2]))


def is_code(path: str) -> bool:
    return path[path.rfind(".") :] in _CODE


def is_program(path: str) -> bool:
    """Whether it is code that makes up a program, unlike the styles, pages and scripts that go with one."""
    return is_code(path) and not path.endswith(_ACCESSORIES)


def is_importable_go(path: str) -> bool:
    """Whether an import of its directory brings it in, as it does every Go file but a test."""
    return path.endswith(".go") and not path.endswith("_test.go")


def is_manifest(path: str) -> bool:
    return bool(_MANIFESTS.get(path.rpartition("/")[2]))


def is_code_or_manifest(path: str) -> bool:
    return is_code(path) or is_manifest(path)
