"""Finds a given version of Python, or installs it in .tools."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from tests.harness import PROJECT


def python(version):
    name, ours = f"python{version}", PROJECT / ".tools" / f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    ours.parent.mkdir(exist_ok=True)
    with ours.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another worker may be installing it
        for found in (
            shutil.which(name),
            *pyenv.glob(f"versions/{version}.*/bin/{name}"),
            ours / "bin" / name,
        ):
            if found and (real := _usable(found)):
                return real
        if conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
            argv = [conda, "create", "-qy", "-p", ours, "--override-channels", "-c", "conda-forge"]
            subprocess.run([*argv, f"python={version}"], check=True)
            return ours / "bin" / name
    raise AssertionError(f"Python {version} is needed: put {name} or micromamba on PATH, or use pyenv")


def _usable(program):
    """A pyenv shim may be there and not run, and Debian's Python may lack venv."""
    if not os.path.exists(program):
        return None
    done = subprocess.run(
        [program, "-c", "import ensurepip, sys; print(sys.executable)"], capture_output=True
    )
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else None
