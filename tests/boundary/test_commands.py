"""What is proposed. tests/toolchains runs such commands with the real managers."""

import pytest

from boundary.commands import propose_commands
from tests.boundary.trees import graph_of, proposal_of, tree_of

SCRIPTS = {"scripts": {"build": "x", "test": "x"}}
NODE = {
    "package.json": {"workspaces": ["*"]},
    "app/package.json": {"name": "app", "dependencies": {"lib": "*"}, **SCRIPTS},
    "lib/package.json": {"name": "lib", "version": "1.0.0", "main": "dist/index.js", **SCRIPTS},
}
IN_ORDER = 'for d in lib app; do (cd "$d" && {}) || exit 1; done'


def proposed(files):
    discard = [pattern.text for pattern in proposal_of(files).spec.discard]
    return propose_commands(tree_of(files), graph_of(files), discard)


@pytest.mark.parametrize(
    ("entry", "builds"),
    [
        ({"main": "dist/index.js"}, True),
        ({"exports": {".": {"import": ["./src/index.js", "./dist/index.mjs"]}}}, True),
        ({"exports": {"./*": "./dist/*.js"}}, True),
        ({"bin": {"tool": "dist/tool.js"}}, True),
        ({"main": "src/index"}, False),
        ({"exports": {"./*": "./src/*.js", "./hidden": None}}, False),
        ({"main": 3}, False),
    ],
)
def test_the_check_builds_first_only_if_an_entry_point_is_missing(entry, builds):
    files = {"package.json": {"name": "a", **SCRIPTS, **entry}, "src/index.js": ""}
    assert proposed(files)[0].check == "npm run build && " * builds + "npm run test"


@pytest.mark.parametrize(
    ("files", "build"),
    [
        ({}, IN_ORDER.format("npm run build")),
        ({"package.json": {"workspaces": ["*"], "scripts": {"build": "x"}}}, "npm run build"),
        ({"yarn.lock": ""}, IN_ORDER.format("yarn run build")),
        ({"yarn.lock": "\n__metadata:\n  version: 6\n"}, IN_ORDER.format("yarn run build")),
        (
            {
                "yarn.lock": "\n__metadata:\n  version: 6\n",
                ".yarnrc.yml": "plugins: [plugin-workspace-tools]",
            },
            "yarn workspaces foreach --all --topological-dev run build",
        ),
    ],
)
def test_members_are_built_after_what_they_use(files, build):
    assert proposed(NODE | files)[0].check.startswith(f"{build} && ")


def test_programs_are_found_inside_loops():
    assert proposed(NODE | {"yarn.lock": ""})[1] == ["npm", "yarn"]


@pytest.mark.parametrize("cache", [{".yarn/cache/a.zip": ""}, {}])
def test_what_zero_installs_commit_is_regenerated_with_the_lock_file(cache):
    files = NODE | {"yarn.lock": "", ".yarnrc.yml": "", ".pnp.cjs": ""} | cache
    assert [p.text for p in proposal_of(files).spec.discard] == [".pnp.cjs", ".yarn/cache", "yarn.lock"]
    assert proposed(files)[0].regenerate == "yarn install --no-immutable --mode=skip-build"


@pytest.mark.parametrize(
    ("tool", "declared", "options"),
    [
        ("uv", 'optional-dependencies = {all = ["pytest"], test = ["pytest-cov>1"]}', " --extra test"),
        ("uv", 'dependencies = ["pytest"]\noptional-dependencies.test = ["pytest"]', ""),
        ("uv", '[dependency-groups]\n"q a" = ["pytest"]', " --group 'q a'"),
        ("uv", '[dependency-groups]\ntest = ["pytest"]\ndev = [{include-group = "test"}]', ""),
        ("uv", '[dependency-groups]\ntest = ["pytest"]\n[tool.uv]\ndefault-groups = ["test"]', ""),
        ("uv", '[dependency-groups]\ndev = ["pytest"]\n[tool.uv]\ndefault-groups = []', " --group dev"),
        ("poetry", '[tool.poetry.group.qa]\noptional = true\ndependencies.pytest = "*"', " --with qa"),
        ("poetry", '[tool.poetry.group.qa]\ndependencies.pytest = "*"', ""),
        ("poetry", '[tool.poetry.extras]\nqa = ["pytest"]', " --extras qa"),
        ("pdm", 'optional-dependencies.test = ["pytest"]', ""),
    ],
)
def test_setup_asks_for_pytest_where_the_install_would_leave_it_out(tool, declared, options):
    files = {"pyproject.toml": f'[project]\nname = "a"\n{declared}', f"{tool}.lock": "", "test_a.py": ""}
    install = "uv sync --all-packages" if tool == "uv" else f"{tool} install"
    assert proposed(files)[0].setup == install + options
