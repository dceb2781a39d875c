"""Making commits, and finding those that a run made."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from supervisor.git.command import Git, GitError
from supervisor.git.trailers import TRAILERS_FORMAT, Stamp, parse_stamp

#: Seconds. Long enough to type a passphrase or touch a key.
_SIGNING_PATIENCE = 45.0
_MOST_MOVES = 1000  # of a branch, read from its reflog
_SIGNING_HINT = "make `git commit` work without a prompt, or set commit.gpgSign to false"


def make_commit(git: Git, tree: str, parent: str | None, message: str, sign: bool = False) -> str:
    args = ("commit-tree", "-S" if sign else "--no-gpg-sign", *(("-p", parent) if parent else ()), tree)
    text = message.encode(errors="backslashreplace")
    if not sign:
        return git.text(*args, stdin=text)
    patience = _patience()
    try:
        result = git.attempt(*args, stdin=text, timeout=patience)
    except TimeoutError:
        hint = "unlock your key first, or allow more seconds with SUPERVISE_SIGN_TIMEOUT"
        raise GitError(f"signing a commit did not finish within {patience:g} s", hint) from None
    if result.status != 0:
        raise GitError(f"cannot sign a commit: {result.complaint}", _SIGNING_HINT)
    return result.stdout.decode().strip()


def _patience() -> float:
    given = os.environ.get("SUPERVISE_SIGN_TIMEOUT") or str(_SIGNING_PATIENCE)
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", given) or not float(given):
        raise GitError(f"SUPERVISE_SIGN_TIMEOUT is '{given}'", "set it to a number of seconds, such as 120")
    return float(given)


class Stamped(NamedTuple):
    id: str
    parent: str
    stamp: Stamp


def commits_between(git: Git, tip: str, *without: str) -> list[Stamped]:
    """The commits that `tip` has and each of `without` lacks, oldest first."""
    return _log(git, [tip, *(f"^{commit}" for commit in without)])


def commits_on(git: Git, branches: Iterable[str], without: str) -> list[Stamped]:
    """Likewise for those of the branches that exist."""
    return _log(git, [*(f"refs/heads/{branch}" for branch in branches), f"^{without}"], "--ignore-missing")


def commits_ever_on(git: Git, branch: str, without: str) -> list[Stamped]:
    """Likewise for a branch that exists, as it is and as its reflog says that it was."""
    earlier = git.text(
        "rev-list", "--walk-reflogs", f"--max-count={_MOST_MOVES}", f"refs/heads/{branch}", "--"
    )
    return _log(git, [f"refs/heads/{branch}", *earlier.split(), f"^{without}"], "--ignore-missing")


def _log(git: Git, revisions: list[str], *flags: str) -> list[Stamped]:
    shape, wanted = f"--format=%H%n%P%n{TRAILERS_FORMAT}", os.fsencode("\n".join(revisions) + "\n")
    output = git.run("log", "-z", "--reverse", "--no-show-signature", shape, *flags, "--stdin", stdin=wanted)
    records = (record.split("\n") for record in output.decode(errors="replace").split("\0")[:-1])
    return [Stamped(id, parent, parse_stamp(trailers)) for id, parent, *trailers in records]


def stamped_commits(git: Git, run: str, tip: str, without: str) -> list[Stamped]:
    """Of those, the ones that have the work of `run`."""
    return [commit for commit in commits_between(git, tip, without) if commit.stamp.run == run]
