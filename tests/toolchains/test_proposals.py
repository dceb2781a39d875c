"""Set-ups for which the proposed commands must differ from the usual ones."""

import pytest

from tests.toolchains.samples import do_the_main_job, node, poetry_source, pyproject

ZERO_INSTALLS = {".yarnrc.yml": "enableGlobalCache: false\n", ".gitignore": "dist\n.yarn/*\n!.yarn/cache\n"}
EXTRA = '[project.optional-dependencies]\ntest = ["pytest"]\n'
GROUP = '[dependency-groups]\ntest = ["pytest"]\n'
NO_PACKAGE = "[tool.poetry]\npackage-mode = false\n"


def test_yarn_zero_installs(checkout, isolation):
    do_the_main_job(checkout, isolation, node(checkout, "yarn4", ZERO_INSTALLS))
    checkout.sh(
        'git clone -q . "$OUT/clone"; cd "$OUT/clone/packages/app"; yarn node -e \'require("extra")\''
    )


def test_yarn_3_without_its_workspace_plugin(checkout):
    do_the_main_job(checkout, "overlay", node(checkout, "yarn3"))


@pytest.mark.parametrize(
    ("install", "declared"),
    [
        ("uv sync --extra test", EXTRA),
        ("uv sync --group test", GROUP),
        ("poetry install --extras test", EXTRA + NO_PACKAGE),
        ("poetry install --with test", f"{GROUP}{NO_PACKAGE}group.test.optional = true\n"),
        ("pdm install --group test", f"{EXTRA}[tool.pdm]\ndistribution = false\n"),
    ],
    ids=["uv-extra", "uv-group", "poetry-extra", "poetry-group", "pdm-extra"],
)
def test_pytest_outside_the_default_install(checkout, install, declared):
    source = poetry_source(checkout) if install.startswith("poetry") else ""
    files = {"pyproject.toml": pyproject("a", rest=declared + source), "test_a.py": "def test(): pass\n"}
    checkout.write({".gitignore": ".venv\n.pdm-python\n__pycache__\n", **files})
    checkout.env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
    checkout.sh(f"{install}; rm -r .venv")  # so that only the proposed `setup` can bring pytest
    checkout.propose()
    checkout.lands("copy", "a", "echo >> test_a.py")
    assert "pytest" in checkout.read("ownership.yaml")


def test_a_go_modules_sums_are_regenerated_from_its_first_dependency_on(checkout):
    checkout.commit({"go.mod": "module example.test/app\n\ngo 1.22\n", "app.go": "package app\n"})
    checkout.propose()
    use = """echo 'package app; import _ "example.test/{0}"' > {0}.go; go get example.test/{0}"""
    checkout.lands("overlay", None, use.format("tiny") + "; go mod tidy")
    checkout.sh("go mod tidy -diff")
    # An untidy go.mod stays as its author left it.
    checkout.lands("copy", None, "rm tiny.go; go get example.test/extra")
    assert "tiny" in checkout.read("go.mod")
    checkout.sh("go mod verify; go vet ./...")
    assert checkout.git("status", "--porcelain") == ""


@pytest.mark.parametrize("manager", ["pnpm", "yarn4"])
def test_setup_takes_a_lock_file_that_lags_on_a_ci_machine_too(checkout, manager):
    sample = node(checkout, manager)
    checkout.sh("""sed -i 's/"lib"/"extra": "1.0.0",\\n    &/' packages/app/package.json""")
    checkout.propose()
    checkout.env["CI"] = "true"
    checkout.lands("overlay", "lib", sample.edit)


def test_setup_replaces_node_modules_without_a_terminal_to_ask_at(checkout):
    sample = node(checkout, "pnpm10")
    checkout.sh("rm -r node_modules; pnpm install --shamefully-hoist")
    checkout.propose()
    checkout.lands("copy", "lib", sample.edit)


def test_a_dependency_added_by_hand_lands_though_yarn_would_sort_it(checkout):
    node(checkout, "yarn4")
    checkout.propose()
    checkout.lands("overlay", "app", "sed -i s/tiny/extra/ packages/app/package.json packages/app/test.js")
    assert '"extra@npm:1.0.0"' in checkout.read("yarn.lock")
