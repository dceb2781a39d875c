import codecs
import random
import re

import pytest

from boundary.manifests.globs import select
from boundary.manifests.semver import satisfies
from tests.boundary.trees import graph_of, proposal_of
from tests.harness import FIXTURES

KINDS = sorted(path.name for path in (FIXTURES / "manifests").iterdir() if path.is_dir())


def fixture_files(kind):
    root = FIXTURES / "manifests" / kind
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def pairs(files):
    return [(edge.source, edge.target) for edge in graph_of(files).edges]


@pytest.mark.parametrize("kind", KINDS)
def test_a_fixture_gives_exactly_its_packages_and_edges(kind):
    files = fixture_files(kind)
    rows = [line.split(" ", 4) for line in files["expected.txt"].decode().splitlines()]
    edges = {(row[0], row[2], row[3]): row[4] for row in rows if row[1] == "->"}
    graph = graph_of(files)
    assert graph.warnings == []
    assert [p.path or "." for p in graph.packages] == [row[1] for row in rows if row[0] == "package"]
    assert {(e.source or ".", e.target or ".", e.kind) for e in graph.edges} == edges.keys()
    for edge in graph.edges:
        line = files[edge.file].decode().splitlines()[edge.line - 1]
        assert edges[edge.source or ".", edge.target or ".", edge.kind] in line


@pytest.mark.parametrize("kind", KINDS)
def test_a_byte_order_mark_and_crlf_change_nothing(kind):
    files = fixture_files(kind)
    saved = {path: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n") for path, data in files.items()}
    assert graph_of(saved).edges == graph_of(files).edges


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("package.json", '{\n"name": }', 2),
        ("package.json", "[]", 1),
        ("package.json", "[" * 100_000, None),
        ("package.json", b'{"name": "\xff"}', 1),
        ("package.json", '{\n\n"dependencies": ["a"]}', 3),
        ("package.json", '{"dependencies": {\n"a": "workspace:*"}}', 2),
        ("Cargo.toml", "[package]\nname = \n", 2),
        ("go.mod", "module a\nrequire (\n", 2),
        ("go.mod", "module a\nreplace a b c\n", 2),
        ("pubspec.yaml", "name: a\ndependencies:\n\tb: any\n", 3),
        ("pyproject.toml", "[project]\ndependencies = [\n  'a b c',\n]\n", 3),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_manifest_is_a_warning_and_stays_a_package(name, content, line):
    graph = graph_of({f"bad/{name}": content, "good/go.mod": "module good"})
    assert [(warning.file, warning.line) for warning in graph.warnings] == [(f"bad/{name}", line)]
    assert [package.path for package in graph.packages] == ["bad", "good"]


def test_a_broken_fixture_is_not_even_read():
    graph = graph_of({"a/package.json": {"name": "a"}, "a/x/package.json": "{", "fixtures/b/Cargo.toml": "["})
    assert ([package.path for package in graph.packages], graph.warnings) == (["a"], [])


def test_a_deleted_member_is_no_package():
    graph = graph_of({"package.json": {"workspaces": ["*"]}, "a/package.json": None})
    assert [package.path for package in graph.packages] == [""]


@pytest.mark.parametrize(
    ("extra", "linked"),
    [
        ({}, False),
        ({".npmrc": "link-workspace-packages = true"}, True),
        ({"pnpm-workspace.yaml": "packages: ['*']\nlinkWorkspacePackages: deep"}, True),
        ({"pnpm-workspace.yaml": "packages: ['*']\nlinkWorkspacePackages: TRUE"}, True),
        ({"package.json": {"packageManager": "pnpm@8.15.0"}}, True),
    ],
)
def test_pnpm_links_a_plain_range_only_when_told_to(extra, linked):
    files = {
        "pnpm-workspace.yaml": "packages: ['*']",
        "a/package.json": {"dependencies": {"b": "^1"}},
        "b/package.json": {"name": "b", "version": "1.2.0"},
    }
    assert pairs(files | extra) == ([("a", "b")] if linked else [])


def test_of_two_members_with_one_name_the_version_decides():
    files = {
        "pnpm-workspace.yaml": "packages: ['*']",
        "any/package.json": {"dependencies": {"b": "workspace:*"}},
        "old/package.json": {"dependencies": {"b": "workspace:^1"}},
        "b1/package.json": {"name": "b", "version": "1.0.0"},
        "b2/package.json": {"name": "b", "version": "2.0.0"},
    }
    assert pairs(files) == [("any", "b2"), ("old", "b1")]


def test_a_path_that_leaves_the_repository_or_leads_nowhere_is_no_edge():
    wanted = {"x": "file:../../b", "y": "file:/b", "z": "link:../missing"}
    files = {"package.json": {"name": "top"}, "a/package.json": {"dependencies": wanted}}
    assert pairs(files | {"b/package.json": {"name": "b"}}) == []


def test_a_vendored_package_counts_once_something_depends_on_it():
    files = {"a/go.mod": "module a\nrequire v v1.0.0\nreplace v => ../third_party/v"}
    files |= {"third_party/v/go.mod": "module v", "third_party/w/go.mod": "module w"}
    assert [package.path for package in graph_of(files).packages] == ["a", "third_party/v"]
    assert pairs(files) == [("a", "third_party/v")]


@pytest.mark.parametrize(
    ("globs", "chosen"),
    [
        (["p/*"], "p/a p/b"),
        (["./p/**/"], "p p/a p/a/t p/b"),
        (["p/**", "!**/t"], "p p/a p/b"),
        (["{p,q}/[a]"], "p/a"),
        (["p/.*", "pp"], "p/.h pp"),
        (["../p", "."], ""),
    ],
)
def test_member_globs(globs, chosen):
    directories = ["p", "p/.h", "p/a", "p/a/t", "p/b", "pp"]
    assert select(directories, "", globs, hidden=False) == chosen.split()


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("^1.2.3", "1.2.3 1.9.0", "1.2.2 2.0.0 1.3.0-rc.1"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("~1.2", "1.2.0 1.2.9", "1.3.0"),
        ("1.x", "1.0.0 1.5.0", "2.0.0"),
        ("1.2.3", "1.2.3+build", "1.2.4"),
        (">= 1.2 <2 || 4", "1.2.0 4.1.0", "1.1.9 2.0.0"),
        (">1.2", "1.3.0", "1.2.9"),
        ("1.0.0 - 2.1", "1.0.0 2.1.9", "2.2.0"),
        ("^1.0.0-rc.2", "1.0.0-rc.10 1.0.0", "1.0.0-rc.1 1.1.0-rc.3"),
        ("latest", "", "1.0.0"),
    ],
)
def test_npm_ranges(wanted, inside, outside):
    assert [v for v in f"{inside} {outside}".split() if satisfies(v, wanted)] == inside.split()


def test_a_plain_cargo_version_is_a_caret_range():
    assert satisfies("1.4.0", "1.2", "^")
    assert not satisfies("1.4.0", "1.2.*", "^")
    assert not satisfies("1.4.0", ">=1, <1.3", "^")


@pytest.mark.parametrize("kind", KINDS)
def test_mangled_manifests_never_crash(kind):
    rng = random.Random(kind)
    files = fixture_files(kind)
    values = [b"1", b"[]", b"{}", b"[1]", b"true", b"null", b'""', b'".."', b'"/"', b'"**"', b'"!"', b"[[]]"]
    warned = 0
    for _ in range(150):
        path = rng.choice(sorted(files))
        value = rng.choice(
            list(re.finditer(rb'"[^"]*"|\[[^][]*\]|\{[^{}]*\}|\S+$', files[path], re.MULTILINE))
        )
        mangled = files | {
            path: files[path][: value.start()] + rng.choice(values) + files[path][value.end() :]
        }
        warned += bool(graph_of(mangled).warnings)
        assert proposal_of(mangled).spec.owners
    assert warned


def test_hatch_expands_the_root_in_a_path_dependency():
    # Not a fixture on disk, where linters would object to the requirement.
    app = '[project]\ndependencies = ["base @ {root:uri}/../base"]'
    assert pairs({"app/pyproject.toml": app, "base/pyproject.toml": "[project]"}) == [("app", "base")]
