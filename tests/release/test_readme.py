"""The README and getting started, as written, from a clone and with no `supervise` installed."""

import os
import shutil
import subprocess
import sys

from tests.harness import FIXTURES, SUPERVISE
from tests.manual.pages import GUIDE, README
from tests.manual.reader import INSTALL, Reader


class Newcomer(Reader):
    def type(self, line):
        if not line.startswith(INSTALL):
            return super().type(line)
        # Not sealed: it needs the developer's registry, certificates and cache. It installs into the sandbox.
        local = self.sandbox.folder / "home/.local"
        env = os.environ | {
            "PATH": f"{SUPERVISE.parent}:{os.environ['PATH']}",
            "UV_TOOL_DIR": str(local / "tools"),
            "UV_TOOL_BIN_DIR": str(local / "bin"),
            "UV_PYTHON": sys.executable,
            "UV_SYSTEM_CERTS": "1",
        }
        done = subprocess.run(["sh", "-ec", line], cwd=self.folder, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr


def test_the_readme_and_getting_started_work_as_written(sandbox, release):
    clone, installed = sandbox.outside / "clone", sandbox.folder / "home/.local/bin"
    shutil.copytree(release.source, clone)
    sandbox.env["PATH"] = sandbox.env["PATH"].replace(str(SUPERVISE.parent), str(installed))
    shutil.copytree(FIXTURES / "demo/shop", own := sandbox.repo, dirs_exist_ok=True)
    sandbox.commit()
    in_the_clone, in_your_own = README.read_text().split("in your own repository")

    reader = Newcomer(sandbox, clone)
    reader.follow(in_the_clone)
    assert shutil.which("supervise", path=sandbox.env["PATH"]) == str(installed / "supervise")
    reader.folder = own
    reader.follow(in_your_own)
    sandbox.sh("supervise wait; grep -q 'def taxed' libs/pricing/pricing/__init__.py")

    reader.folder = clone
    reader.follow(GUIDE[0].read_text())
    assert sandbox.git("rev-list", "--count", "main") == "3"
