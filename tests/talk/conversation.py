"""Short ways to talk to a run in the small repository of `Project`."""

import os
import signal

from supervisor.journal.store import Journal
from tests.harness import wait_until
from tests.run.project import Outcome, Project


def told(text):
    """Shell: whether the prompt has this text."""
    return f"grep -q '{text}' \"$SUPERVISE_PROMPT_FILE\""


def keep_prompt():
    return 'cp "$SUPERVISE_PROMPT_FILE" "$OUT/$SUPERVISE_TASK.$SUPERVISE_ATTEMPT"'


class Conversation(Project):
    def add(self, name, *steps, flags=(), expect=0):
        """Adds a shell task, and returns the id of its run."""
        script = "\n".join(["set -e", *steps])
        result = self.supervise("add", "--json", "--id", name, "--run", script, *flags, expect=expect)
        return result.json["run"] if result.out else result.err

    def wait(self, *names, expect=0):
        return Outcome(self.supervise("wait", "--json", "--timeout", "100s", *names, expect=expect))

    def status(self):
        return Outcome(self.supervise("status", "--json"))

    def refused(self, *args):
        """The error, which has a hint."""
        error = self.supervise(*args, expect=2).err
        assert "error: " in error and "hint: " in error, error
        return error

    def record(self, name):
        journal = Journal(self.repo / ".git/supervise")
        try:
            return journal.find_task(name)[1]
        finally:
            journal.close()

    def until(self, name, state):
        wait_until(lambda: self.record(name).state == state)

    def program(self, name, *steps):
        """Puts a script on PATH."""
        (folder := self.folder / "bin").mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(["#!/bin/sh", "set -e", *steps, ""]))
        (folder / name).chmod(0o755)
        others = self.env["PATH"].split(":")
        self.env["PATH"] = ":".join(dict.fromkeys([str(folder), *others]))

    def kill_the_run(self, number=signal.SIGKILL):
        os.kill(self.supervisor(), number)
        wait_until(lambda: not self.supervisor())
