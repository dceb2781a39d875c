"""The refs under which a run keeps its tip and its children's work."""

import hashlib
import os
import re
from collections.abc import Iterable

from supervisor.git.command import Git

ROOT = "refs/supervise"
#: In a workspace's `.git`: a copy of the refs that it began with, by which the child's own are told apart.
LENT_REFS = "supervise-refs"
_LONGEST = 100


def tip_ref(run: str) -> str:
    return f"{ROOT}/{run}/tip"


def work_ref(run: str, task: str, attempt: int) -> str:
    return f"{ROOT}/{run}/tasks/{ref_safe(task)}/{attempt}"


def run_branch(run: str) -> str:
    """Where a run's commits stay when they cannot go to the user's branch."""
    return f"supervise/{run}"


def ref_safe(name: str) -> str:
    """One component of a ref or file name. Different names stay different, even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:_LONGEST]
    return name if plain == name else f"{plain}+{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"


def set_ref(git: Git, ref: str, commit: str) -> None:
    git.run("update-ref", ref, commit)


def list_refs(git: Git, *prefixes: str) -> dict[str, str]:
    # A name has no ASCII space or line feed, but may have any other white space.
    lines = os.fsdecode(git.run("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)).split("\n")
    return dict(line.split(" ") for line in lines[:-1])


def delete_refs(git: Git, refs: Iterable[str]) -> None:
    if commands := "".join(f"delete {ref}\n" for ref in refs):
        git.run("update-ref", "--stdin", stdin=commands.encode())
