"""Keeping up with a user who commits, resets or tidies their checkout while a run moves their branch."""

import time
from collections.abc import Iterator

from supervisor.errors import SuperviseError
from supervisor.git.branches import paths_in_the_way
from supervisor.git.entries import diff_trees
from supervisor.git.preflight import operation_in_progress
from supervisor.git.refs import set_ref
from supervisor.git.repository import Repository
from supervisor.run.landing.saved_work import SavedWork, stored_run
from supervisor.run.machine.events import BranchMoved, Deliver, Event, Follow, Followed, WayChanged
from supervisor.run.machine.state import LandingLine, MachineState

_EVERY = 1.0  # seconds between looks, at the least
_SHARE = 20  # looking takes at most one part in so many of the time


def follow(saved: SavedWork, job: Follow) -> Followed:
    """The job `Follow`."""
    head, has = saved.head_of(job.target), set()
    for name in {run for run, _ in job.tasks}:
        stored = stored_run(saved.journal, saved.journal.find_run(name))
        tasks = [task for task in stored.tasks.values() if (name, task.id) in job.tasks]
        has |= saved.work_in(head, stored, tasks, job.target)
        has |= {(name, task.id) for task in tasks if task.state != "landed"}  # it is being retried
    set_ref(saved.repo.git, job.target.ref, head)
    return Followed(head, has)


class BranchWatch:
    def __init__(self, repo: Repository, state: MachineState) -> None:
        self._repo, self._state = repo, state
        self._look_at, self._in_the_way = 0.0, tuple[object, ...]()

    def sense(self) -> Iterator[Event]:
        state, line, began = self._state, self._state.line, time.monotonic()
        is_due = (
            state.delivers_at_once
            and began >= self._look_at
            and not isinstance(state.landing, Deliver | Follow)
        )
        if not is_due or not line or not line.target.single_branch or state.stopping:
            return
        try:
            news = self._look(line)
        except SuperviseError:  # if it lasts, the delivery says so
            news = None
        self._look_at = began + max(_EVERY, _SHARE * (time.monotonic() - began))
        if news is not None:
            yield news

    def _look(self, line: LandingLine) -> Event | None:
        repo = self._repo
        head = repo.lookup(f"refs/heads/{line.target.branch}")
        if head and head != (line.newer_head or line.head):
            return BranchMoved(head)
        if not line.obstacle or not line.undelivered:
            return None
        paths = paths_in_the_way(repo, diff_trees(repo.git, line.head, line.tip))
        before, self._in_the_way = (
            self._in_the_way,
            (head, repo.current_branch(), operation_in_progress(repo), paths),
        )
        return WayChanged() if before != self._in_the_way else None
