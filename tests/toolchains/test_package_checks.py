"""The checks that are proposed for each package, each run alone with the real package manager."""

import subprocess

import pytest

from boundary.ownership_file import parse_ownership
from tests.toolchains.samples import node

#: These start Node for every command, which CI has no time for.
SLOW = ("npm", "pnpm10", "yarn1", "yarn3", "yarn4")


def failing(checkout):
    """The checks that fail, each in a tree without what another one built."""
    spec = parse_ownership(checkout.read("ownership.yaml").encode()).spec
    assert spec.checks and not spec.check
    found = {}
    for name, check in spec.checks.items():
        checkout.sh("rm -rf packages/*/dist")
        options = {"cwd": checkout.repo, "env": checkout.env, "stdin": subprocess.DEVNULL}
        done = subprocess.run(["sh", "-c", check.run], capture_output=True, text=True, timeout=300, **options)
        if done.returncode:
            found[name] = done.stdout + done.stderr
    return found


@pytest.mark.parametrize(
    "manager", ["pnpm", "bun", *(pytest.param(it, marks=pytest.mark.exhaustive) for it in SLOW)]
)
def test_a_member_is_checked_alone(checkout, manager):
    """`app` needs `lib`, which has no tests. Only the member in a folder with an odd name is broken."""
    files = {
        "packages/it's $odd/package.json": {"name": "odd", "version": "1.0.0", "scripts": {"test": "exit 1"}}
    }
    if manager not in ("pnpm10", "pnpm", "yarn4"):  # the others stay whole if they have to build
        uses = {"lib": "workspace:*" if manager in ("yarn3", "bun") else "1.0.0"}
        app = {
            "name": "app",
            "version": "1.0.0",
            "scripts": {"test": "node src/index.js"},
            "dependencies": uses,
        }
        lib = {"name": "lib", "version": "1.0.0", "main": "src/index.js"}
        files |= {"packages/app/package.json": app, "packages/lib/package.json": lib}
    node(checkout, manager, files, install=False)
    checkout.sh(f"{manager.rstrip('0123456789')} install")
    checkout.propose()
    found = failing(checkout)
    assert len(found) == 1 and "odd" in next(iter(found)), found


def test_go_modules_that_nest_or_hold_no_package(checkout):
    modules = ("outer", "outer/inner", "tools")
    checkout.write({f"{path}/go.mod": f"module example.test/{path}\n\ngo 1.22\n" for path in modules})
    checkout.write(
        {
            "go.work": "go 1.22\n\n" + "".join(f"use ./{path}\n" for path in modules),
            "outer/outer.go": "package outer\n",
            "outer/inner/inner.go": "package inner\n\nvar broken int = nil\n",
            "tools/tools.go": "//go:build tools\n\npackage tools\n",
        }
    )
    checkout.propose()
    assert list(found := failing(checkout)) == ["inner"], found


def test_a_root_crate_that_is_no_default_member(checkout):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    checkout.write(
        {
            "Cargo.toml": package.format("top")
            + '[workspace]\nmembers = ["a b", "c"]\ndefault-members = ["a b"]\n',
            "src/lib.rs": "broken\n",
            "a b/Cargo.toml": package.format("ab"),
            "a b/src/lib.rs": "",
            "c/Cargo.toml": package.format("c"),
            "c/src/lib.rs": "",
        }
    )
    checkout.propose()
    assert list(found := failing(checkout)) == ["top"], found
