"""One attempt's work, whether it is saved or its child is still at it."""

import contextlib

from supervisor.errors import SuperviseError
from supervisor.git.commits import make_commit
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.git.trees import apply
from supervisor.journal.records import AttemptRecord, TaskRecord
from supervisor.workspaces.choose import work_so_far
from supervisor.workspaces.protocol import work_label


def commit_so_far(repo: Repository, run: str, task: TaskRecord, attempt: AttemptRecord) -> str | None:
    """What a running child has changed by now, as a commit that no ref holds. None if that cannot be had."""
    is_being_filled = attempt.continues and attempt.started is None
    if is_being_filled or not (changes := work_so_far(repo, work_label(run, attempt.number, task.id))):
        return None
    with contextlib.closing(Objects(repo.git)) as objects, contextlib.suppress(SuperviseError):
        tree = apply(objects, objects.tree_of(attempt.base), changes.entries)
        return make_commit(repo.git, tree, attempt.base, "The work so far\n")
    return None
