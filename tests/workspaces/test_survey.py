"""Finding what changed in a tree that is large enough for several processes to share."""

import os
import shutil

from supervisor.workspaces.survey import Survey


def test_every_change_to_a_large_tree_is_found(tmp_path):
    root = tmp_path / "tree"
    files = [f"p{package}/d{folder}/file" for package in range(40) for folder in range(30)]
    for path in files:
        (root / path).parent.mkdir(parents=True)
        (root / path).write_text("old")
    survey = Survey(root, tmp_path / "survey")
    survey.record()
    assert survey.touched() == []

    edited = files[:60]
    for path in edited:
        before = (root / path).stat()
        (root / path).write_text("new")
        os.utime(root / path, ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(root / "p10")
    (root / "p11").rename(tmp_path / "moved")
    (root / "p11").symlink_to(tmp_path / "moved")
    (root / "p12/d3/added/below").mkdir(parents=True)
    (root / "p13/d4/file").unlink()
    assert survey.touched() == sorted([*edited, "p10", "p11", "p12/d3/added", "p13/d4/file"])
