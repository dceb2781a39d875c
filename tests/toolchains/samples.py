"""For each package manager, an installed project in which `app` uses `lib` and the registry's `tiny`.

`lib` has no test of its own, so only `app` can notice that it broke.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.toolchains.install import VARIANTS


class Sample(NamedTuple):
    #: Scripts for the owner of `lib`: a harmless change, and one that breaks `app`.
    edit: str
    break_app: str
    #: For the owner of `app`: adds `extra` with the manager's own command, and uses it in a test.
    add: str
    lock: str
    #: Fails unless the lock file agrees with the manifests.
    verify: str
    #: Where the manager keeps the project's environment, if not in the checkout.
    elsewhere: tuple[Path, ...] = ()


def node(checkout, manager, files=(), folder=".", install=True):
    """Only the members have scripts. They export build output, and `app` sorts before what it needs."""
    program = manager.rstrip("0123456789")
    if manager in VARIANTS:
        checkout.use(manager)
    root = {"name": "root", "private": True, "workspaces": ["packages/*"]}
    if program != "pnpm":
        root["packageManager"] = f"{program}@{checkout.sh(f'{program} --version')}"
    if manager == "yarn1":
        del root["packageManager"]
    build = "mkdir -p dist && cp src/index.js dist/ && node dist/index.js"
    lib = {"name": "lib", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": build}}
    uses = {"lib": "1.0.0" if manager in ("npm", "yarn1") else "workspace:*", "tiny": "1.0.0"}
    app = lib | {"name": "app", "scripts": {"build": build, "test": "node test.js"}, "dependencies": uses}
    project = {
        ".gitignore": "node_modules\ndist\n.yarn\n.pnp.*\n.turbo\n",
        "package.json": root,
        **({"pnpm-workspace.yaml": "packages: [packages/*]\n"} if program == "pnpm" else {}),
        "packages/lib/package.json": lib,
        "packages/lib/src/index.js": "exports.parse = () => 1\n",
        "packages/app/package.json": app,
        "packages/app/src/index.js": 'const lib = require("lib")\nexports.run = () => lib.parse()\n',
        "packages/app/test.js": 'require("./dist").run()\nrequire("tiny")\n',
        **dict(files),
    }
    checkout.write({f"{folder}/{name}": content for name, content in project.items()})
    if install:
        each = f"for d in lib app; do (cd packages/$d && {program} run build); done"
        checkout.sh(f"cd {folder}; {program} install; {each}")
    source = f"{folder}/packages/lib/src/index.js"
    locks = {"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock"}
    frozen = "--immutable" if manager in ("yarn3", "yarn4") else "--frozen-lockfile"
    return Sample(
        edit=f"echo '// edited' >> {source}",
        break_app=f"sed -i s/parse/read/ {source}",
        add=f"cd {folder}/packages/app; {program} add extra; echo 'require(\"extra\")' >> test.js",
        lock=locks[program],
        verify=f"cd {folder}; " + ("npm ci" if manager == "npm" else f"{program} install {frozen}"),
    )


def pyproject(name, *dependencies, rest=""):
    head = f'[project]\nname = "{name}"\nversion = "1.0.0"\nrequires-python = ">=3.11"\n'
    return f"{head}dependencies = {list(dependencies)}\n{rest}\n"


def poetry_source(checkout):
    return f'[[tool.poetry.source]]\nname = "ours"\nurl = "{checkout.url}/simple"\n'


_PYTHON_TEST = "import lib\nimport tiny\n\n\ndef test_app():\n    assert lib.parse() == tiny.VALUE\n"
_PYTHON_FILES = {
    ".gitignore": "__pycache__\n",
    "packages/lib/src/lib/__init__.py": "def parse():\n    return 1\n",
}
_PYTHON_EDITS = {
    "edit": "echo '# edited' >> packages/lib/src/lib/__init__.py",
    "break_app": "sed -i s/parse/read/ packages/lib/src/lib/__init__.py",
}


def uv(checkout):
    backend = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"'
    workspace = '[tool.uv]\nworkspace.members = ["packages/*"]\nsources.lib.workspace = true\n'
    checkout.write(
        {
            **_PYTHON_FILES,
            "pyproject.toml": workspace + '[dependency-groups]\ndev = ["pytest"]\n',
            "packages/lib/pyproject.toml": pyproject("lib", rest=backend),
            "packages/app/pyproject.toml": pyproject("app", "lib", "tiny"),
            "packages/app/test_app.py": _PYTHON_TEST,
        }
    )
    checkout.sh("uv sync --all-packages; uv run python -m pytest")
    add = "cd packages/app; uv add extra; echo 'import extra' >> test_app.py"
    return Sample(**_PYTHON_EDITS, add=add, lock="uv.lock", verify="uv lock --check")


def poetry(checkout):
    """Poetry has no workspaces: a root project installs the packages, by path, outside the checkout."""
    backend = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"'
    root = """
        [tool.poetry]
        package-mode = false
        dependencies.python = ">=3.11"
        dependencies.lib = {path = "packages/lib", develop = true}
        dependencies.app = {path = "packages/app", develop = true}
        group.dev.dependencies.pytest = "*"
        """
    checkout.write(
        {
            **_PYTHON_FILES,
            "pyproject.toml": root + poetry_source(checkout),
            "packages/lib/pyproject.toml": pyproject("lib", rest=backend),
            "packages/app/pyproject.toml": pyproject("app", "lib", "tiny", rest=backend),
            "packages/app/src/app/__init__.py": "",
            "packages/app/test_app.py": _PYTHON_TEST,
        }
    )
    checkout.sh("poetry install; poetry run python -m pytest")
    add = """
        sed -i "s/'tiny'/'tiny', 'extra'/" packages/app/pyproject.toml; poetry lock; poetry install
        echo 'import extra' >> packages/app/test_app.py
        """
    environments = Path(checkout.sh("poetry env info --path")).parent
    assert not environments.is_relative_to(checkout.repo)
    verify = "poetry check --lock"
    return Sample(**_PYTHON_EDITS, add=add, lock="poetry.lock", verify=verify, elsewhere=(environments,))


def cargo(checkout):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    uses = '[dependencies]\nlib = {path = "../lib"}\ntiny = "1"\n'
    checkout.write(
        {
            ".gitignore": "target\n",
            "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n',
            "crates/lib/Cargo.toml": package.format("lib"),
            "crates/lib/src/lib.rs": "pub fn parse() -> u8 { 1 }\n",
            "crates/app/Cargo.toml": package.format("app") + uses,
            "crates/app/src/lib.rs": "#[test]\nfn parses() { assert_eq!(lib::parse(), tiny::VALUE) }\n",
        }
    )
    checkout.sh("cargo test --workspace")
    return Sample(
        edit="echo '// edited' >> crates/lib/src/lib.rs",
        break_app="sed -i s/1/2/ crates/lib/src/lib.rs",
        add="cd crates/app; cargo add extra; echo 'pub use extra::VALUE;' >> src/lib.rs",
        lock="Cargo.lock",
        verify="cargo fetch --locked",
    )


_GO_TEST = """\
package app

import ("testing"; "example.test/lib"; "example.test/tiny")

func TestParse(t *testing.T) { if lib.Parse() != tiny.Value { t.Fail() } }
"""


def go(checkout):
    checkout.write(
        {
            ".gitignore": "*.test\n",
            "go.work": "go 1.22\n\nuse ./app\nuse ./lib\n",
            "app/go.mod": "module example.test/app\n\ngo 1.22\n\nreplace example.test/lib => ../lib\n",
            "app/app_test.go": _GO_TEST,
            "lib/go.mod": "module example.test/lib\n\ngo 1.22\n",
            "lib/lib.go": "package lib\n\nfunc Parse() int { return 1 }\n",
        }
    )
    checkout.sh("cd app; go mod tidy; go test -c")
    return Sample(
        edit="echo '// edited' >> lib/lib.go",
        break_app="sed -i s/1/2/ lib/lib.go",
        add="""cd app; echo 'package app; import _ "example.test/extra"' > extra.go; go mod tidy""",
        lock="go.sum",
        verify="cd app; go mod tidy -diff",
    )


SAMPLES = {
    **{name: partial(node, manager=name) for name in ("npm", "pnpm10", "pnpm", "yarn1", "yarn4", "bun")},
    "uv": uv,
    "poetry": poetry,
    "cargo": cargo,
    "go": go,
}


def do_the_main_job(checkout, isolation, sample):
    """With the proposed file unedited: an edit and a new dependency land, and a break does not."""
    checkout.propose()
    before = checkout.installed(*sample.elsewhere)
    tasks = {"edit": ("lib", sample.edit), "add": ("app", sample.add), "break": ("lib", sample.break_app)}
    outcome = checkout.run(isolation, **tasks)
    assert outcome.states == {"edit": "landed", "add": "landed", "break": "check_failed"}, outcome.text
    assert outcome["break"]["reason"].startswith("the check"), outcome.text
    assert checkout.git("grep", "-l", "edited", "HEAD")
    assert checkout.git("grep", "-w", "extra", "HEAD", "--", f"*{sample.lock}")
    assert before
    assert checkout.installed(*sample.elsewhere) == before
    checkout.sh(sample.verify)
    assert checkout.git("status", "--porcelain") == ""
