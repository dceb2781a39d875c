"""The one object reader, the one question about ignore rules, and the one way to remove files."""

import contextlib
import os

import pytest

from supervisor.git.command import Git, GitError
from supervisor.git.ignore_rules import check_ignore
from supervisor.git.reader import ObjectReader
from supervisor.git.removal import remove_files


@pytest.fixture
def git(sandbox):
    return Git(sandbox.repo, environment=sandbox.env)


def test_the_reader_stays_in_step_after_any_answer(sandbox, git):
    sandbox.sh("ln -s 'a file' link; ln -s nowhere dangling; ln -s /etc outside")
    commit = sandbox.commit({"a file": "text", "empty": "", "dir/x": "x"})
    with contextlib.closing(ObjectReader(git, follow_links=True)) as reader:
        for absent in ("no such", "a b 3", "dangling", "outside", os.fsdecode(b"\xff")):
            assert reader.find(f"{commit}:{absent}") is None
            assert (reader.read(f"{commit}:link"), reader.read(f"{commit}:empty")) == (b"text", b"")
        assert reader.read(reader.get(commit, "dir/x").id) == b"x"
        assert reader.get(commit, "a file/x") is None
        with pytest.raises(GitError, match="cannot read"):
            reader.get("1" * 40, "dir")


def test_names_are_asked_about_as_they_are(sandbox, git):
    sandbox.commit({"tracked.log": ""})
    sandbox.write({".gitignore": "*.log\n"})
    ignored = {":x.log", "app/[id].log", os.fsdecode(b"\xff\n.log")}
    asked = [*ignored, ":(glob)*", "tracked.log"]
    assert check_ignore(git, asked) == ignored
    assert check_ignore(git, asked, even_if_tracked=True) == ignored | {"tracked.log"}


def test_removal_takes_empty_folders_and_follows_no_link(sandbox):
    sandbox.write({"a/b/c/x": "", "full/x": "", "full/y": "", "kept/in/x": "", "dir/x": ""})
    sandbox.sh('mkdir -p "$OUT/empty" named; touch "$OUT/x"; ln -s "$OUT" link')
    paths = ["a/b/c/x", "full/x", "kept/in/x", "dir", "absent/x", "full/y/x", "link/x", "link/empty/x"]
    remove_files(sandbox.repo, paths, folders=["named"], keep=lambda folder: folder == "kept")
    left = {str(path.relative_to(sandbox.repo)) for path in sandbox.repo.glob("[!.]*/*")}
    assert sorted(os.listdir(sandbox.repo)) == [".git", "dir", "full", "kept", "link"]
    assert left - {"link/x", "link/empty"} == {"dir/x", "full/y"}
    assert sorted(os.listdir(sandbox.outside)) == ["empty", "x"]
