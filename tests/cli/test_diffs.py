"""A patch is read and printed in pieces, wherever those happen to end."""

import io
import itertools
import os
import random
import re
import tracemalloc

import psutil
import pytest

from supervisor.cli.render.diffs import say_diff
from supervisor.git.command import Git, GitError
from supervisor.git.entries import patch, patch_head

LARGE = 2_000_000


@pytest.fixture
def diff_of(sandbox):
    """The arguments of `patch` for a commit that adds a file with this content."""

    def make(content):
        old = sandbox.commit()
        return Git(sandbox.repo, environment=sandbox.env), old, sandbox.commit({"file": content})

    return make


def test_pieces_join_to_what_git_prints(sandbox, diff_of):
    git, old, new = diff_of("€".encode() * 100_000 + b"\xff\n")  # chunks end inside a character
    whole = sandbox.git("diff", "--patch", "--stat=100", old, new)
    assert "".join(patch(git, old, new)) == whole + "\n"
    assert "".join(patch(git, old, new, 50_000)) == whole[:50_000]
    for most in (10, whole.index("\n"), len(whole) - 1, len(whole), len(whole) + 1):
        assert patch_head(git, old, new, most) == whole[: most + 1]


def test_git_ends_with_a_reader_that_stops_early(diff_of):
    arguments = diff_of(b"line\n" * 100_000)
    before = set(psutil.Process().children())
    pieces = patch(*arguments)
    next(pieces)
    (git,) = set(psutil.Process().children()) - before
    pieces.close()
    assert not git.is_running()


def test_a_git_error_is_not_an_empty_diff(diff_of):
    git, old, _ = diff_of(b"text")
    with pytest.raises(GitError, match=r"git diff-tree failed: .*1111"):
        list(patch(git, old, "1" * 40))


@pytest.mark.parametrize("content", [b"x" * LARGE, (b"x" * 99 + b"\n") * (LARGE // 100)], ids=["one", "many"])
def test_no_line_and_no_patch_is_held_whole(diff_of, tmp_path, monkeypatch, content):
    arguments = diff_of(content)
    with open(tmp_path / "printed", "w") as printed:
        monkeypatch.setattr("sys.stdout", printed)
        tracemalloc.start()
        say_diff(patch(*arguments))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < LARGE / 2 < LARGE < os.path.getsize(tmp_path / "printed")


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


def test_colours_and_escapes_do_not_depend_on_where_pieces_end(monkeypatch):
    text = "diff --git a b\n@@ -1 +1 @@\n-old + diff \n\n+new \x1b[2J-\n same -+@@ diff \n+\n-no break"
    expected = (
        "\x1b[1mdiff --git a b\x1b[0m\n\x1b[36m@@ -1 +1 @@\x1b[0m\n\x1b[31m-old + diff \x1b[0m\n\n"
        "\x1b[32m+new \\x1b[2J-\x1b[0m\n same -+@@ diff \n\x1b[32m+\x1b[0m\n\x1b[31m-no break\x1b[0m\n"
    )
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    for seed in range(100):
        cuts = [0, *sorted(random.Random(seed).sample(range(len(text)), seed % 50)), len(text)]
        monkeypatch.setattr("sys.stdout", terminal := Terminal(io.BytesIO()))
        say_diff(text[start:end] for start, end in itertools.pairwise(cuts))
        shown = terminal.buffer.getvalue().decode()
        # A style may be ended and begun again within a line.
        while (joined := re.sub(r"(\x1b\[\d+m)([^\x1b\n]*)\x1b\[0m\1", r"\1\2", shown)) != shown:
            shown = joined
        assert shown == expected
