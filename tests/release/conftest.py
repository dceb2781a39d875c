import fcntl
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.harness import PROJECT, Sandbox


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The project as it is on disk, as a git repository, a wheel and an sdist. Workers share one build."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "release"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            folder.mkdir()
            build(Sandbox(folder))
    log = (folder / "build.log").read_text()
    assert "Successfully built" in log, log
    (wheel,), (sdist,) = folder.glob("outside/*.whl"), folder.glob("outside/*.tar.gz")
    return SimpleNamespace(source=folder / "repo", wheel=wheel, sdist=sdist, log=log)


def build(box):
    listing = ("-c", f"safe.directory={PROJECT}", "ls-files")  # the sealed HOME trusts no other owner
    names = box.git(*listing, "-z", "--cached", "--others", "--exclude-standard", cwd=PROJECT)
    for name in names.split("\0"):
        if (PROJECT / name).is_file():
            (box.repo / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, box.repo / name)
    box.commit()
    with (box.folder / "build.log").open("w") as log:  # the wheel is built from the sdist
        argv = [sys.executable, "-I", "-m", "build", "--outdir", box.outside, box.repo]
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # if set, setuptools warns of it
        subprocess.run(argv, stdout=log, stderr=log, env=env)
