"""One attempt's work, whether it is saved or its agent is still at it."""

import contextlib
from typing import NamedTuple

from supervisor.errors import SuperviseError
from supervisor.git.commits import make_commit
from supervisor.git.entries import diff_trees
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.git.trees import Conflict, apply
from supervisor.journal.records import AttemptRecord, TaskRecord


class Work(NamedTuple):
    """Two trees or commits to compare."""

    old: str
    new: str
    title: str = "Its work"


def work_of(repo: Repository, run: str, task: TaskRecord, attempt: AttemptRecord) -> Work | None:
    """What the attempt would land, or did: its discarded paths are left out."""
    if not attempt.saved:
        is_at_hand = task.state == "running" and attempt is task.last and not attempt.worker
        commit = commit_so_far(repo, run, task, attempt) if is_at_hand else None
        return Work(attempt.base, commit, "Its work so far") if commit else None
    differs = attempt is task.last_saved and (attempt.violations or attempt.discarded)
    if differs and task.commit and repo.lookup(task.commit):  # `land` may have dropped or allowed some
        return Work(f"{task.commit}^", task.commit, "What landed")
    commit = repo.lookup(attempt.saved)
    return without_discarded(repo, attempt, commit) if commit else None


def without_discarded(repo: Repository, attempt: AttemptRecord, commit: str) -> Work:
    if discarded := set(attempt.discarded):
        kept = [entry for entry in diff_trees(repo.git, attempt.base, commit) if entry.path not in discarded]
        # Whoever only looks may have no right to write the tree.
        with contextlib.closing(Objects(repo.git)) as objects, contextlib.suppress(SuperviseError, Conflict):
            return Work(attempt.base, apply(objects, objects.tree_of(attempt.base), kept))
        return Work(attempt.base, commit, "Its work, with the paths that are discarded")
    return Work(attempt.base, commit)


def commit_so_far(repo: Repository, run: str, task: TaskRecord, attempt: AttemptRecord) -> str | None:
    """What a running child has changed by now, as a commit that no ref holds. None if that cannot be had."""
    # Slow to import, and saved work has no use for them.
    from supervisor.workspaces.choose import work_so_far
    from supervisor.workspaces.protocol import work_label

    is_being_filled = attempt.continues and attempt.started is None
    if is_being_filled or not (changes := work_so_far(repo, work_label(run, attempt.number, task.id))):
        return None
    with contextlib.closing(Objects(repo.git)) as objects, contextlib.suppress(SuperviseError):
        tree = apply(objects, objects.tree_of(attempt.base), changes.entries)
        return make_commit(repo.git, tree, attempt.base, "The work so far\n")
    return None
