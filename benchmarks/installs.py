"""Copies of `supervise` to compare. Each is the path of its command."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.harness import PROJECT


def _git(*args: object) -> str:
    return subprocess.check_output(["git", *map(str, args)], cwd=PROJECT, text=True)


def _install(source: Path, environment: Path) -> Path:
    """With the versions of its dependencies that the source pins."""
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    pip = [environment / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--constraint", source / "requirements-dev.txt", source], check=True)
    return environment / "bin/supervise"


def install_commit(commit: str, folder: Path) -> Path:
    folder.mkdir()
    _git("archive", "--output", folder / "source.tar", "--end-of-options", commit)
    shutil.unpack_archive(folder / "source.tar", folder / "source")
    return _install(folder / "source", folder / "venv")


def install_checkout(folder: Path) -> Path:
    """With its uncommitted changes. The editable install starts differently, which would skew a ratio."""
    for name in _git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (PROJECT / name).is_file():
            (copy := folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, copy)
    return _install(folder / "source", folder / "venv")
