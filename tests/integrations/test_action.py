import json
import re
import shutil
import subprocess
import sys

import yaml

from tests.agents.install import TOOLS
from tests.harness import PROJECT

ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())
INSTALL, AUDIT = STEPS = ACTION["runs"]["steps"]
ACTIONLINT_VERSION = "1.7.12"


def linters():
    """actionlint and shellcheck, from conda-forge or else from PATH."""
    if not shutil.which("micromamba"):
        found = shutil.which("actionlint"), shutil.which("shellcheck")
        assert all(found), "install micromamba, or put actionlint and shellcheck on PATH"
        return found
    prefix = TOOLS / f"actionlint-{ACTIONLINT_VERSION}"
    if not (prefix / ".ready").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        packages = [f"actionlint={ACTIONLINT_VERSION}", "shellcheck"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages], check=True
        )
        (prefix / ".ready").touch()
    return prefix / "bin/actionlint", prefix / "bin/shellcheck"


def test_actionlint_accepts_the_action_and_its_steps(sandbox):
    actionlint, shellcheck = linters()
    shutil.copy(PROJECT / "action.yml", sandbox.repo)

    def complaints(*steps):
        inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
        job = {"runs-on": "ubuntu-latest", "steps": list(steps)}
        workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"audit": job}}
        sandbox.write({".github/workflows/audit.yml": yaml.safe_dump(workflow)})
        argv = [actionlint, "-shellcheck", shellcheck]
        done = subprocess.run(argv, cwd=sandbox.repo, env=sandbox.env, capture_output=True, text=True)
        return done.stdout + done.stderr if done.returncode else None

    # actionlint reads an action's metadata but not its steps, so those go into the workflow as well.
    assert complaints({"uses": "./", "with": {"owners": "api"}}, *STEPS) is None
    said = complaints({"uses": "./", "with": {"onwers": "api"}}, {"run": "ls $HOME"})
    assert "onwers" in said and "SC2086" in said
    assert not any("${{" in step["run"] for step in STEPS)


def test_the_steps_audit_a_pull_request(box, release, installing):
    box.git("update-ref", "refs/remotes/origin/main", "HEAD")
    box.commit({"api/a": "1", "core/a": "2", "package.json": "3", "venv.py": "raise SystemExit(9)"})
    runner = {"RUNNER_TEMP": str(box.outside), "GITHUB_ACTION_PATH": str(release), "GITHUB_BASE_REF": "main"}

    def run(step, env=box.env, **given):
        inputs = {
            name: given.get(name.replace("-", "_"), it["default"]) for name, it in ACTION["inputs"].items()
        }
        filled = {
            name: inputs[re.fullmatch(r"\${{ inputs\.(\S+) }}", text)[1]]
            for name, text in step["env"].items()
        }
        argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(argv, cwd=box.repo, env=env | runner | filled, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    status, said = run(INSTALL, installing, python=sys.executable)
    assert status == 0, said
    status, said = run(AUDIT, owners="api", sarif_file="a report.sarif")
    assert status == 1
    assert re.findall("^::error file=(.*?),", said, re.M) == ["core/a", "package.json", "venv.py"]
    assert len(json.loads(box.read("a report.sarif"))["runs"][0]["results"]) == 3
    assert run(AUDIT, owners="api\n\n", paths="core/*\n", allow_reserved="true")[0] == 0
    assert run(AUDIT, allow_reserved="yes")[0] == 2
    for name in ("base", "head", "owners", "paths"):
        status, said = run(AUDIT, **{name: '"; $(touch ran)'})
        assert status == 2 and "$(touch ran)" in said
    assert not (box.repo / "ran").exists()
    runner["GITHUB_BASE_REF"] = ""
    assert "set the input 'base'" in run(AUDIT)[1]
