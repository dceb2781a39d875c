"""Commits that were left on a branch `supervise/RUN`, which the user may since have changed or merged."""

from collections import defaultdict

from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.commits import commits_ever_on, stamped_commits
from supervisor.git.repository import Repository
from supervisor.journal.records import TaskRecord
from supervisor.run.machine.events import StoredRun


def _by_branch(stored: StoredRun) -> dict[str, list[TaskRecord]]:
    left = defaultdict(list)
    for task in stored.tasks.values():
        if task.branch and stored.run.has_yet_to_deliver(task):
            left[task.branch].append(task)
    return left


def require_as_left(repo: Repository, stored: StoredRun) -> None:
    """Raises if the user has amended or dropped any of them there."""
    run = stored.run
    for branch, tasks in _by_branch(stored).items():
        if tip := repo.lookup(f"refs/heads/{branch}"):
            there = {commit.id for commit in stamped_commits(repo.git, run.id, tip, run.base)}
            if changed := [task.id for task in tasks if task.commit not in there]:
                hint = f"merge it into {run.target} to keep your version, or delete it to take the run's"
                raise SuperviseError(f"{branch} no longer has {abridged(changed)} as the run left it", hint)


def settled_by_hand(repo: Repository, stored: StoredRun) -> list[TaskRecord]:
    """Those that the user has had on the target, or has left out when merging the rest."""
    run, left = stored.run, _by_branch(stored)
    if not left or not (head := repo.lookup(f"refs/heads/{run.target}")):
        return []
    commits = [it for it in commits_ever_on(repo.git, run.target, run.base) if it.stamp.run == run.id]
    ids, names = {it.id for it in commits}, {it.stamp.task for it in commits}
    settled = []
    for branch, tasks in left.items():
        tip = repo.lookup(f"refs/heads/{branch}")
        was_merged = repo.is_ancestor(tip, head) if tip else any(task.id in names for task in tasks)
        settled += [task for task in tasks if was_merged or task.commit in ids]
    return settled
