"""Rescuing the work that a child left in its throwaway repository, and not in its files.

That repository is read as files, since the child may have broken its config or aimed it elsewhere.
"""

import os
import re
from pathlib import Path

from supervisor.git.command import split_z
from supervisor.git.refs import LENT_REFS
from supervisor.git.repository import Repository
from supervisor.git.tracked import quoted

_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_LEFT_DETACHED = re.compile(r"\tcheckout: moving from ([0-9a-f]{40,64}) to ")


def rescue_aside(repo: Repository, git_dir: Path, start: str) -> tuple[dict[str, str], dict[str, str]]:
    """Copies a child's stashes, and branches and detached commits that it left, into the real repository.

    Returns their commits by name, and for those that are damaged or shallow, git's complaint.
    """
    refs, lent = _read_refs(git_dir), set(_packed(git_dir / LENT_REFS).values())
    head = _read(git_dir / "HEAD")
    head = refs.get(head.removeprefix("ref: "), head)
    logged = [line.split(" ")[1:2] for line in reversed(_read(git_dir / "logs/refs/stash").split("\n"))]
    stashes = dict.fromkeys([refs.get("refs/stash", ""), *(word for words in logged for word in words)])
    tips = {
        f"stash-{number}" if number else "stash": commit
        for number, commit in enumerate(filter(_ID.fullmatch, stashes))
    }
    for ref, commit in sorted(refs.items()):
        if ref.startswith("refs/heads/") and commit not in (head, start) and commit not in lent:
            name = "branch-" + re.sub(r"[^\w-]", "-", ref.removeprefix("refs/heads/"))
            tips[f"{name}-{commit[:8]}" if name in tips else name] = commit
    for commit in _LEFT_DETACHED.findall(_read(git_dir / "logs/HEAD")):
        if commit not in (head, start, *tips.values()):
            tips[f"detached-{commit[:8]}"] = commit
    git = repo.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(str(git_dir / "objects")))
    reached = [f"^{commit}" for commit in (start, head, *lent) if _ID.fullmatch(commit)] if tips else []
    saved, lost = {}, {}
    for name, tip in tips.items():
        # The user may have pruned a branch since, and the child may have broken a ref.
        result = git.attempt("rev-list", "--ignore-missing", "-n1", "--stdin", stdin=_lines([tip, *reached]))
        if result.status == 0 and not result.stdout:
            continue
        result = git.attempt(
            "pack-objects", "--quiet", "--revs", "--stdout", stdin=_lines([tip, f"^{start}"])
        )
        if result.status == 0:
            repo.git.run("unpack-objects", "-q", stdin=result.stdout)
            saved[name] = tip
        else:
            git.run("pack-objects", "--quiet", "--stdout")  # this fails too if the fault is not the child's
            lost[name] = result.complaint.split("\n")[-1]
    return saved, lost


def last_message(repo: Repository, git_dir: Path, start: str) -> str | None:
    """The message of the commit at the child's HEAD, if that is one of its own and can be read."""
    head = _read(git_dir / "HEAD")
    if head.startswith("ref: "):
        ref = head.removeprefix("ref: ")
        head = _read(git_dir / ref) or _packed(git_dir / "packed-refs").get(ref, "")
    if head == start or not _ID.fullmatch(head):
        return None
    git = repo.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(str(git_dir / "objects")))
    lent = filter(_ID.fullmatch, _packed(git_dir / LENT_REFS).values())
    flags = ("--ignore-missing", "-n1", "--no-commit-header", "--format=%B", "--encoding=UTF-8", "--stdin")
    result = git.attempt("rev-list", *flags, stdin=_lines([head, *(f"^{it}" for it in (start, *lent))]))
    return None if result.status else result.stdout.decode(errors="replace").strip() or None


def force_added(repo: Repository, git_dir: Path, start: str) -> set[str]:
    """The files that the child added to its index, or none if it broke that index."""
    flags = ("--cached", "--name-only", "-z", "--no-renames", "--diff-filter=A")
    return set(
        split_z(repo.git.with_index(git_dir / "index").attempt("diff-index", *flags, start, "--").stdout)
    )


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip("\r\n")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
        return ""


def _packed(file: Path) -> dict[str, str]:
    return {ref: commit for commit, _, ref in (line.partition(" ") for line in _read(file).split("\n"))}


def _read_refs(git_dir: Path) -> dict[str, str]:
    refs = _packed(git_dir / "packed-refs")
    for folder, _, names in os.walk(git_dir / "refs"):
        for name in names:
            refs[Path(folder, name).relative_to(git_dir).as_posix()] = _read(Path(folder, name))
    return {ref: commit for ref, commit in refs.items() if _ID.fullmatch(commit)}
