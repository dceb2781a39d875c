"""The live run's records. Every change goes to the journal first, then to whoever watches."""

import threading
from pathlib import Path
from typing import Protocol

from supervisor.config.tasks import Task
from supervisor.git.refs import ref_safe
from supervisor.journal.records import CheckRecord, RequestRecord, RunRecord, ScopeRecord, State, TaskRecord
from supervisor.journal.store import Event, Journal


class Observer(Protocol):
    def began(self, run: RunRecord, tasks: list[TaskRecord]) -> None: ...

    def changed(self, task: TaskRecord) -> None: ...

    def checking(self, what: str) -> None: ...

    def checked(self, what: str, check: CheckRecord) -> None: ...

    def noted(self, note: str) -> None: ...


class Silent:
    """An observer that shows nothing."""

    def _ignore(self, *what: object, **named: object) -> None:
        pass

    began = changed = checking = checked = noted = _ignore


class Ledger:
    """Safe from any thread, so long as one thread at a time has a given task."""

    def __init__(self, journal: Journal, run: RunRecord, observer: Observer) -> None:
        self.journal = journal
        self.run = run
        self.tasks = {task.id: task for task in journal.tasks(run.id)}
        self.observer = observer
        #: When each task last heard from its model: a sign of life, like output.
        self.last_request: dict[str, float] = {}
        self._lock = threading.RLock()

    def enrol(self, task: Task) -> None:
        """Makes or updates the task's record, which `begin` writes."""
        record = self.tasks.setdefault(task.id, TaskRecord(task.id, len(self.tasks), "", ScopeRecord()))
        record.title, record.scope = task.title, ScopeRecord.of(task.scope)
        record.is_agent, record.pool = task.agent is not None, task.pool
        record.map = task.item.map if task.item else None

    def begin(self) -> None:
        self.run.state, self.run.ended, self.run.obstacle = "running", None, None
        self.journal.write(self.run.id, self.run, *self.tasks.values())
        (self.journal.folder / "logs" / self.run.id).mkdir(parents=True, exist_ok=True)
        self.observer.began(self.run, list(self.tasks.values()))

    def save(self, *tasks: TaskRecord) -> None:
        with self._lock:
            self.journal.write(self.run.id, self.run, *tasks)
            for task in tasks:
                self.observer.changed(task)

    def move(self, name: str, state: State, reason: str | None = None) -> None:
        task = self.tasks[name]
        task.state, task.reason = state, reason
        self.save(task)

    def note(self, note: str) -> None:
        with self._lock:
            if note not in self.run.notes:
                self.run.notes.append(note)
                self.observer.noted(note)
                self.save()

    def record(self, event: Event) -> None:
        if isinstance(event, RequestRecord):
            self.last_request[event.task] = event.time + event.duration
            attempt = self.tasks[event.task].last
            if attempt and attempt.started and attempt.startup is None:
                attempt.startup = max(0.0, event.time - event.waited - attempt.started)
        self.journal.write(self.run.id, event)

    def record_check(self, what: str, check: CheckRecord) -> None:
        with self._lock:
            self.journal.write(self.run.id, self.run, check)
            self.observer.checked(what, check)

    def new_log(self, name: str) -> str:
        """A name that no log of this run has yet."""
        stem = f"logs/{self.run.id}/{ref_safe(name)}"
        number = 1
        while self.path(f"{stem}.{number}.log").exists():
            number += 1
        self.path(log := f"{stem}.{number}.log").touch()
        return log

    def path(self, log: str) -> Path:
        return self.journal.folder / log
