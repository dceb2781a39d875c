"""A reader who types what a page says, and compares what comes out."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.harness import PROJECT
from tests.manual.pages import File, steps

#: What differs from run to run, or from machine to machine.
VARYING = (
    (r"\b\d{8}-\d{6}-[0-9a-f]{4}\b", "RUN"),
    (r"\b[0-9a-f]{7,40}\b", "HASH"),
    (r"\b(\d+m)?[\d.]+m?s\b", "TIME"),
    (r"[ \t]+", " "),
)
INSTALL = "uv tool install ."
#: `.ci/run` has these very lines. Running `make test` from a test would never end.
LEFT_TO_CI = ("make demo", "make test")


def _plain(text):
    for pattern, stand_in in VARYING:
        text = re.sub(pattern, stand_in, text)
    return [line.strip() for line in text.splitlines() if line.strip()]


def is_shown(shown, printed):
    """A line `...` stands for any number of lines."""
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in _plain(shown))
    return bool(re.fullmatch(pattern, "".join(line + "\n" for line in _plain(printed))))


class Reader:
    """Starts in `folder`. The `claude` on its PATH is a script, and all else is real."""

    def __init__(self, sandbox, folder):
        self.sandbox, self.folder = sandbox, folder
        (programs := sandbox.folder / "bin").mkdir()
        shutil.copy(Path(__file__).with_name("claude"), programs)
        sandbox.env["PATH"] = f"{programs}:{sandbox.env['PATH']}"

    def follow(self, text):
        for step in steps(text):
            if isinstance(step, File):
                (self.folder / step.path).write_text(step.text)
            elif (bare := step.line.partition("#")[0].strip()) in LEFT_TO_CI:
                assert bare in (PROJECT / ".ci/run").read_text().splitlines()
            else:
                self.check(step, *self.type(step.line))

    def check(self, command, status, printed):
        said = f"$ {command.line}\n{printed}(exit {status})"
        assert status == ("✗" in (command.shown or "")), said  # only a shown failure may, and must, exit 1
        assert command.shown is None or is_shown(command.shown, printed), f"{said}\nshown:\n{command.shown}"

    def type(self, line):
        """Each line has a shell of its own, so only the current folder carries over."""
        where = self.sandbox.outside / "pwd"
        done = subprocess.run(
            ["sh", "-ec", f"trap 'pwd >\"$OUT/pwd\"' EXIT\n{line}"],
            cwd=self.folder,
            env=self.sandbox.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        self.folder = Path(where.read_text().rstrip("\n"))
        if (self.folder / ".git").exists():
            self.sandbox.repo = self.folder  # where the sandbox looks for a run to end
        return done.returncode, done.stdout
