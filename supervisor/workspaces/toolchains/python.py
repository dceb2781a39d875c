"""Giving a workspace Python environments of its own, where the user's lie outside the checkout.

Poetry, Pipenv and Hatch find theirs by the project's path. An overlay has the checkout's path, so they would
install into the user's. A copy has another, so they would start empty and outlive the task.
"""

import base64
import hashlib
import os
import shlex
import sys
from pathlib import Path

from supervisor.workspaces.toolchains.projects import Projects, read_text, read_toml, user_folder

_IN_PROJECT = ".venv"
_ACTIVATED = ".venv-activated"


class PythonEnvironments:
    def __init__(self, projects: Projects) -> None:
        self._projects = projects
        manifests = projects.holding("pyproject.toml")
        configured = (f for f in manifests if "[tool.poetry" in read_text(f / "pyproject.toml"))
        self._poetry = sorted({*projects.holding("poetry.lock"), *configured})
        self._pipenv = projects.holding("Pipfile")
        self._hatch = bool(manifests or projects.holding("hatch.toml"))
        # These three install into an activated environment, if there is one.
        takes_activated = self._poetry or self._pipenv or projects.holding("pdm.lock")
        named = os.environ.get("VIRTUAL_ENV", "")
        self._activated = Path(named) if takes_activated and self._lendable(Path(named)) else None

    def variables(self, root: Path, scratch: Path) -> dict[str, str]:
        # uv would hard-link from its cache, as it did for the checkout.
        found = {"UV_LINK_MODE": "copy"}
        if self._projects.is_outside(self._projects.root / os.environ.get("UV_PROJECT_ENVIRONMENT", "")):
            found["UV_PROJECT_ENVIRONMENT"] = _IN_PROJECT  # `uv run` fills it
        if self._poetry:
            found["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
        if self._pipenv:
            found["PIPENV_VENV_IN_PROJECT"] = "1"
        if self._hatch:
            found["HATCH_DATA_DIR"] = str(scratch / "hatch")  # `hatch run` fills it
        if self._activated:
            theirs, ours = self._activated / "bin", root / _ACTIVATED / "bin"
            path = (str(ours) if Path(part) == theirs else part for part in os.get_exec_path())
            found |= {"VIRTUAL_ENV": str(ours.parent), "PATH": os.pathsep.join(path)}
        return found

    def lending_steps(self) -> list[str]:
        """Shell commands, for a workspace's root, that copy the user's environments into it."""
        root = self._projects.root
        found = {folder / _IN_PROJECT: _poetry_environment(folder) for folder in self._poetry}
        found |= {folder / _IN_PROJECT: _pipenv_environment(folder) for folder in self._pipenv}
        found[root / _ACTIVATED] = self._activated
        program = [sys.executable, "-E", "-P", "-m", "supervisor.workspaces.toolchains.lend", str(root)]
        # With the time of the last install in the command, `setup` runs again after the next one.
        return [
            shlex.join([*program, str(source), str(target.relative_to(root))])
            + f" || exit # {_changed(source)}"
            for target, source in found.items()
            if source and self._lendable(source) and not os.path.lexists(target)
        ]

    def _lendable(self, path: Path) -> bool:
        return path.is_absolute() and os.path.isfile(path / "pyvenv.cfg") and self._projects.is_outside(path)


def _changed(environment: Path) -> int:
    return max((site.stat().st_mtime_ns for site in environment.glob("lib/*/site-packages")), default=0)


def _path_key(path: Path) -> str:
    """How both Poetry and Pipenv spell a path in an environment's name."""
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()[:6]).decode()


def _pipenv_environment(project: Path) -> Path | None:
    default = user_folder("XDG_DATA_HOME", "~/.local/share") / "virtualenvs"
    return min(
        user_folder("WORKON_HOME", str(default)).glob(f"*-{_path_key(project / 'Pipfile')}*"), default=None
    )


def _poetry_environment(project: Path) -> Path | None:
    folder, key = _poetry_folder(project), _path_key(project)
    # There is one for each version of Python. `poetry env use` records its choice.
    chosen = (use for name, use in read_toml(folder / "envs.toml").items() if name.endswith(key))
    version = next((use.get("minor", "*") for use in chosen if isinstance(use, dict)), "*")
    return max(folder.glob(f"*-{key}-py{version}"), key=_changed, default=None)


def _poetry_folder(project: Path) -> Path:
    settings = user_folder("XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support") / "pypoetry"
    settings = user_folder("POETRY_CONFIG_DIR", str(settings))
    cache = str(user_folder("XDG_CACHE_HOME", "~/.cache", "~/Library/Caches") / "pypoetry")
    folder = "{cache-dir}/virtualenvs"
    for config in map(read_toml, (settings / "config.toml", project / "poetry.toml")):
        cache = str(config.get("cache-dir", cache))
        if isinstance(table := config.get("virtualenvs"), dict):
            folder = str(table.get("path", folder))
    folder = os.environ.get("POETRY_VIRTUALENVS_PATH") or folder
    cache = os.environ.get("POETRY_CACHE_DIR") or cache
    return project / os.path.expanduser(folder.replace("{cache-dir}", cache))
