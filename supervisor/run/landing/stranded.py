"""Commits that were left on a branch `supervise/RUN`, which the user may since have changed or merged."""

from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.commits import commits_ever_on, stamped_commits
from supervisor.git.refs import run_branch
from supervisor.git.repository import Repository
from supervisor.journal.records import TaskRecord
from supervisor.run.machine.events import StoredRun


def _left_on(branch: str, stored: StoredRun) -> list[TaskRecord]:
    tasks = stored.tasks.values()
    return [task for task in tasks if task.branch == branch and stored.run.has_yet_to_deliver(task)]


def require_as_left(repo: Repository, stored: StoredRun, host: str | None = None) -> None:
    """Raises if the user has amended or dropped any on the run's branch, or on that of the run `host`."""
    run, branch = stored.run, run_branch(host or stored.run.id)
    if (tasks := _left_on(branch, stored)) and (tip := repo.lookup(f"refs/heads/{branch}")):
        there = {commit.id for commit in stamped_commits(repo.git, run.id, tip, run.base)}
        if changed := [task.id for task in tasks if task.commit not in there]:
            hint = f"merge it into {run.target} to keep your version, or delete it to take the run's"
            raise SuperviseError(f"{branch} no longer has {abridged(changed)} as the run left it", hint)


def settled_by_hand(repo: Repository, stored: StoredRun) -> list[TaskRecord]:
    """Those that the user has had on the target, or has left out when taking the rest."""
    run, branch = stored.run, run_branch(stored.run.id)
    if not (tasks := _left_on(branch, stored)) or not (head := repo.lookup(f"refs/heads/{run.target}")):
        return []
    commits = [it for it in commits_ever_on(repo.git, run.target, run.base) if it.stamp.run == run.id]
    ids, names = {it.id for it in commits}, {it.stamp.task for it in commits}
    tip = repo.lookup(f"refs/heads/{branch}")
    was_taken = repo.is_ancestor(tip, head) if tip else any(task.id in names for task in tasks)
    return [task for task in tasks if was_taken or task.commit in ids]
