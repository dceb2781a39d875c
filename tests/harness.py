"""Real repositories and the real command, in a sealed environment."""

import atexit
import contextlib
import functools
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

from supervisor.agents.registry import PRESETS
from supervisor.journal.lock import holder
from supervisor.processes.system import PORTABLE, is_portable

PROJECT = Path(__file__).resolve().parent.parent
FIXTURES = PROJECT / "fixtures"
SUPERVISE = Path(sys.executable).parent / "supervise"
NOBODY_LISTENS = "http://127.0.0.1:9"
#: Whether this is `make test-portable`. Read once, since some tests replace the environment.
IS_PORTABLE = is_portable()


def _folder_until_exit(prefix):
    folder = Path(tempfile.mkdtemp(prefix=prefix))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def _without_agents(folder):
    """A folder of PATH, or links to all else in it if it has an agent program, which `doctor` would run."""
    programs = {preset.PROGRAM for preset in PRESETS.values()}
    if not any(os.path.exists(os.path.join(folder, program)) for program in programs):
        return folder
    links = _folder_until_exit("path-")
    links.chmod(0o755)
    for name in set(os.listdir(folder)) - programs:
        (links / name).symlink_to(Path(folder, name).absolute())
    return str(links)


def sealed_environment(home):
    """Nothing of the developer's settings, keys, proxies or agent programs gets through."""
    home.mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    return {
        "PATH": os.pathsep.join([str(SUPERVISE.parent), *map(_without_agents, os.get_exec_path())]),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "ANTHROPIC_API_KEY": "dummy",
        "OPENAI_API_KEY": "dummy",
        "GEMINI_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": NOBODY_LISTENS,
        "OPENAI_BASE_URL": NOBODY_LISTENS,
        "GOOGLE_GEMINI_BASE_URL": NOBODY_LISTENS,
        **({PORTABLE: "1"} if IS_PORTABLE else {}),
    }


@functools.cache
def _empty_repository():
    """A new repository, made with none of the developer's settings, for each sandbox to copy."""
    folder = _folder_until_exit("repository-")
    # pytest-git reads its own process's variables, so it gets a process. Swapping ours for it would
    # fail any program that another thread starts meanwhile, with "Bad address".
    script = "import pytest_git; made = pytest_git.GitRepo(); made.workspace.rename('repo')"
    environment = sealed_environment(folder / "home") | {"WORKSPACE": str(folder)}
    subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, check=True)
    (folder / "repo").chmod(0o755)  # as a user's checkout is, and a temporary folder is not
    return folder / "repo"


def in_turns(rows, columns, turn=0):
    """Every pair, as parameters. CI takes half, like the dark squares of a chessboard."""
    return [
        pytest.param(row, column, marks=[pytest.mark.exhaustive] if (down + across) % 2 != turn else [])
        for down, row in enumerate(rows)
        for across, column in enumerate(columns)
    ]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class Result:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err
        self.text = out + err

    @property
    def json(self):
        return json.loads(self.out)


class Sandbox:
    """`repo` is the checkout. `outside` is a folder beside it, which children know as $OUT."""

    def __init__(self, folder):
        self.folder = folder
        self.outside = folder / "outside"
        self.outside.mkdir()
        self.env = sealed_environment(folder / "home") | {"OUT": str(self.outside)}
        self.prefix = []  # words to put before the command, such as `unshare`
        self._started = []
        self.repo = shutil.copytree(_empty_repository(), folder / "repo")

    def git(self, *args, cwd=None, check=True):
        done = subprocess.run(["git", *args], cwd=cwd or self.repo, env=self.env, capture_output=True)
        assert not check or done.returncode == 0, done.stderr.decode()
        return os.fsdecode(done.stdout).rstrip("\n")

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.repo, env=self.env, check=True)

    def write(self, files):
        """Writes {path: text or bytes} into the checkout. Text is dedented."""
        for name, content in files.items():
            path = self.repo / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def read(self, name):
        return (self.repo / name).read_text()

    def commit(self, files=None, message="change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def start(self, *args, cwd=None):
        if IS_PORTABLE and ("--isolation", "overlay") in itertools.pairwise(args):
            pytest.skip(f"there is no overlay, since {PORTABLE} is set")
        process = subprocess.Popen(
            [*self.prefix, SUPERVISE, *map(str, args)],
            cwd=cwd or self.repo,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def finish(self, process, expect=0):
        """Waits for the command. `expect` is its exit code, or None for any."""
        out, err = process.communicate(timeout=150)
        result = Result(process.returncode, out.decode(), err.decode())
        assert "Traceback" not in result.err, result.text
        assert expect in (None, result.status), f"exit {result.status}\n{result.text}"
        return result

    def supervise(self, *args, expect=0, cwd=None):
        return self.finish(self.start(*args, cwd=cwd), expect)

    def supervisor(self):
        """The id of the process that holds the repository's lock, if one does."""
        found = re.search(r"process (\d+)", holder(self.repo / ".git/supervise") or "")
        return found and int(found[1])

    def close(self):
        for process in self._started:
            if process.poll() is None:
                process.kill()
                process.communicate()
        with contextlib.suppress(OSError):  # a run in the background, which the test has started
            if (background := self.supervisor()) and background != os.getpid():
                os.kill(background, signal.SIGKILL)
