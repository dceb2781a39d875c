"""Installs and builds that lie outside the checkout: a workspace uses them, and never changes them."""

from pathlib import Path

import pytest

from tests.harness import in_turns
from tests.toolchains.checkout import PLAIN_COPY, WORKSPACES
from tests.toolchains.samples import cargo, do_the_main_job, poetry, pyproject, uv

BREAK = "sed -i s/parse/read/ packages/lib/src/lib/__init__.py"
DEBUG_TINY = "import tiny; open(tiny.__file__, 'a').write('raise SystemExit(1)')"


@pytest.mark.parametrize(("activated", "isolation"), in_turns([False, True], WORKSPACES))
def test_poetrys_environment_is_lent_without_setup(checkout, activated, isolation):
    if activated:
        environment = checkout.outside / "env"
        checkout.sh(f"python -m venv --without-pip {environment}")
        checkout.env |= {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{checkout.env['PATH']}"}
    else:
        checkout.sh(f"poetry config virtualenvs.path {checkout.outside}/environments")
    poetry(checkout)
    environment, run = Path(checkout.sh("poetry env info --path")), "" if activated else "poetry run "
    checkout.configure(check=f"{run}pytest")
    before = checkout.installed(environment)
    meddle = f'poetry install; {run}python -c "{DEBUG_TINY}"; touch done'
    outcome = checkout.run(isolation, meddle=("all", meddle), breaks=("all", BREAK))
    assert outcome.states == {"meddle": "landed", "breaks": "check_failed"}, outcome.text
    assert checkout.installed(environment) == before


def test_poetry_needs_no_environment_to_start_from(checkout):
    sample = poetry(checkout)
    checkout.sh("poetry env remove --all")
    do_the_main_job(checkout, PLAIN_COPY, sample)


@pytest.mark.parametrize("tool", ["pipenv", "hatch"])
def test_pipenv_and_hatch_leave_the_users_environment_alone(checkout, tool, isolation):
    source = f'[[source]]\nname = "ours"\nurl = "{checkout.url}/simple"\nverify_ssl = false\n'
    pipfile = source + '[packages]\ntiny = "*"\n'
    hatch = '[tool.hatch.envs.default]\nskip-install = true\ninstaller = "uv"\ndependencies = ["tiny"]\n'
    checkout.write(
        {"Pipfile": pipfile} if tool == "pipenv" else {"pyproject.toml": pyproject("a", rest=hatch)}
    )
    checkout.sh("pipenv install" if tool == "pipenv" else "hatch run true")
    environment = Path(checkout.sh("pipenv --venv" if tool == "pipenv" else "hatch env find"))
    checkout.configure(check=f"{tool} run python -c 'import tiny'")
    before = checkout.installed(environment.parent)
    assert any(path.endswith("/tiny.py") for path in before)
    checkout.lands(isolation, "all", f'{tool} run python -c "{DEBUG_TINY}"; touch done')
    assert checkout.installed(environment.parent) == before


def test_uv_with_its_environment_elsewhere(checkout, isolation):
    checkout.env["UV_PROJECT_ENVIRONMENT"] = str(checkout.outside / "env")
    do_the_main_job(checkout, isolation, uv(checkout)._replace(elsewhere=(checkout.outside / "env",)))


def test_cargo_with_one_target_folder_for_all_projects(checkout, isolation):
    target = checkout.outside / "target"
    checkout.sh(f"""echo 'build.target-dir = "{target}"' >> ~/.cargo/config.toml""")
    do_the_main_job(checkout, isolation, cargo(checkout)._replace(elsewhere=(target,)))
