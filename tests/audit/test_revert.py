import os

import pytest

from supervisor.errors import SuperviseError
from supervisor.journal.lock import locked

WORK = {
    "partly staged": "echo 1 > core/a; git add core; echo 2 > core/a; git mv api/a api/c; chmod +x api/b",
    "odd names": "mkdir -p n/e; echo 1 > 'n/e/a\n\"b'; echo 2 > :x; ln -s nowhere core/l; rm core/a",
    "file to directory": "rm core/a; mkdir core/a; echo 1 > core/a/x",
    "directory to link": 'mv core "$OUT"; ln -s "$OUT/core" core',
    "only on disk": "git rm -q --cached core/a; echo 1 >> core/a",
    "only in the index": "echo 1 > core/n; git add core; rm core/n",
    "no longer ignored": "rm .gitignore",
    "filter": "git config filter.f.clean 'head -1'; echo 'n filter=f' > .git/info/attributes; seq 3 > n",
}
REFUSED = {
    "repository of its own": "git init -q core/sub; echo 1 > core/sub/x",
    "would destroy core/a/x.log": "rm core/a; mkdir core/a; echo 1 > core/a/x.log",
    "in progress": "echo 1 > core/a; git rev-parse HEAD > .git/MERGE_HEAD",
    "cannot hold the name": "echo 1 > core/git~1",
    "did not finish": "echo 1 > core/a; touch .git/index.lock",
}


def state(box):
    paths = (path for path in box.repo.rglob("*") if ".git" not in path.parts)
    files = {
        path: os.readlink(path) if path.is_symlink() else (path.read_bytes(), path.stat().st_mode & 0o100)
        for path in paths
        if path.is_symlink() or path.is_file()
    }
    return files, box.git("ls-files", "--stage")


def saved(box):
    return box.git("for-each-ref", "--format=%(refname)", "refs/supervise/reverted")


@pytest.mark.parametrize("case", WORK)
def test_everything_is_reverted_and_can_be_brought_back(box, strays, case):
    box.write({"core/kept.log": "ignored"} if case != "directory to link" else {})
    box.write({"tasks.yaml": "draft"})
    clean = state(box)
    box.sh(WORK[case])
    dirty, outside = state(box), list(box.outside.rglob("*"))
    assert strays(owners=["api"], revert=True)
    assert state(box) == clean
    assert list(box.outside.rglob("*")) == outside
    box.git("stash", "apply", "--index", saved(box))
    assert state(box) == dirty


@pytest.mark.parametrize("reason", REFUSED)
def test_nothing_goes_when_something_would_be_lost(box, strays, reason):
    box.sh("echo 1 > api/a;" + REFUSED[reason])
    before = state(box)
    with pytest.raises(SuperviseError, match=reason):
        strays(owners=["api"], revert=True)
    assert state(box) == before


def test_work_in_scope_stays_and_other_modes_refuse(box, strays):
    box.write({"api/a": "mine"})
    assert strays(revert=True) == []
    box.write({"core/a": "stray"})
    for request in ({"staged": True}, {"base": "HEAD"}):
        with pytest.raises(SuperviseError, match="working tree only"):
            strays(revert=True, **request)
    with locked(box.repo / ".git/supervise", "run 1"), pytest.raises(SuperviseError, match="is at work"):
        strays(revert=True)
    assert (box.read("api/a"), box.read("core/a"), saved(box)) == ("mine", "stray", "")


def test_the_output_says_how_to_get_the_work_back(box):
    box.write({"api/a": "mine", "core/n": "stray"})
    out = box.supervise("audit", "--owner", "api", "--revert", expect=1).out
    assert box.git("status", "--porcelain") == ""
    box.sh(out.partition("To get the work back: ")[2])
    assert (box.read("api/a"), box.read("core/n")) == ("mine", "stray")
    assert box.supervise("audit", "--revert", "--json", expect=1).json["saved"] in saved(box).split()
