"""git fails, or the disk fills: that is an error, and nothing is deleted."""

import shutil
import subprocess

import pytest

from tests.run.project import EDIT_A, EDIT_B, await_signal, signal, task


class SmallDisk:
    """A folder moved to a tmpfs that only `supervise` and `sh` see."""

    def __init__(self, project, folder):
        project.require_overlay()
        folder.mkdir(exist_ok=True)
        script = 'cd "$1"; mount -t tmpfs -o size=4m small "$1"; cp -a . "$1"; echo ready; exec cat'
        self.holder = subprocess.Popen(
            ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec", script, "sh", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"ready\n"
        self.project = project
        enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount", "--preserve-credentials"]
        project.box.prefix = [*enter, "env", "-C", project.repo]

    def sh(self, script):
        argv = [*self.project.prefix, "sh", "-ec", script]
        return subprocess.run(argv, env=self.project.env, stdout=subprocess.PIPE, check=True).stdout.decode()


@pytest.fixture
def small_disk():
    disks = []
    yield lambda *args: disks.append(SmallDisk(*args)) or disks[-1]
    for disk in disks:
        disk.holder.communicate()


def break_git(project, pattern):
    """While $OUT/broken exists, git fails if its arguments match."""
    wrapper = project.outside / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f"""#!/bin/sh
        if [ -e "$OUT/broken" ]; then case "$*" in {pattern}) echo "fatal: broken" >&2; exit 128;; esac; fi
        exec {shutil.which("git")} "$@"
        """
    )
    wrapper.chmod(0o755)
    project.env["PATH"] = f"{wrapper.parent}:{project.env['PATH']}"


def test_when_git_fails_the_workspace_is_kept_until_it_is_saved(project):
    # One fails at once. The other has saved the stash by then, which must not pass for all of the work.
    break_git(project, "*' status '*" if project.isolation == "overlay" else "*update-ref*/tasks/a/1\\ *")
    steps = ("echo stashed > pkg/a/a.txt", "git stash -q", EDIT_A, signal("broken"))
    outcome = project.run(task("a", *steps), expect=1)
    assert outcome.states == {"a": "failed"} and "fatal: broken" in outcome["a"]["reason"]
    assert "is kept" in project.supervise("clean").text

    (project.outside / "broken").unlink()
    project.supervise("land", "a")
    assert project.read("pkg/a/a.txt") == "a\nedit\n"


@pytest.mark.slow
def test_the_repositorys_disk_fills_while_a_child_works(project, small_disk):
    disk = small_disk(project, project.repo)
    process = project.launch(task("a", EDIT_A, signal("started"), await_signal("full")))
    project.wait_for("started")
    disk.sh("cat /dev/zero > .git/ballast 2> /dev/null || true")
    project.raise_flag("full")
    result = project.finish(process, expect=None)
    assert result.status in (1, 2) and "unchanged" not in result.text
    assert "disk is full" in result.text or "No space left" in result.text

    disk.sh("rm .git/ballast")
    project.supervise("land", "a")
    assert disk.sh("git fsck --no-dangling; git status --porcelain; cat pkg/a/a.txt") == "a\nedit\n"


@pytest.mark.slow
def test_the_disk_fills_while_the_checkout_is_updated(any_project, small_disk):
    project = any_project
    disk = small_disk(project, project.repo)
    disk.sh("echo mine >> README.md; git add README.md")
    steps = (EDIT_A, "mkdir pkg/a/new", "yes | head -c 5000000 > pkg/a/new/large")  # small as an object
    outcome = project.run(task("a", *steps), expect=1)
    assert "pkg/a/new/large" in outcome.json["obstacle"]
    assert disk.sh("git status --porcelain; ls pkg/a; cat pkg/a/a.txt") == "M  README.md\na.txt\na\n"
    assert disk.sh(f"git show {outcome['a']['branch']}:pkg/a/a.txt") == "a\nedit\n"


def test_a_branch_that_cannot_move_leaves_the_checkout_as_it_was(any_project):
    project = any_project
    project.configure({"pkg/a/old": "old\n"})
    project.git("sparse-checkout", "set", "pkg/a")
    project.write({".git/refs/heads/main.lock": ""})
    outcome = project.run(task("a", EDIT_A, "mv pkg/a/old pkg/a/new"), task("b", EDIT_B), expect=1)
    assert "main.lock" in outcome.json["obstacle"]
    assert project.git("status", "--porcelain") == "" and project.changed() == []


@pytest.mark.slow
def test_the_workspaces_disk_fills(project, small_disk):
    disk = small_disk(project, project.folder / "home/.cache")
    # Without its mailbox, the child's end frees too little room to save its work.
    fill = 'rm -r "$SUPERVISE_MAILBOX"; mkdir .cache; cat /dev/zero > .cache/ballast || true'
    result = project.finish(project.launch(task("a", EDIT_A, fill)), expect=None)
    if "overlay workspaces cannot work here" in result.err:
        pytest.skip("an overlay on tmpfs needs Linux 6.6")
    assert result.status == 1 and "No space left" in result.text, result.text

    disk.sh('find "$HOME/.cache" -name ballast -delete')
    project.supervise("land", "a")
    assert project.read("pkg/a/a.txt") == "a\nedit\n"
