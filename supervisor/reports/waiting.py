"""`supervise wait`: watching the journal until tasks have ended or need a person."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from supervisor.git.repository import Repository
from supervisor.journal.causes import SUCCEEDED, UNDER_WAY, Parked
from supervisor.journal.lock import STARTING, holder
from supervisor.journal.records import TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.snapshot import Snapshot, mark_seen, snapshot, with_guests

_POLL = 0.05
_SHARE = 10  # looking takes at most one part in so many of the time


class Waited(NamedTuple):
    #: With only the tasks that were waited for.
    now: Snapshot
    timed_out: bool
    #: Whether they all succeeded and are on their branch, or wait for a person.
    ok: bool


def wait(repo: Repository, names: Sequence[str], run: str | None, timeout: float | None) -> Waited | None:
    """Without names, for all of the newest run. None if nothing has ever been run."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        began = time.monotonic()
        with contextlib.closing(Journal(repo.state_dir)) as journal:  # anew, as the file may be yet to come
            at_work = holder(journal.folder) or ""
            if not journal.runs() and not names and (STARTING not in at_work or began > deadline):
                return None
            if names or journal.runs():
                newest = with_guests(repo, journal)
                parts = _named(repo, journal, names, run) if names else [(newest, None)]
                is_over = not any(_may_move(*part) for part in parts) and not _is_changing(
                    newest, at_work, names
                )
                if is_over or began > deadline:
                    if not names:
                        mark_seen(journal, newest.run)
                    return _outcome(parts, not is_over)
        now = time.monotonic()
        time.sleep(max(0, min(max(_POLL, _SHARE * (now - began)), deadline - now)))


def may_move(now: Snapshot, task: TaskRecord) -> bool:
    """Whether the task may yet change without a person."""
    return _may_move(now, {task.id})


def _named(
    repo: Repository, journal: Journal, names: Sequence[str], run: str | None
) -> list[tuple[Snapshot, set[str] | None]]:
    by_run: dict[str, set[str]] = {}
    for name in names:
        by_run.setdefault(journal.find_task(name, run, or_map=True)[0].id, set()).add(name)
    found = [(snapshot(repo, journal, name), wanted) for name, wanted in by_run.items()]
    return [(now, {it.id for it in now.tasks if wanted & {it.id, it.map}}) for now, wanted in found]


def _may_move(now: Snapshot, among: set[str] | None) -> bool:
    stuck = _need_a_person(now)
    for part, task in now.everything:
        is_due = task.state == "pending" and task.id not in stuck and not part.is_parked_for_good(task)
        is_on_its_way = task.state == "landed" and task.bound_for and not task.obstacle
        moves = task.state in UNDER_WAY or (part.is_looked_after(task) and (is_due or is_on_its_way))
        if moves and (among is None or task.id in among):
            return True
    return False


def _need_a_person(now: Snapshot) -> set[str]:
    """The tasks that are held, and those that wait for them."""
    stuck = {task.id for _, task in now.everything if task.state == "held"}
    pending = [(part, task) for part, task in now.everything if task.state == "pending"] if stuck else []
    if now.run.invocation.wait and not any(task.state in UNDER_WAY for task in now.tasks):
        return stuck | {task.id for _, task in pending}  # as when the review queue is full
    waits = {task.id: {wait.task for wait in part.waits_for(task)} for part, task in pending}
    while more := {name for name, others in waits.items() if name not in stuck and others & stuck}:
        stuck |= more
    return stuck


def _is_changing(newest: Snapshot, at_work: str, names: Sequence[str]) -> bool:
    """Whether a run is about to begin or end. The caller's next command is to find the lock free."""
    if STARTING in at_work:
        return not names
    stays = newest.run.invocation.wait and any(task.state == "held" for task in newest.tasks)
    is_live = newest.run.id in at_work or newest.run.state == "running"
    return is_live and not stays and not _may_move(newest, None)


def _outcome(parts: Sequence[tuple[Snapshot, set[str] | None]], timed_out: bool) -> Waited:
    first, *rest = (now if names is None else now.only(names) for now, names in parts)
    now, is_whole = replace(first, guests=[*first.guests, *rest]), parts[0][1] is None

    def is_well(part: Snapshot, task: TaskRecord) -> bool:
        if task.state == "pending":
            return part.run.state != "interrupted" and not isinstance(task.cause, Parked)
        return task.state in (*SUCCEEDED, "held") and not task.bound_for

    ok = all(is_well(*each) for each in now.everything) and (
        not is_whole or now.ok or now.run.state == "running"
    )
    return Waited(now, timed_out, ok and not timed_out)
