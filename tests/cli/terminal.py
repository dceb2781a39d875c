"""A program on a real terminal."""

import contextlib
import os
import pty
import select
import subprocess
import termios

from tests.harness import wait_until


class Terminal:
    def __init__(self, argv, sandbox, **variables):
        self.screen = ""
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        env = sandbox.env | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "40"} | variables
        self._process = subprocess.Popen(
            argv, cwd=sandbox.repo, env=env, preexec_fn=lambda: os.login_tty(theirs)
        )
        os.close(theirs)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def shows(self, text):
        with contextlib.suppress(OSError):  # the program has ended
            while select.select([self._ours], [], [], 0)[0] and (data := os.read(self._ours, 65536)):
                self.screen += data.decode(errors="replace")
        return text in self.screen

    def wait_for(self, text):
        try:
            wait_until(lambda: self.shows(text))
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {self.screen!r}") from None

    def close(self):
        os.close(self._ours)  # hangs up
        self._process.wait(timeout=60)
