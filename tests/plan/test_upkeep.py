"""`plan --write` on a first and a later day, and `plan --check`."""

import json
import shutil

import pytest

from boundary.commands import propose_commands
from boundary.drift import Drift
from boundary.graph import read_graph
from boundary.ownership import Owner
from boundary.ownership_edit import add_to
from boundary.ownership_file import parse_ownership
from boundary.patterns import Pattern
from boundary.proposal import propose
from boundary.tree import Tree

ROOT = {"package.json": '{"private": true, "workspaces": ["packages/*"]}'}


def package(name, *uses, **keys):
    manifest = {"name": name, "version": "1.0.0", "dependencies": dict.fromkeys(uses, "*"), **keys}
    return {f"packages/{name}/package.json": json.dumps(manifest)}


def test_an_empty_file_is_kept_and_the_way_out_is_named(sandbox):
    sandbox.commit(ROOT | {"ownership.yaml": "\n"})
    assert "remove it" in sandbox.supervise("plan", "--write", expect=2).err
    assert sandbox.read("ownership.yaml") == "\n"


def test_a_later_write_keeps_edits_and_adds_what_check_names(sandbox):
    sandbox.commit(ROOT | package("api") | package("core") | package("gone"))
    assert "there is no ownership.yaml" in sandbox.supervise("plan", "--check", expect=1).out
    sandbox.supervise("plan", "--write")
    edited = sandbox.read("ownership.yaml").replace(
        "  core:", "  # Ask before touching.\n  kernel:  # renamed"
    )
    sandbox.write({"ownership.yaml": edited})
    sandbox.supervise("plan", "--check")

    shutil.rmtree(sandbox.repo / "packages/gone")
    sandbox.commit(package("api", "core") | package("web", "core"))
    assert sandbox.supervise("plan", "--check", "--json", expect=1).json["drift"] == [
        "new owner web, for packages/web",
        "api depends on kernel (see packages/api/package.json:1)",
        "packages/gone, a path of gone, matches no file",
    ]
    assert sandbox.read("ownership.yaml") == edited
    result = sandbox.supervise("plan", "--write")
    assert result.out.startswith("Added to ownership.yaml:") and "packages/gone" in result.err
    rewritten = iter(sandbox.read("ownership.yaml").splitlines())
    assert all(line in rewritten for line in edited.splitlines())
    owners = parse_ownership(sandbox.read("ownership.yaml").encode()).owners
    assert owners["api"].depends_on == owners["web"].depends_on == ("kernel",)
    assert "1 difference" in sandbox.supervise("plan", "--check", expect=1).out


def test_owners_that_the_user_merged_or_carved_are_judged_as_drawn(sandbox):
    sources = {"packages/app/ui/a.js": "import '../db/b.js'", "packages/app/db/b.js": ""}
    owners = "owners:\n  libs: {paths: 'packages/lib-*'}\n"
    owners += "  ui: {paths: packages/app/ui}\n  db: {paths: packages/app/db}\n"
    sandbox.commit(ROOT | package("lib-a") | package("lib-b", "lib-a") | package("app") | sources)
    sandbox.write({"ownership.yaml": owners})
    drift = sandbox.supervise("plan", "--check", "--json", expect=1).json["drift"]
    assert drift == ["ui depends on db (see packages/app/ui/a.js:1)"]


@pytest.mark.slow
def test_the_written_commands_work_with_real_npm(sandbox):
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    sandbox.env["npm_config_offline"] = "true"
    scripts = {"test": "node index.js"}
    sandbox.write(ROOT | package("api", scripts=scripts) | package("core") | {".gitignore": "node_modules\n"})
    sandbox.write({"packages/api/index.js": "", "packages/core/index.js": ""})
    sandbox.sh("npm install --package-lock-only --silent")
    sandbox.supervise("plan", "--write")
    sandbox.commit()
    (sandbox.outside / "manifest").write_text(*package("api", "core", scripts=scripts).values())
    script = """cd packages/api; cp $OUT/manifest package.json; echo 'require("core")' > index.js"""
    sandbox.write({"tasks.yaml": json.dumps({"tasks": [{"id": "x", "owner": "api", "run": script}]})})
    assert sandbox.supervise("run", "--json").json["checks"] == 1
    assert json.loads(sandbox.read("package-lock.json"))["packages"]["packages/api"]["dependencies"] == {
        "core": "*"
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pnpm-workspace.yaml": "packages: [packages/*]", "pnpm-lock.yaml": "", "package.json": "{}"}
            | package("a", scripts={"test": "x"}),
            (
                "pnpm install --no-frozen-lockfile --config.confirmModulesPurge=false",
                "pnpm install --lockfile-only --no-frozen-lockfile",
                "pnpm -r --if-present run test",
            ),
        ),
        (
            {"package.json": '{"scripts": {"test": "x"}}', "yarn.lock": "", ".yarnrc.yml": ""},
            ("yarn install --no-immutable", "yarn install --mode=update-lockfile", "yarn run test"),
        ),
        (
            {"package.json": '{"scripts": {"test": "echo no test specified && exit 1"}}'},
            ("npm install", None, None),
        ),
        (
            {"Cargo.toml": '[package]\nname = "a"', "Cargo.lock": ""},
            (None, "cargo update --workspace", "cargo test --workspace"),
        ),
        (
            {"a/go.mod": "module a", "b c/go.mod": "module b"},
            (None, None, """for d in a 'b c'; do (cd "$d" && go test ./...) || exit 1; done"""),
        ),
        (
            {"pyproject.toml": '[project]\nname = "a"', "uv.lock": "", "tests/test_a.py": ""},
            ("uv sync --all-packages", "uv lock", "uv run python -m pytest"),
        ),
        (
            {"app/pubspec.yaml": "name: app", "app/test/a_test.dart": ""},
            ("(cd app && dart pub get)", None, "(cd app && dart test)"),
        ),
    ],
)
def test_commands_follow_the_package_manager(files, expected):
    tree = Tree(files, lambda path: files[path].encode() if path in files else None)
    graph = read_graph(tree)
    assert propose_commands(tree, graph, [p.text for p in propose(tree, graph).spec.discard])[0] == expected


DRIFT = Drift(
    {"née w": Owner((Pattern.parse("x/[id]"),), (), ("a",))}, {("a", "née w"): ""}, [Pattern.parse("uv.lock")]
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "owners:\n    a:\n        paths: [é]  # mine\n\n# The check.\ncheck: |\n  make\n  make test\n",
        "discard: x # one\nowners:\n  b: {paths: b}\n  a:\n    depends_on:\n    - b # why\n    paths: a",
        "owners:\n  b: {paths: b}\n  a:\n    paths:\n      - a\n    depends_on:\n      - b\ndiscard: []\n",
        '{"owners": {"a": {"paths": ["a"], "depends_on": []}}}',
        "discard:\nowners:\n  a: {paths:\ta,}\n",
    ],
)
def test_additions_only_insert_text(text, newline, encoding):
    before = text.replace("\n", newline).encode(encoding)
    after = add_to(before, DRIFT)
    assert parse_ownership(after).spec == DRIFT.applied_to(parse_ownership(before).spec)
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert "\n" not in after.decode(encoding).replace(newline, "")


def test_a_list_shared_by_an_alias_is_not_extended():
    text = b"owners:\n  c: {paths: c}\n  a: {paths: a, depends_on: &x [c]}\n  b: {paths: b, depends_on: *x}"
    assert add_to(text, DRIFT) is None
