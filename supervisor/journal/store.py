"""The SQLite file. Each row is one record as JSON, written whole in one transaction."""

import contextlib
import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from boundary.problems import suggest
from supervisor.errors import SuperviseError
from supervisor.git.refs import LENT_REFS
from supervisor.journal.causes import State
from supervisor.journal.commands import Answer, AnyCommand
from supervisor.journal.measurements import JobsRecord, LoadRecord, RequestRecord
from supervisor.journal.records import CheckRecord, RunRecord, SeenRecord, TaskRecord, WaitsRecord
from supervisor.journal.upgrade import with_causes

T = TypeVar("T")

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (number INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS tasks (
    run TEXT NOT NULL, position INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, position));
CREATE TABLE IF NOT EXISTS events (run TEXT NOT NULL, kind TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS events_by_run ON events (run, kind);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_WRITE_RUN = (
    "INSERT INTO runs (id, record) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET record = excluded.record"
)
#: It never takes the place of its answer, or it would be carried out twice.
_WRITE_COMMAND = """
INSERT INTO events SELECT ?1, ?2, ?3 WHERE NOT EXISTS (SELECT 1 FROM events WHERE run = ?1 AND kind = ?2)
"""

Measurement = CheckRecord | RequestRecord | LoadRecord | JobsRecord
AnyRecord = RunRecord | TaskRecord | Measurement | WaitsRecord | SeenRecord | AnyCommand | Answer
_KINDS: dict[type, str] = {
    CheckRecord: "check",
    RequestRecord: "request",
    LoadRecord: "load",
    JobsRecord: "jobs",
    WaitsRecord: "waits",
    SeenRecord: "seen",
}
#: In the table of events, commands go by this in place of a run, and by their ids in place of a kind.
_COMMANDS = "(commands)"
_ANSWERS_KEPT = 3600.0  # seconds


class Journal:
    """Safe from any thread. Without `create`, a missing journal reads as empty and stays missing."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder = folder
        self._file = folder / "journal.sqlite"
        self._lock = threading.RLock()
        if create:
            folder.mkdir(exist_ok=True)
        with self._explained():
            place = self._file if create or self._file.exists() else ":memory:"
            self._db = sqlite3.connect(place, timeout=30, check_same_thread=False)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                message = f"{self._file} has format {version}; this supervise reads up to {FORMAT_VERSION}"
                raise SuperviseError(message, "upgrade supervise")
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("PRAGMA checkpoint_fullfsync = ON")  # on macOS, fsync leaves the drive's cache
            if version == 0:
                self._set_up()

    def _set_up(self) -> None:
        """Several senders may make the file at once, and SQLite does not wait its turn to change the mode."""
        for tries_left in reversed(range(200)):
            try:
                self._db.execute("PRAGMA journal_mode = WAL")  # readers never hold up the run
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries_left:
                    raise
                time.sleep(0.01)
        self._db.executescript(_SCHEMA)

    @property
    def is_in_a_workspace(self) -> bool:
        return (self.folder.parent / LENT_REFS).exists()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, json.JSONDecodeError, msgspec.ValidationError) as error:
            hint = (
                "free some disk space; if the file is damaged, move it away (saved work is in refs/supervise)"
            )
            raise SuperviseError(f"cannot use {self._file}: {error}", hint) from None

    @contextlib.contextmanager
    def at_one_moment(self) -> Iterator[None]:
        """All reads within see the journal as the first of them did."""
        with self._explained(), self._db:
            self._db.execute("BEGIN")
            yield

    def write(self, run: str, *records: AnyRecord) -> None:
        self.write_all({run: records})

    def write_all(self, by_run: Mapping[str, Sequence[AnyRecord]]) -> None:
        """All of them or none. An answer takes the place of its command."""
        with self._explained(), self._db:
            for run, record in ((run, record) for run, records in by_run.items() for record in records):
                # The standard encoder, since it can spell a file name that is not UTF-8.
                text = json.dumps(msgspec.to_builtins(record))
                if isinstance(record, RunRecord):
                    self._db.execute(_WRITE_RUN, (run, text))
                elif isinstance(record, TaskRecord):
                    self._db.execute("REPLACE INTO tasks VALUES (?, ?, ?)", (run, record.position, text))
                elif isinstance(record, Answer):
                    self._replace(_COMMANDS, record.command, text)
                elif isinstance(record, AnyCommand):
                    self._db.execute(_WRITE_COMMAND, (_COMMANDS, record.id, text))
                elif isinstance(record, WaitsRecord | SeenRecord):
                    self._replace(run, _KINDS[type(record)], text)
                else:
                    self._db.execute("INSERT INTO events VALUES (?, ?, ?)", (run, _KINDS[type(record)], text))

    def _replace(self, run: str, kind: str, text: str | None) -> None:
        self._db.execute("DELETE FROM events WHERE run = ? AND kind = ?", (run, kind))
        if text:
            self._db.execute("INSERT INTO events VALUES (?, ?, ?)", (run, kind, text))

    def _read(self, kind: type[T], sql: str, values: Sequence[object] = ()) -> list[T]:
        with self._explained():
            return [msgspec.convert(json.loads(text), kind) for (text,) in self._db.execute(sql, values)]

    def runs(self) -> list[RunRecord]:
        """Newest first."""
        return self._read(RunRecord, "SELECT record FROM runs ORDER BY number DESC")

    def last_run(self) -> RunRecord | None:
        """The one that `--resume` means. A finished run that `add` started does not hide an open one."""
        runs, is_hiding = [run for run in self.runs() if run.kind == "run"], False
        for run in runs:
            if not (run.invocation.by_add and run.state == "finished"):
                return run if run.unfinished or run.state == "waiting" or not is_hiding else runs[0]
            is_hiding = is_hiding or not run.guests or bool(self.tasks(run.id))
        return runs[0] if runs else None

    def make_newest(self, run: str) -> None:
        with self._explained(), self._db:
            self._db.execute(
                "UPDATE runs SET number = (SELECT max(number) + 1 FROM runs) WHERE id = ?", [run]
            )

    def tasks(self, run: str) -> list[TaskRecord]:
        found = self._read(TaskRecord, "SELECT record FROM tasks WHERE run = ? ORDER BY position", (run,))
        return list(map(with_causes, found))

    def tasks_in(self, *states: State) -> list[tuple[str, TaskRecord]]:
        """The tasks of all runs that are in one of these states, each with its run's id."""
        found = self._search(*(f'"state": "{state}"' for state in states))
        return [(run, task) for run, task in found if task.state in states]

    def owed(self) -> list[tuple[str, TaskRecord]]:
        """Likewise, the tasks on which a person's decision has yet to take effect."""
        return self._search('"owed": true')

    def any_stopping(self) -> bool:
        return bool(self._search('"stopping": true'))

    def named(self, name: str) -> list[tuple[str, TaskRecord]]:
        """Likewise, the tasks with this id."""
        return [(run, task) for run, task in self._search(f'"id": {json.dumps(name)}') if task.id == name]

    def _search(self, *texts: str) -> list[tuple[str, TaskRecord]]:
        has_one = " OR ".join("instr(record, ?)" for _ in texts)
        with self._explained():
            rows = self._db.execute(f"SELECT run, record FROM tasks WHERE {has_one}", texts)
            return [(run, with_causes(msgspec.convert(json.loads(row), TaskRecord))) for run, row in rows]

    def commands(self) -> dict[str, AnyCommand | Answer]:
        """Each command by its id, oldest first; or its answer, once it has one."""
        with self._explained():
            rows = self._db.execute(
                "SELECT kind, record FROM events WHERE run = ? ORDER BY rowid", [_COMMANDS]
            )
            return {name: msgspec.convert(json.loads(text), AnyCommand | Answer) for name, text in rows}

    def drop_commands(self, names: Iterable[str]) -> None:
        """Also drops the answers that nobody has come for."""
        stale = time.time() - _ANSWERS_KEPT
        old = [name for name, row in self.commands().items() if isinstance(row, Answer) and row.time < stale]
        with self._explained(), self._db:
            for name in (*names, *old):
                self._replace(_COMMANDS, name, None)

    def events(self, run: str, kind: type[T]) -> list[T]:
        sql = "SELECT record FROM events WHERE run = ? AND kind = ? ORDER BY rowid"
        return self._read(kind, sql, (run, _KINDS[kind]))

    def forget(self, run: str) -> None:
        shutil.rmtree(self.folder / "logs" / run, ignore_errors=True)
        with self._explained(), self._db:
            self._db.execute("DELETE FROM tasks WHERE run = ?", (run,))
            self._db.execute("DELETE FROM events WHERE run = ?", (run,))
            self._db.execute("DELETE FROM runs WHERE id = ?", (run,))

    def find_run(self, name: str | None = None) -> RunRecord:
        """The newest run, or the one whose id is or ends with `name`."""
        runs = self.runs()
        if not runs and self.is_in_a_workspace:
            raise SuperviseError("a workspace has no record of runs", "leave it, and ask in your checkout")
        if not runs:
            raise SuperviseError(
                "nothing has been run here yet", "start with `supervise add` or `supervise run`"
            )
        for run in runs:
            if name is None or run.id == name or run.id.endswith(f"-{name}"):
                return run
        raise SuperviseError(f"no run is called '{name}'", suggest(name or "", (run.id for run in runs)))

    def find_task(
        self, name: str, run: str | None = None, or_map: bool = False
    ) -> tuple[RunRecord, TaskRecord]:
        """The task in the newest run that has it. With `or_map`, a map's id finds its first item."""
        newest = self.find_run(run)
        known: set[str] = set()
        for record in [newest] if run else [each for each in self.runs() if each.kind == "run"]:
            for task in self.tasks(record.id):
                if task.id == name or (or_map and task.map == name):
                    return record, task
                known.add(task.id)
                if or_map and task.map:
                    known.add(task.map)
        raise SuperviseError(f"no task is called '{name}'", suggest(name, known))
