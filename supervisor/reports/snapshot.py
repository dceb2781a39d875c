"""A run as it stands, for those who only look."""

import contextlib
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from supervisor.errors import SuperviseError
from supervisor.git.commits import commits_on
from supervisor.git.repository import Repository
from supervisor.journal.causes import OPEN, SUCCEEDED, UNDER_WAY, Parked, Postponed, SentBack
from supervisor.journal.lock import holder
from supervisor.journal.measurements import JobsRecord, LoadRecord, RequestRecord, TrafficRecord
from supervisor.journal.queue import after_a_kill
from supervisor.journal.records import (
    CheckRecord,
    RunRecord,
    SeenRecord,
    TaskRecord,
    Wait,
    WaitsRecord,
)
from supervisor.journal.store import Journal
from supervisor.reports import timing, usage
from supervisor.reports.pools import PoolUse, uses


@dataclass(frozen=True)
class Snapshot:
    run: RunRecord
    tasks: list[TaskRecord]
    requests: list[RequestRecord] = field(default_factory=list)
    loads: list[LoadRecord] = field(default_factory=list)
    decisions: list[JobsRecord] = field(default_factory=list)
    #: Why its pending tasks wait, as the run last said.
    waits: dict[str, list[Wait]] = field(default_factory=dict)
    #: Without one, the journal's word is taken for what has been delivered.
    repo: Repository | None = None
    #: Whether some supervisor is at work, which may have tasks of this run as its guests.
    is_served: bool = False
    #: Tasks of other runs that are reported along with these, each run's as a snapshot of it.
    guests: Sequence["Snapshot"] = ()
    checks: Sequence[CheckRecord] = ()
    #: The run's id, if a command that names one of its tasks might otherwise find another run's.
    name_in_commands: str | None = None

    def only(self, names: Container[str]) -> "Snapshot":
        return replace(self, tasks=[task for task in self.tasks if task.id in names], guests=())

    @property
    def everything(self) -> list[tuple["Snapshot", TaskRecord]]:
        """Its tasks and its guests, each with the snapshot that has it."""
        return [(part, task) for part in (self, *self.guests) for task in part.tasks]

    @property
    def was_killed(self) -> bool:
        return self.run.state == "interrupted" and self.run.ended is None and self.run.kind == "run"

    @cached_property
    def delivered(self) -> set[str]:
        """The tasks whose commit, perhaps amended or rebased, is on its branch now."""
        run, landed = self.run, [task for task in self.tasks if task.state == "landed"]
        arrived = [task for task in landed if not task.bound_for and not run.has_yet_to_deliver(task)]
        if not self.repo or not landed:
            return {task.id for task in arrived}
        branches = {task.branch or "" for task in arrived} | set(filter(None, [run.single_target]))
        commits = commits_on(self.repo.git, branches, run.base)
        stamped, ids = {it.stamp.task for it in commits if it.stamp.run == run.id}, {it.id for it in commits}
        return {
            task.id for task in landed if task.id in stamped or task.commit in ids or task.commit == run.base
        }

    @cached_property
    def _open(self) -> set[str]:
        return {task.id for task in self.tasks if task.state in OPEN}

    def is_parked_for_good(self, task: TaskRecord) -> bool:
        """Whether a live run would end rather than wait to take it up."""
        return isinstance(task.cause, Parked) and not task.cause.keeps_run(self.run.invocation.wait)

    def is_looked_after(self, task: TaskRecord) -> bool:
        """Whether a live supervisor has the task, in its own run or as a guest."""
        return self.run.state == "running" or (task.owed and self.is_served)

    def needs_resuming(self, task: TaskRecord) -> bool:
        """Whether the task is pending or was sent back, and nobody is about to start it."""
        if task.state != "pending":
            return isinstance(task.cause, SentBack) and task.owed and not self.is_served
        follows_a_decision = self.run.invocation.by_add and self._has_held_tasks
        return self.run.state != "abandoned" and not self.is_looked_after(task) and not follows_a_decision

    @cached_property
    def _has_held_tasks(self) -> bool:
        return any(task.state == "held" for task in self.tasks)

    def waits_for(self, task: TaskRecord) -> list[Wait]:
        if task.state == "held":
            return [Wait(None, "a person's answer" if task.question else "a person's decision")]
        if task.obstacle and task.id not in self.delivered:
            return [Wait(None, task.obstacle)]
        said = self.waits.get(task.id, []) if task.state in ("pending", "checking") else []
        if task.state == "checking":
            return said or [Wait(None, task.reason or "the check")]
        if task.state == "running" or (task.state != "pending" and not task.owed):
            return []
        is_parked = isinstance(task.cause, Parked)
        if self.is_looked_after(task):
            if task.state == "landed":
                return [Wait(None, "the live run, to move the branch")]
            if isinstance(task.cause, Parked) and task.cause.until:
                when = time.strftime("%H:%M:%S", time.localtime(task.cause.until))
                unless = ", if the run lasts that long" * self.is_parked_for_good(task)
                return [Wait(None, f"the provider, until {when}{unless} ({task.reason})")]
            if task.state == "pending" and not is_parked and (said or not task.owed):
                return said or [Wait(None, "its turn")]
        has_reason = is_parked or isinstance(task.cause, Postponed)
        again = f"a resumed run ({task.reason})" if has_reason else "a resumed run"
        return [*(wait for wait in said if wait.task in self._open), Wait(None, again)]

    @property
    def worked(self) -> list[TaskRecord]:
        """The tasks whose time is this run's. Those of a landing were done in another."""
        return [] if self.run.kind == "land" else self.tasks

    @property
    def ok(self) -> bool:
        """Work that awaits a person, and what waits behind it, is no failure."""
        done = self.run.state in ("finished", "waiting") and self.run.obstacle is None
        done &= not self.run.failed_guests
        return done and all(task.state in {*SUCCEEDED, "held", "pending"} for task in self.tasks)

    @property
    def review_seconds(self) -> float | None:
        return usage.known_sum(split.review for split in self.splits.values())

    @cached_property
    def _traffic(self) -> dict[str, list[TrafficRecord]]:
        return usage.traffic_by_task(self.tasks, self.requests)

    @cached_property
    def usages(self) -> dict[str, usage.Usage]:
        return {task.id: usage.task_usage(task, self._traffic[task.id]) for task in self.tasks}

    @cached_property
    def splits(self) -> dict[str, timing.Split]:
        measured = {task.id: timing.split(task, self._traffic[task.id], self._now) for task in self.worked}
        return {task.id: measured.get(task.id, timing.Split()) for task in self.tasks}

    @cached_property
    def _now(self) -> float | None:
        return time.time() if self.run.state == "running" else None

    @property
    def pools(self) -> list[PoolUse]:
        return uses(self.run, self.worked, self._now)

    @cached_property
    def startup(self) -> timing.Startup | None:
        return timing.startup(self.worked)

    @property
    def total(self) -> usage.Usage:
        return usage.total(self.usages.values())

    @property
    def intervals(self) -> list[timing.Interval]:
        return timing.intervals(self.requests, self.run.started)

    @property
    def peaks(self) -> timing.Peaks:
        return timing.peaks(self.worked, self.loads)


def snapshot(repo: Repository, journal: Journal, name: str | None = None) -> Snapshot:
    """What was under way when its supervisor was killed is shown as recovery will record it."""
    live = holder(journal.folder) or ""  # asked first, or a run that ends meanwhile would look killed
    with journal.at_one_moment():
        run = journal.find_run(name)
        is_plain = run.kind == "run" and (name is None or run.id == journal.find_run().id)
        stored = snapshot_of(repo, journal, run, journal.tasks(run.id))
    live += holder(journal.folder) or ""
    if run.state == "running" and run.id not in live:
        run, live = msgspec.structs.replace(run, state="interrupted"), ""
    tasks = [after_a_kill(task) if task.state in UNDER_WAY and not live else task for task in stored.tasks]
    return replace(
        stored, run=run, tasks=tasks, is_served=bool(live), name_in_commands=None if is_plain else run.id
    )


def with_guests(repo: Repository, journal: Journal, name: str | None = None) -> Snapshot:
    """A run, with the tasks of other runs that `retry` or `send` gave it."""
    return add_guests(repo, journal, snapshot(repo, journal, name))


def add_guests(repo: Repository, journal: Journal, now: Snapshot) -> Snapshot:
    by_run = dict[str, set[str]]()
    for run, task in now.run.guests:
        by_run.setdefault(run, set()).add(task)
    kept = {run.id for run in journal.runs()} if by_run else set()
    return replace(
        now, guests=[snapshot(repo, journal, run).only(by_run[run]) for run in by_run if run in kept]
    )


def mark_seen(journal: Journal, run: RunRecord) -> None:
    """Once the end of a run that `add` started has been shown, the next `add` starts another."""
    if run.invocation.by_add and run.state in ("finished", "waiting"):
        with contextlib.suppress(SuperviseError):  # whoever only looks may have no right to write
            journal.write(run.id, SeenRecord(run.ended or 0))


def snapshot_of(repo: Repository, journal: Journal, run: RunRecord, tasks: list[TaskRecord]) -> Snapshot:
    requests, loads = journal.events(run.id, RequestRecord), journal.events(run.id, LoadRecord)
    groups = (group for record in journal.events(run.id, WaitsRecord) for group in record.groups)
    waits = {name: found for found, names in groups for name in names}
    decisions, checks = journal.events(run.id, JobsRecord), journal.events(run.id, CheckRecord)
    return Snapshot(run, tasks, requests, loads, decisions, waits, repo, checks=checks)
