"""The ownership that an audit judges by. The work under audit must not be able to widen it."""

from typing import Literal, NamedTuple

from boundary.ownership import OWNERSHIP_FILE, Ownership
from boundary.ownership_file import parse_ownership
from supervisor.git.history import read_file
from supervisor.git.repository import Repository
from supervisor.git.worktree import is_tracked
from supervisor.planning.policy import proposed_ownership


class Policy(NamedTuple):
    ownership: Ownership
    source: Literal["committed", "uncommitted", "proposed"]


def load_policy(repo: Repository, commit: str | None, name: str, is_range: bool) -> Policy:
    """The ownership to judge by.

    It is the file in `commit`, which the user calls `name`; else the uncommitted file; else a proposal.
    """
    if commit and (data := read_file(repo, commit, OWNERSHIP_FILE)) is not None:
        return Policy(parse_ownership(data, f"{name}:{OWNERSHIP_FILE}"), "committed")
    path = repo.root / OWNERSHIP_FILE
    # A tracked file that the base lacks came with the branch.
    if (path.exists() or path.is_symlink()) and not (is_range and is_tracked(repo, OWNERSHIP_FILE)):
        return Policy(parse_ownership(path.read_bytes()), "uncommitted")
    return Policy(proposed_ownership(repo, commit), "proposed")
