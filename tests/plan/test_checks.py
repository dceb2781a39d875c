"""The checks that `plan --write` proposes for each package, and where it keeps one whole."""

import json

import pytest

from boundary.check_inputs import CheckInputs
from boundary.checks.proposal import MOST_CHECKS
from boundary.ownership_file import parse_ownership

NPM = {"package.json": {"workspaces": ["packages/*"]}, "package-lock.json": "{}"}
PNPM = {
    "package.json": {"private": True},
    "pnpm-workspace.yaml": "packages: [packages/*]",
    "pnpm-lock.yaml": "",
}
NPM_WHOLE = "npm run test --workspaces --if-present"
TEST = {"test": "node test.js"}
BUILT = {"main": "dist/index.js", "scripts": TEST | {"build": "tsc"}}


def member(name, /, *uses, version="*", **keys):
    manifest = {
        "name": name,
        "version": "1.0.0",
        "dependencies": dict.fromkeys(uses, version),
        "scripts": TEST,
    }
    return {f"packages/{name}/package.json": manifest | keys, f"packages/{name}/index.js": ""}


def crate(name, rest=""):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n{rest}'
    return {f"crates/{name}/Cargo.toml": manifest, f"crates/{name}/src/lib.rs": ""}


def module(path, rest=""):
    return {f"{path}/go.mod": f"module x/{path.replace(' ', '')}\n{rest}", f"{path}/a.go": "package a\n"}


THREE = NPM | member("api", "core") | member("core") | member("web")
CARGO = {"Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n'}


def commit(sandbox, files):
    sandbox.commit({name: json.dumps(it) if isinstance(it, dict) else it for name, it in files.items()})


def written(sandbox):
    return parse_ownership(sandbox.read("ownership.yaml").encode())


def propose(sandbox, files, *options):
    commit(sandbox, files)
    return sandbox.supervise("plan", "--write", *options).out, written(sandbox).spec


def started_by(sandbox, path):
    return sorted(CheckInputs(written(sandbox)).checks_of(path))


def drift(sandbox, *options):
    return sandbox.supervise("plan", "--check", "--json", *options, expect=None).json["drift"]


def test_each_member_gets_a_check_with_or_without_tests(sandbox):
    out, spec = propose(sandbox, THREE | member("types", scripts={}) | {"README.md": ""})
    assert spec.check is None
    assert spec.checks["types"].run == "(cd packages/types && npm run test --if-present)"
    assert started_by(sandbox, "packages/core/index.js") == ["api", "core"]
    assert started_by(sandbox, "packages/web/index.js") == ["web"]
    assert started_by(sandbox, "README.md") == ["api", "core", "types", "web"]
    assert "checks:     api: (cd packages/api && " in out and "and 1 more: web" in out
    assert "Read its commands" in out
    assert "\n# check_jobs: auto\n" in sandbox.read("ownership.yaml")
    assert drift(sandbox) == []


def test_the_placeholder_of_npm_init_is_not_run(sandbox):
    placeholder = {"test": 'echo "Error: no test specified" && exit 1'}
    assert "new" not in propose(sandbox, THREE | member("new", scripts=placeholder))[1].checks


@pytest.mark.parametrize(
    "files",
    [
        member("web", devDependencies={"core": "*"}),
        {"packages/web/index.js": "require('core')"},
        {"packages/web/test/a.js": "fs.readFileSync(`${__dirname}/../../core/index.js`)"},
        {"packages/web/tsconfig.json": {"extends": "../core/tsconfig.json"}},
        member("web", scripts={"test": "node ../core/dist/run.js"}),
        member("core", bin={"run-all": "index.js"})
        | member("web", scripts={"test": "npm run a", "a": "run-all"}),
        member("core") | {"package.json": NPM["package.json"] | {"devDependencies": {"core": "*"}}},
        {"jest.config.js": "require('./packages/core/index.js')"},
    ],
    ids=["dev", "import", "opened", "settings", "script", "program", "root-installs", "root-settings"],
)
def test_what_a_member_reads_undeclared_is_its_input(sandbox, files):
    propose(sandbox, THREE | files)
    assert started_by(sandbox, "packages/core/index.js") == ["api", "core", "web"]
    assert started_by(sandbox, "packages/api/index.js") == ["api"]


def in_web(name, text):
    return {f"packages/web/{name}": text}


@pytest.mark.parametrize(
    "files",
    [
        in_web("test.js", "read(require('path').join(__dirname,'..','core','index.js'),'utf8')"),
        in_web("test/a.js", "path.resolve(\n  __dirname,\n  '../../..',\n  'packages',\n  'core',\n)"),
        in_web("test/a.js", "const up = dirname(__dirname)\nread(join(dirname(up), 'core', name))"),
        in_web("test/a.js", "read(path.resolve('..', 'core', 'dist', 'a.js'))"),
        in_web("test.js", "const roots = ['../core', '../web']"),
        in_web("codegen.yml", "schema: ../core/index.js"),
        in_web("test.bat", r"node ..\core\index.js"),
        in_web("a.scss", '@import "core/index.js";'),
        in_web("a.scss", '@use "~core";'),
        member("core", name="@x/core") | member("api", "@x/core") | in_web("a.scss", '@import "@x/core/s";'),
        in_web("test.js", "read('../../node_modules/core/index.js')"),
    ],
    ids=lambda files: str([*files.values()][-1]),
)
def test_a_member_that_is_named_in_any_way_is_an_input(sandbox, files):
    propose(sandbox, THREE | files)
    assert started_by(sandbox, "packages/core/index.js") == ["api", "core", "web"]
    assert started_by(sandbox, "packages/api/index.js") == ["api"]


@pytest.mark.parametrize(
    "files",
    [
        member("web", scripts={"test": "cd .. && node core/index.js"}),
        member("web", scripts={"test": "node --check ../*/index.js"}),
        in_web("scripts/test.sh", "cd ..\nnode core/index.js"),
        in_web("test.js", "read(path.join(__dirname, '..', name), 'utf8')"),
        in_web("test.js", "read(`../${name}/index.js`)"),
        in_web("test/a.js", "list(path.join(__dirname, '..', '..'), 'utf8')"),
        in_web("test/a.js", "list(path.join(process.cwd(), '..'))"),
        in_web("test/a.js", "find('../*/package.json')"),
    ],
    ids=["cd", "glob", "script", "variable", "template", "argument", "cwd", "glob-from-cwd"],
)
def test_a_member_that_climbs_to_an_unknown_place_reads_every_file(sandbox, files):
    _, spec = propose(sandbox, THREE | files)
    assert (spec.checks["web"].owner, spec.checks["web"].paths) == ((), ())
    assert started_by(sandbox, "packages/api/index.js") == ["api", "web"]
    assert drift(sandbox) == []


def test_ordinary_members_read_only_themselves(sandbox):
    files = {
        "tsconfig.json": {"compilerOptions": {"paths": {"core": ["packages/core/index.js"]}}},
        "jest.config.js": "module.exports = {rootDir: __dirname}",
        "packages/web/tsconfig.json": {"extends": "../../tsconfig.json", "outDir": "../../dist/web"},
        "packages/web/project.json": {"inputs": ["../../*.config.js", "../../node_modules/.bin/tsc"]},
        "packages/web/test/a.js": "require('..'); require('../'); path.join(__dirname, '..', name)",
        "packages/web/test/b.js": "const root = path.resolve(__dirname, '..'); join(root, 'core')",
        "packages/web/src/a.js": "import(`../${name}.js`); f(...all); // the core api ..",
        "packages/web/index.js": "if (name === '..' || name.startsWith('../')) log('core', 'wait...')",
        "packages/web/run.sh": 'cd "$(dirname "$0")/src"',
        "packages/web/scripts/run.sh": 'cd "$(dirname "$0")/.."',
        "packages/web/README.md": "See ../core, or cd ..",
        "packages/web/yarn.lock": "core@file:../core",
        "packages/web/logo.png": "\0 ../core",
    }
    _, spec = propose(sandbox, THREE | files)
    assert {name: check.owner for name, check in spec.checks.items()} == {
        name: (name,) for name in ("api", "core", "web")
    }


def project(name):
    manifest = f'[project]\nname = "{name}"\n[tool.pytest.ini_options]\n'
    return {f"libs/{name}/pyproject.toml": manifest, f"libs/{name}/tests/test_it.py": ""}


PYTHON = (project("a") | project("b") | project("c"), "libs", "tests/test_it.py")
GO = (module("libs/a") | module("libs/b") | module("libs/c"), "libs", "inner/a_test.go")
RUST = (CARGO | crate("a") | crate("b") | crate("c"), "crates", "tests/it.rs")
CRATE = 'Path::new(env!("CARGO_MANIFEST_DIR"))'


@pytest.mark.parametrize(
    ("layout", "text", "read"),
    [
        (PYTHON, 'Path(__file__).resolve().parent.parent.parent / "a" / "data"', "a"),
        (PYTHON, 'Path(__file__).parents[2].joinpath("a", "data")', "a"),
        (PYTHON, "HERE = Path(__file__).parent\nROOT = HERE.parents[2]", "ac"),
        (PYTHON, 'os.path.join(dirname(dirname(dirname(abspath(__file__)))), "a")', "a"),
        (PYTHON, "from .. import x\nPath(__file__).parent.parent / name\nnode.parent.parent.parent", ""),
        (GO, 'filepath.Join("..", "..", "a", "data")', "a"),
        (GO, 'filepath.Join("..", "..", name)', "ac"),
        (GO, 'filepath.Join("..", name, rest...)', ""),
        (RUST, f'{CRATE}.join("..").join("a")', "a"),
        (RUST, f'{CRATE}\n    .parent()\n    .unwrap()\n    .join("a/data")', "a"),
        (RUST, f"let root = {CRATE};\nroot.parent()", "ac"),
        (RUST, 'concat!(env!("CARGO_MANIFEST_DIR"), "/../a")', "a"),
        (RUST, f'let A {{ .. }} = &x[..]; {CRATE}.join("data"); include_str!("../data"); p.parent()', ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_paths_are_followed_in_each_language(sandbox, layout, text, read):
    files, folder, test = layout
    propose(sandbox, files | {f"{folder}/b/{test}": text})
    assert "".join(it for it in "ac" if "b" in started_by(sandbox, f"{folder}/{it}/data")) == read


def test_the_parts_of_a_split_package_are_all_its_inputs(sandbox):
    parts = {"packages/core/src/a/a.js": "", "packages/core/src/b/b.js": ""}
    _, spec = propose(sandbox, THREE | parts, "--split", "packages/core/src")
    assert {"a", "b"} < spec.owners.keys()
    assert [started_by(sandbox, path) for path in parts] == [["api", "core"]] * 2


def test_a_nested_member_is_an_input_of_the_one_around_it(sandbox):
    root = {"package.json": {"workspaces": ["packages/*", "packages/web/inner"]}}
    propose(sandbox, THREE | root | {"packages/web/inner/package.json": {"name": "inner"}})
    assert started_by(sandbox, "packages/web/inner/a.js") == ["inner", "web"]


def test_a_folder_that_history_gives_to_an_owner_stays_an_input_of_all(sandbox):
    commit(sandbox, THREE | {"tests/data.txt": ""})
    for number in range(4):
        commit(sandbox, {"packages/api/index.js": f"// {number}", "tests/data.txt": str(number)})
    sandbox.supervise("plan", "--write")
    assert written(sandbox).owner_of("tests/data.txt") == "api"
    assert started_by(sandbox, "tests/data.txt") == ["api", "core", "web"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (THREE | {"package.json": NPM["package.json"] | {"scripts": TEST}}, "has a script `test`"),
        (THREE | member("core", **BUILT), "cannot build just what one member needs"),
        (THREE | member("core", main="dist/index.js"), "has no script `build`"),
        (THREE | member("web", scripts={"test": "npm test -w core"}), "may run those of other members"),
        (THREE | member("web", "gone", version="workspace:*"), "the edges of web are unknown"),
        (NPM | member("api", "core") | member("core", "api"), "every check would read every package"),
        (
            PNPM | member("core", **BUILT) | member("web") | {"packages/web/index.js": "require('../core')"},
            "which it does not declare",
        ),
        (NPM | {k: v for n in range(MOST_CHECKS + 1) for k, v in member(f"p{n}").items()}, "33 checks"),
        (CARGO | crate("a") | crate("b", "[features]\nfast = []"), "b has features"),
        (
            CARGO
            | crate("a", '[dependencies]\nserde = "1"')
            | crate("b", '[dependencies]\nserde = {version = "1", features = ["derive"]}'),
            "different features of serde",
        ),
        (
            CARGO
            | crate("a", '[dependencies]\nserde = "1"')
            | crate("b", '[dependencies]\ntoml = "1"')
            | {"Cargo.lock": 'package = [{name = "serde"}, {name = "toml", dependencies = ["serde 1.0.0"]}]'},
            "toml may switch on features of serde",
        ),
        (CARGO | crate("a", '[dependencies]\nserde = "1"') | crate("b"), "no Cargo.lock"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_in_doubt_the_check_stays_whole_and_the_reason_is_given(sandbox, files, reason):
    out, spec = propose(sandbox, files)
    assert spec.check and not spec.checks
    assert reason in out


@pytest.mark.parametrize(
    ("files", "options"),
    [
        (THREE, ["--no-imports"]),
        (THREE | {"CODEOWNERS": "/packages/api @a\n/packages/core @b\n/packages/web @c\n"}, ["--codeowners"]),
        (NPM | member("api") | member("core", scripts={}), []),
    ],
    ids=["no-imports", "codeowners", "one-with-tests"],
)
def test_the_check_stays_whole(sandbox, files, options):
    _, spec = propose(sandbox, files, *options)
    assert (spec.check, spec.checks) == (NPM_WHOLE, {})


def test_what_cannot_be_divided_keeps_a_check_beside_the_others(sandbox):
    _, spec = propose(sandbox, THREE | CARGO | crate("a") | crate("b", "[features]\nfast = []"))
    assert spec.check == "cargo test --workspace"
    assert list(spec.checks) == ["api", "core", "web"]


def test_a_root_crate_reads_everything_and_is_read_by_all(sandbox):
    root = {"Cargo.toml": CARGO["Cargo.toml"] + '[package]\nname = "top"\n', "src/lib.rs": ""}
    _, spec = propose(sandbox, root | crate("a", '[dependencies]\ntop = {path = "../.."}') | crate("b"))
    assert spec.checks["top"].run == "cargo test --package=top"
    assert started_by(sandbox, "crates/b/src/lib.rs") == ["b", "top"]
    assert started_by(sandbox, "testdata/shared.txt") == ["a", "b", "top"]


def test_every_go_mod_of_a_workspace_is_an_input_of_all(sandbox):
    propose(sandbox, {"go.work": "use ./a\nuse ./b\n"} | module("a") | module("b"))
    assert started_by(sandbox, "b/a.go") == ["b"]
    assert started_by(sandbox, "b/go.mod") == ["a", "b"]


def test_a_new_package_gets_its_check_with_its_owner(sandbox):
    propose(sandbox, THREE)
    text = sandbox.read("ownership.yaml").replace("test --if-present)", "test --if-present -- --bail)")
    start = text.index("  web:\n    run:")
    edited = text[:start] + text[text.index("\n\n", start) + 1 :]
    commit(sandbox, {"ownership.yaml": edited})
    assert drift(sandbox) == []

    commit(sandbox, member("shop", "core"))
    assert drift(sandbox) == [
        "new owner shop, for packages/shop",
        "new check shop, which runs (cd packages/shop && npm run test --if-present)",
    ]
    sandbox.supervise("plan", "--write")
    lines = iter(sandbox.read("ownership.yaml").splitlines())
    assert all(line in lines for line in edited.splitlines())
    assert started_by(sandbox, "packages/core/index.js") == ["api", "core", "shop"]
    assert drift(sandbox) == []


@pytest.mark.parametrize(
    "keys",
    [
        {"check": NPM_WHOLE},
        {"check": "make", "checks": {"api": {"run": "cd packages/api; lint", "owner": "api"}}},
    ],
    ids=["whole", "other-checks"],
)
def test_a_file_without_such_checks_gets_none(sandbox, keys):
    commit(sandbox, THREE | {"ownership.yaml": {"owners": {"api": {"paths": "packages/api"}}, **keys}})
    before = written(sandbox).spec.checks
    sandbox.supervise("plan", "--write")
    assert "web" in written(sandbox).owners
    assert written(sandbox).spec.checks == before


def test_a_new_module_that_stands_alone_is_added_to_a_file_in_json(sandbox):
    checks = {"b c": {"run": "(cd a && go test ./...)", "owner": "a"}}
    commit(
        sandbox,
        module("a") | module("b c") | {"ownership.yaml": {"owners": {"a": {"paths": "a"}}, "checks": checks}},
    )
    sandbox.supervise("plan", "--write")
    assert [check.run for check in written(sandbox).spec.checks.values()] == [
        "(cd a && go test ./...)",
        "(cd 'b c' && go test ./...)",
    ]


def test_a_new_package_in_doubt_brings_the_whole_command_once(sandbox):
    propose(sandbox, CARGO | crate("a") | crate("b"))
    for name in "cd":
        _, spec = propose(sandbox, crate(name, "[features]\nfast = []"))
    assert list(spec.checks) == ["a", "b", "c"]
    assert (spec.checks["c"].run, spec.checks["c"].owner) == ("cargo test --workspace", ())


def test_a_new_member_of_a_group_that_is_checked_whole_needs_no_check(sandbox):
    propose(sandbox, THREE | CARGO | crate("a") | crate("b", "[features]\nfast = []"))
    commit(sandbox, crate("c"))
    assert drift(sandbox) == ["new owner c, for crates/c"]


def test_a_path_of_a_check_that_matches_no_file_is_named_as_an_owners_is(sandbox):
    checks = {"site": {"run": "make", "paths": ["dcos", "docs", "**/*.md"]}}
    file = {"owners": {"a": {"paths": "a"}}, "checks": checks}
    commit(sandbox, module("a") | {"docs/a.md": "", "ownership.yaml": file})
    line = "dcos, a path of the check site, matches no file"
    assert drift(sandbox) == [line]
    assert line in sandbox.supervise("plan", "--write").err
    assert json.loads(sandbox.read("ownership.yaml")) == file
