"""Undeclared references, language by language."""

import pytest

from boundary.graph import read_graph
from boundary.imports import references, with_imports
from tests.boundary.trees import tree_of

NPM = {
    "package.json": {"workspaces": ["*"]},
    "tsconfig.json": '{ // shared\n"compilerOptions": {"paths": {"~b/*": ["./b/src/*"],}}}',
    "a/package.json": {"name": "a", "dependencies": {"c": "^2.0.0"}},
    "a/tsconfig.json": {"extends": "../tsconfig"},
    "b/package.json": {"name": "b"},
    "b/src/x.ts": "",
    "c/package.json": {"name": "c", "version": "1.0.0"},
    "events/package.json": {"name": "events"},
}
PYTHON = {
    "a/pyproject.toml": '[project]\nname = "a"\ndependencies = ["Cee>=1"]',
    "a/src/ns/a/__init__.py": "",
    "a/util/__init__.py": "",
    "b/pyproject.toml": '[project]\nname = "b"',
    **{f"b/{module}.py": "" for module in ("src/ns/b/x", "src/json", "src/util", "tests/helper")},
    "c/pyproject.toml": '[project]\nname = "cee"',
    "c/seas/__init__.py": "",
}
RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["a", "b"]',
    **{f"{name}/Cargo.toml": f'[package]\nname = "{name}"' for name in "ab"},
    "b/x.rs": "",
}
GO = {
    "go.work": "use ./a\nuse ./b",
    **{f"{name}/go.mod": f"module x.test/{name}" for name in "abc"},
    "b/p/x.go": "",
    "c/x.go": "",
}
DART = {
    "pubspec.yaml": "name: top\nworkspace: [a, b]",
    **{f"{name}/pubspec.yaml": f"name: {name}\nresolution: workspace" for name in "ab"},
    "b/lib/x.dart": "",
    "c/pubspec.yaml": "name: c",
    "c/lib/x.dart": "",
}
PROJECTS = {"ts": NPM, "py": PYTHON, "rs": RUST, "go": GO, "dart": DART}


def import_edges(files):
    tree = tree_of(files)
    edges = with_imports(tree, read_graph(tree)).edges
    return [(e.source, e.target, e.file, e.line) for e in edges if e.kind == "import"]


@pytest.mark.parametrize(
    ("language", "line", "source"),
    [
        ("ts", 3, "import {\n  x,\n} from '../b/src/x.js'"),
        ("ts", 1, 'export * from "~b/x"'),
        ("ts", 1, "import 'b/deep'"),
        ("ts", 1, "require('../b/dist/unbuilt.js')"),
        ("ts", 2, "const quote = /[`']/\nimport(/* lazy */ '../b')"),
        ("ts", 1, "const s = `${{a: `}`}.a + require('../b/src/x')}`"),
        ("ts", 1, '/// <reference path="../b/src/x.ts" />'),
        ("ts", 1, "vi.mock('../b/src/x')"),
        ("py", 1, "import os, ns.b.x as y"),
        ("py", 2, "def f():\n    from ns.b import (  # why (not)\n x)"),
        ("py", 2, "'''doc'''\nif True: from ns.b.x import *"),
        ("rs", 2, "fn f<'a>() { '\"'; }\n#[path = \"../b/x.rs\"] mod x;"),
        ("rs", 1, 'include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../b/x.rs"));'),
        ("go", 4, 'package a\nimport (\n "fmt" // (sic)\n q "x.test/b/p"\n)'),
        ("go", 4, '/*\nfunc doc\n*/\nimport _ "x.test/b/p"'),
        ("dart", 1, "import 'package:b/x.dart' as b;"),
        ("dart", 1, "export 'stub.dart' if (dart.library.io) '../b/lib/x.dart';"),
    ],
)
def test_an_import_is_an_edge_with_its_line(language, line, source):
    file = f"a/main.{language}"
    for saved in (source, "\ufeff" + source.replace("\n", "\r\n")):
        assert import_edges(PROJECTS[language] | {file: saved}) == [("a", "b", file, line)]


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("ts", "// import 'b'\n/*\nimport 'b'\n*/"),
        ("ts", "f(\"import 'b'\", `\n${1} import 'b'`, Array.from`b`, myrequire('b'))"),
        ("ts", "import 'c'; import 'events'; import '../b/src/absent'; import '../tsconfig.json'"),
        ("py", '# import ns.b.x\n"""\nimport ns.b.x\n"""\ns = "; import ns.b.x"'),
        ("py", "import json, util, seas, ns.a, tests.helper, ns.hosted"),
        ("rs", '/* /* */ include!("../b/x.rs") */ // include!("../b/x.rs")'),
        ("rs", 'const S: &str = r#"" include!("../b/x.rs")"#;'),
        ("go", '// import "x.test/b/p"\nimport (\n// "x.test/b/p"\n)\nvar s = `\nimport "x.test/b/p"`'),
        ("go", 'import "x.test/c"'),
        ("dart", "/*\nimport 'package:b/x.dart';\n*/\nvar s = '''\nimport 'package:b/x.dart';\n''';"),
        ("dart", "import 'package:c/x.dart';"),
    ],
)
def test_comments_strings_and_registries_are_no_edges(language, source):
    assert import_edges(PROJECTS[language] | {f"a/main.{language}": source}) == []


def test_fixtures_and_declared_pairs_add_no_edge():
    assert import_edges(NPM | {"a/test/fixtures/f.ts": "import 'b'", "a/template-x/f.ts": "import 'b'"}) == []
    declared = {"a/package.json": {"name": "a", "devDependencies": {"b": "*"}}, "a/f.ts": "import '../b'"}
    assert import_edges(NPM | declared) == []


def test_references_stay_inside_a_package_too():
    tree = tree_of(
        {
            "Cargo.toml": '[package]\nname = "my-crate"',
            "src/lib.rs": "mod net;\nmod io;\npub use net::Socket;",
            "src/net/mod.rs": "use crate::{io::{Read, Write}, fs as f};",
            "src/net/tcp.rs": "use super::Socket;\nmod tests { use super::*; }",
            "src/io.rs": "",
            "src/fs.rs": "",
            "tests/t.rs": "use my_crate::io::Read;",
            "p/__init__.py": "",
            "p/a.py": "from . import b\nfrom p.b import name",
            "p/b.py": "",
        }
    )
    assert set(references(tree, read_graph(tree), [""])) == {
        ("src/lib.rs", 1, "src/net/mod.rs"),
        ("src/net/mod.rs", 1, "src/io.rs"),
        ("src/net/mod.rs", 1, "src/fs.rs"),
        ("src/net/tcp.rs", 1, "src/net/mod.rs"),
        ("tests/t.rs", 1, "src/io.rs"),
        ("p/a.py", 1, "p/b.py"),
        ("p/a.py", 2, "p/b.py"),
    }
