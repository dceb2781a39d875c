"""Workspaces opened in this process, on a sandbox's repository."""

import os

import pytest

from supervisor.git.repository import Repository
from supervisor.processes.protocol import Command, shell
from supervisor.workspaces.choose import open_workspaces, overlay_obstacle
from supervisor.workspaces.protocol import Request

FILES = {
    ".gitignore": "node_modules/\n.env\n*.log\n.venv/\n",
    "a/one.txt": "one\n",
    "a/sub/two.txt": "two\n",
    "b/three.txt": "three\n",
}
IGNORED = {"node_modules/dep/index.js": "dep\n", "a/.env": "SECRET=1\n"}


class Rig:
    def __init__(self, sandbox, kind, monkeypatch):
        for name in list(os.environ):
            monkeypatch.delenv(name)
        for name, value in sandbox.env.items():
            monkeypatch.setenv(name, value)
        self.box, self.kind, self.root = sandbox, kind, sandbox.repo
        self.log = sandbox.outside / "log"
        self.spaces = None
        self.base = sandbox.commit(FILES)
        sandbox.write(IGNORED)

    @property
    def repo(self):
        return Repository.find(self.root)

    def open(self, setup=None):
        """Starts a new run at HEAD."""
        self.close()
        if self.kind == "overlay" and (obstacle := overlay_obstacle(self.repo)):
            pytest.skip(obstacle)
        self.base = self.box.git("rev-parse", "HEAD", cwd=self.root)
        self.spaces, _ = open_workspaces(self.repo, self.kind, setup)
        return self.spaces.prepare(self.base)

    def close(self):
        spaces, self.spaces = self.spaces, None
        return spaces.close() if spaces else []

    def lease(self, commit=None, **options):
        if not self.spaces:
            self.open()
        return self.spaces.lease(Request(commit or self.base, self.log, **options))

    def sh(self, workspace, script):
        self.log.write_text("")
        ended = workspace.start(Command(shell(f"set -e\n{script}"), self.log)).wait()
        assert ended.status == 0, self.log.read_text()
        return self.log.read_text()

    def task(self, script, commit=None, **options):
        """Returns the collected changes, and leaves the output in `self.output`."""
        workspace = self.lease(commit, **options)
        self.output = self.sh(workspace, script)
        changes = workspace.collect()
        workspace.release()
        return changes

    def see(self, script, commit=None, **options):
        self.task(script, commit, **options)
        return self.output

    def commit_aside(self, script):
        """A commit on top of the base, made without touching the checkout."""
        side = self.box.outside / "side"
        self.box.sh(
            f"git worktree add -q --detach {side} {self.base}; cd {side}\n{script}\n"
            "git add -A; git commit -qm side; git rev-parse HEAD > ../id"
        )
        self.box.git("worktree", "remove", "--force", str(side))
        return (self.box.outside / "id").read_text().strip()

    def content(self, changes, path):
        (entry,) = (entry for entry in changes.entries if entry.path == path)
        return self.repo.git.run("cat-file", "blob", entry.new.id)


def kinds(changes):
    return dict(entry.change for entry in changes.entries)
