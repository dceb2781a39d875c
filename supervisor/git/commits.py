"""Making commits, and finding those that a run made."""

import os
import re
from typing import NamedTuple

from supervisor.git.command import Git, GitError
from supervisor.git.trailers import TRAILERS_FORMAT, Stamp, parse_stamp

#: Seconds. Long enough to type a passphrase or touch a key.
_SIGNING_PATIENCE = 45.0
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


def stamped_commits(git: Git, run: str, tip: str, without: str) -> list[Stamped]:
    """The commits of `run` that `tip` has and `without` lacks, oldest first."""
    shape = f"--format=%H%n%P%n{TRAILERS_FORMAT}"
    output = git.run("log", "-z", "--reverse", "--no-show-signature", shape, tip, f"^{without}", "--")
    records = (record.split("\n") for record in output.decode(errors="replace").split("\0")[:-1])
    commits = (Stamped(id, parent, parse_stamp(trailers)) for id, parent, *trailers in records)
    return [commit for commit in commits if commit.stamp.run == run]
