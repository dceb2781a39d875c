"""Rules of resolution that are too small for a fixture."""

import pytest

from boundary.graph import read_graph
from boundary.manifests.globs import select
from boundary.tree import Tree
from tests.boundary.trees import graph_of, tree_of


def pairs(files, ignored=None):
    graph = read_graph(Tree(files, tree_of(files | (ignored or {})).read))
    assert graph.warnings == []
    return [(edge.source, edge.target) for edge in graph.edges]


USERS = {
    "a/package.json": {"name": "@x/a", "version": "1.0.0", "dependencies": {"lib": "^1.2.0"}},
    "b/package.json": {"name": "b", "version": "3.0.0", "dependencies": {"lib": "^2.0.0"}},
    "lib/package.json": {"name": "lib", "version": "9.0.0"},
}


@pytest.mark.parametrize(
    ("selector", "users"),
    [
        ("lib", "ab"),
        ("lib@1", "a"),
        ("lib@>=1.9", "ab"),
        ("lib@<1.2", ""),
        ("@x/a>lib", "a"),
        ("b@3>lib@2", "b"),
        ("b@2>lib", ""),
    ],
)
def test_pnpm_override_selectors(selector, users):
    workspace = f"packages: ['*']\noverrides:\n  '{selector}': 'workspace:*'"
    assert pairs(USERS | {"pnpm-workspace.yaml": workspace}) == [(user, "lib") for user in users]


@pytest.mark.parametrize(
    ("root", "users"),
    [
        ({"overrides": {"b": {"lib": "file:lib"}}}, "b"),
        ({"overrides": {"lib@1": {".": "file:lib"}}}, "a"),
        ({"packageManager": "yarn@4.0.0", "resolutions": {"@x/a/lib": "portal:./lib"}}, "a"),
        ({"packageManager": "yarn@4.0.0", "resolutions": {"lib@npm:^2.0.0": "workspace:*"}}, "b"),
    ],
)
def test_selectors_of_npm_and_yarn(root, users):
    files = USERS | {"package.json": {"workspaces": ["*"], **root}}
    assert pairs(files) == [(user, "lib") for user in users]


def test_npm_links_a_member_into_the_root_whatever_the_range():
    assert pairs(USERS | {"package.json": {"workspaces": ["*"], "dependencies": {"lib": "1"}}}) == [
        ("", "lib")
    ]


def test_comments_where_they_are_allowed():
    files = {
        "packages/a/package.json": {"dependencies": {"b": "*"}},
        "packages/b/package.json": {"name": "b"},
    }
    edge = [("packages/a", "packages/b")]
    assert pairs(files | {"lerna.json": '{/* default packages */ "url": "a//b",}'}) == edge
    assert pairs(files | {"bun.lock": "", "package.json": '{// all\n"workspaces": ["packages/*",]}'}) == edge


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"package.json": '{"name": "a",\n}'}, "no trailing comma"),
        ({"package.json": "// a\n{}"}, "no comments"),
        ({"Cargo.toml": '[package]\nname =\xa0"a"'}, "U+00A0"),
        ({"Cargo.toml": '[package]\n[dependencies]\nb.path = "B"'}, "leads to B"),
        ({"Cargo.toml": 'workspace.members = ["a"]', "a/Cargo.toml": ""}, "no [package]"),
        ({"pubspec.yaml": "workspace: [a]", "a/pubspec.yaml": "name: a"}, "resolution: workspace"),
        (
            {
                "pnpm-workspace.yaml": "packages:\n\t- a",
                "package.json": {"dependencies": {"a": "workspace:*"}},
            },
            "tab",
        ),
    ],
)
def test_the_first_warning_names_the_cause(files, cause):
    assert cause in graph_of(files).warnings[0].message


def test_an_extended_glob():
    assert select(["a/x", "b/x", "c/x"], "", ["@(a|b)/*"]) == ["a/x", "b/x"]
    assert select(["p/a", "p/b", "p1", "p3"], "", ["p/!(a)", "p{1..2}"]) == ["p/b", "p1"]


MODULES = {"a/go.mod": "module a\nrequire b v1.0.0\nrequire top v1.0.0", "b/go.mod": "module b"}


def test_files_that_git_ignores_still_decide():
    assert pairs(MODULES) == []
    assert pairs(MODULES, {"go.work": "use ./a\nuse ./b"}) == [("a", "b")]
    dart = {"a/pubspec.yaml": "name: a\ndependencies: {b: any}", "b/pubspec.yaml": "name: b"}
    assert pairs(dart, {"a/pubspec_overrides.yaml": "dependency_overrides: {b: {path: ../b}}"}) == [
        ("a", "b")
    ]


def test_the_module_beside_go_work_needs_a_use():
    files = MODULES | {"go.mod": "module top\nrequire a v1.0.0"}
    assert pairs(files | {"go.work": "use ./a"}) == []
    assert pairs(files | {"go.work": "use ./a\nuse ."}) == [("", "a"), ("a", "")]


def test_a_replacement_in_go_work_beats_one_for_a_version():
    files = MODULES | {"a/go.mod": "module a\nrequire b v1.0.0\nreplace b v1.0.0 => ../b"}
    assert pairs(files | {"go.work": "use ./a"}) == [("a", "b")]
    assert pairs(files | {"go.work": "use ./a\nreplace b => fork v1.0.0"}) == []


def test_melos_links_the_root_only_if_it_is_listed():
    files = {"pubspec.yaml": "name: top\ndependencies: {a: any}", "a/pubspec.yaml": "name: a"}
    assert pairs(files | {"melos.yaml": "packages: [a]"}) == []
    assert pairs(files | {"melos.yaml": "packages: [a, .]"}) == [("", "a")]


def test_a_path_in_a_hatch_environment():
    app = '[project]\n[tool.hatch.envs.test]\ndependencies = ["b @ {root:uri}/../b"]'
    assert pairs({"a/pyproject.toml": app, "b/pyproject.toml": "[project]"}) == [("a", "b")]


def test_typescript_output_is_predicted():
    files = {f"{name}/package.json": {"name": name} for name in "abc"} | {
        "base.json": '{"compilerOptions": {"outDir": "${configDir}/out", "declarationDir": "types"}}//',
        "a/tsconfig.json": {"extends": "../base"},
        "b/tsconfig.json": {"extends": ["../base.json", "./tsconfig"], "compilerOptions": {"outDir": "lib"}},
        "c/tsconfig.json": {"extends": "../base", "compilerOptions": {"noEmit": True}},
    }
    outputs = {path: users for path, users in graph_of(files).outputs.items() if "node_modules" not in path}
    assert outputs == {"a/out": ["a"], "b/lib": ["b"], "types": ["a", "b"]}
