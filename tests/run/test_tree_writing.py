"""Trees are laid out by us, and must be what git would have made."""

import contextlib
import os
import subprocess

import pytest

from supervisor.git.objects import Objects
from supervisor.git.repository import Repository


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_tree_gets_the_id_that_git_gives_it(sandbox, tmp_path, monkeypatch, object_format):
    def git(*args):
        return subprocess.check_output(["git", *args], cwd=root, env=sandbox.env, text=True).strip()

    (root := tmp_path / "trees").mkdir()
    git("init", "-q", f"--object-format={object_format}")
    (root / "a").mkdir()
    for name in ("a/x", "a.b", "a0", "a-", "B", "é", 'q"\n', "sub.x"):
        (root / name).write_text(name)
    os.symlink("a", root / "link")
    (root / "B").chmod(0o755)
    git("add", ".")
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * len(git('write-tree'))},sub")
    git("commit", "-qm", "base")
    tree = git("write-tree")
    monkeypatch.chdir(root)
    with contextlib.closing(Objects(Repository.find().git)) as objects:
        listing = dict(reversed(objects.listing(tree).items()))
        assert objects.write_tree(listing) == tree
        del listing["a0"]
        assert "a0" not in git("ls-tree", "--name-only", objects.write_tree(listing)).split()
    git("fsck", "--strict")
