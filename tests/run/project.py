"""A small repository in which `a` owns pkg/a and `b` owns pkg/b, and short ways to run tasks in it."""

import fcntl
import functools
import json
import shutil
import subprocess

import psutil
import pytest

from tests.harness import IS_PORTABLE, PORTABLE, wait_until

OWNERS = {name: {"paths": [f"pkg/{name}"]} for name in "abc"}
FILES = {
    ".gitignore": ".env\n.cache/\nnode_modules/\n",
    "README.md": "readme\n",
    "pkg/a/a.txt": "a\n",
    "pkg/b/b.txt": "b\n",
    "pkg/c/c.txt": "c\n",
}
EDIT_A = "echo edit >> pkg/a/a.txt"
EDIT_B = "echo edit >> pkg/b/b.txt"
EDIT_C = "echo edit >> pkg/c/c.txt"
#: Shell: names the packages that are edited in this tree, as "ab".
EDITED = "$(grep -l edit pkg/*/*.txt | cut -d/ -f2 | tr -d '\\n')"


def signal(name):
    """Shell: raises a flag outside the repository."""
    return f'touch "$OUT/{name}"'


def await_signal(name):
    """Shell: waits for that flag."""
    return f'for i in $(seq 1200); do [ -e "$OUT/{name}" ] && break; sleep 0.05; done; test -e "$OUT/{name}"'


def task(name, *steps, **keys):
    """A task of the owner that its name starts with, unless `keys` give a scope."""
    scope = {} if keys.keys() & {"owner", "paths", "exclusive"} else {"owner": name[0]}
    return {"id": name, **scope, **({"run": "\n".join(["set -e", *steps])} if steps else {}), **keys}


@functools.cache
def _namespaces_work():
    probe = ["unshare", "--user", "--map-root-user", "--mount", "true"]
    return bool(shutil.which("unshare")) and subprocess.run(probe, capture_output=True).returncode == 0


class Project:
    def __init__(self, sandbox, isolation):
        self.box, self.isolation = sandbox, isolation
        self.file = sandbox.outside / "tasks.yaml"
        sandbox.write(FILES)
        self.base = self.configure()

    def __getattr__(self, name):
        return getattr(self.box, name)

    def require_overlay(self):
        if IS_PORTABLE:
            pytest.skip(f"there is no overlay, since {PORTABLE} is set")
        if not _namespaces_work():
            pytest.skip("overlay needs Linux with user namespaces")

    def configure(self, files=None, **keys):
        """Commits `files` and an ownership.yaml with `keys`."""
        self.write({"ownership.yaml": json.dumps({"owners": OWNERS, **keys})})
        self.base = self.commit(files)
        return self.base

    def set_tasks(self, *tasks, **keys):
        self.file.write_text(json.dumps({"jobs": 4, "tasks": tasks, **keys}))

    def launch(self, *tasks, flags=(), **keys):
        if tasks:
            self.set_tasks(*tasks, **keys)
        return self.start("run", self.file, "--json", "--isolation", self.isolation, *flags)

    def outcome(self, process, expect=0):
        return Outcome(self.finish(process, expect))

    def run(self, *tasks, expect=0, flags=(), **keys):
        return self.outcome(self.launch(*tasks, flags=flags, **keys), expect)

    def run_together(self, *tasks, expect=0):
        """Has all the results come to the landing queue at one moment: no child ends before the last."""
        for each in tasks:
            each["run"] += '\necho >> "$OUT/ready"; flock -s "$OUT/gate" true'
        with open(self.outside / "gate", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            (ready := self.outside / "ready").write_text("")
            process = self.launch(*tasks, jobs=len(tasks))
            wait_until(lambda: len(ready.read_text()) == len(tasks))
        return self.outcome(process, expect)

    def wait_for(self, name):
        wait_until((self.outside / name).exists)

    def raise_flag(self, name):
        (self.outside / name).touch()

    def noted(self, name):
        """What a child wrote to $OUT/name."""
        return (self.outside / name).read_text()

    def survivors(self):
        """Live processes that came from this sandbox, known by their HOME."""
        processes = psutil.process_iter(["environ", "cmdline"])
        return [
            p.info["cmdline"] for p in processes if (p.info["environ"] or {}).get("HOME") == self.env["HOME"]
        ]

    def changed(self, head="HEAD", since=None):
        return sorted(
            self.git("diff", "--name-only", "--no-renames", "-z", since or self.base, head).split("\0")[:-1]
        )

    def at(self, revision, path):
        return self.git("show", f"{revision}:{path}")

    def landed_tasks(self, head="HEAD"):
        shape = "--format=%(trailers:key=Supervise-Task,valueonly)"
        return self.git("log", "--reverse", shape, f"{self.base}..{head}").split()


class Outcome:
    """A run's result. `outcome["id"]` is that task's JSON."""

    def __init__(self, result):
        self.status, self.text = result.status, result.text
        self.json = result.json if result.out else None

    def __getitem__(self, name):
        return next(task for task in self.json["tasks"] if task["id"] == name)

    @property
    def states(self):
        return {task["id"]: task["state"] for task in self.json["tasks"]}

    def strays(self, name):
        return [violation["path"] for violation in self[name]["violations"]]
