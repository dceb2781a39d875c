"""The latest changes of a branch, read from what this clone holds. Nothing is fetched."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice

from boundary.history import PastChange, Versions, is_work
from boundary.hunks import Hunk
from supervisor.git.command import Git, GitError
from supervisor.git.entries import RAW_DIFF

_RECENT_CHANGES = 200
# The search for those is bounded by size and not by time, so that every command finds the same ones.
_MOST_COMMITS = 1000
_MOST_LOG_BYTES = 16 << 20
_PLAIN_MODES = frozenset({"000000", "100644", "100755"})
_PATCH_HEADER = re.compile(rb"\n(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)")


def recent_changes(git: Git, commit: str = "HEAD") -> list[PastChange]:
    """The latest changes along first parents that are like tasks, newest first.

    They end where git can read no further, as in a shallow or partial clone.
    """
    shape = ("--format=%x00%H %P%x00%an%x00%s", "--encoding=UTF-8", "--no-show-signature", "--no-mailmap")
    walk = (f"-{_MOST_COMMITS}", "--first-parent", "--diff-merges=first-parent", commit, "--")
    with closing(git.offline().using("log.showRoot=false").stream("log", *RAW_DIFF, *shape, *walk)) as log:
        return list(islice(_work_in(_fields(log)), _RECENT_CHANGES))


def changed_lines(
    git: Git, changes: Sequence[PastChange], paths: Sequence[str], seconds: float
) -> dict[Versions, list[Hunk]]:
    """The lines that these changes replaced in these files. Binary, huge and absent files are left out.

    Raises TimeoutError if git takes more than `seconds`.
    """
    if not paths:
        return {}
    request = "".join(f"{change.commit} {change.parent}\n" for change in changes).encode()
    flags = ("--stdin", "-r", "-p", "-U0", "--patience", "--full-index", "--no-renames")
    git = git.offline().using("core.bigFileThreshold=2m", GIT_DIFF_OPTS="")
    patch = git.attempt("diff-tree", *flags, "--", *paths, stdin=request, timeout=seconds).stdout
    found: dict[Versions, list[Hunk]] = {}
    current: list[Hunk] = []
    for old, new, old_line, removed, new_line, added in _PATCH_HEADER.findall(patch):
        if old:
            current = found[_versions(old.decode(), new.decode())] = []
        else:
            current.append(Hunk(*_span(old_line, removed), *_span(new_line, added)))
    return {versions: hunks for versions, hunks in found.items() if hunks}


def _span(line: bytes, length: bytes) -> tuple[int, int]:
    """One side of a hunk's header, counted from 0. An empty side is given by the line before it."""
    count = int(length or 1)
    start = int(line) - bool(count)
    return start, start + count


def _versions(old: str, new: str) -> Versions:
    return Versions(old if old.strip("0") else None, new if new.strip("0") else None)


def _fields(chunks: Iterator[bytes]) -> Iterator[str]:
    """The fields of a log, then an empty one if the log was read to its end."""
    rest, size = b"", 0
    with suppress(GitError):  # only a proposal hangs on it, and that does with less
        for chunk in chunks:
            *whole, rest = (rest + chunk).split(b"\0")
            yield from map(os.fsdecode, whole)
            if (size := size + len(chunk)) > _MOST_LOG_BYTES:
                return
        yield ""


def _work_in(fields: Iterator[str]) -> Iterator[PastChange]:
    """Reads commits: each is an empty field, its ids, author and subject, then two fields for each file."""
    header: list[str] = []
    files: dict[str, Versions] = {}
    is_plain = True
    for field in fields:
        if field:
            old_mode, new_mode, old, new, _ = field.lstrip("\n:").split()
            files[next(fields, "")] = _versions(old, new)
            is_plain &= {old_mode, new_mode} <= _PLAIN_MODES  # links and submodules have no lines
            continue
        if files and is_plain:
            ids, author, subject = header
            commit, parent, *_ = ids.split()
            if is_work(author, subject, change := PastChange(commit, parent, files)):
                yield change
        header, files, is_plain = list(islice(fields, 3)), {}, True
