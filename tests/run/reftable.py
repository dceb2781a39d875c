"""A repository that keeps its refs in a reftable, where few of them are files."""

import fcntl
import os
import shutil

from tests.toolchains.install import GIT_VERSION, TOOLS, conda_install


def use_reftable(sandbox):
    """Makes the sandbox's empty repository anew, with a git that is recent enough."""
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "git.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another worker may be installing it
        git = conda_install("git", GIT_VERSION) / "git"
    programs = sandbox.folder / "recent-git"
    programs.mkdir()
    (programs / "git").symlink_to(git)
    sandbox.env["PATH"] = os.pathsep.join([str(programs), sandbox.env["PATH"]])
    shutil.rmtree(sandbox.repo / ".git")
    sandbox.git("init", "-q", "--ref-format=reftable")
