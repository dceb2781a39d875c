"""A database for one opencode alone, so that its session is never among the user's, and none races on it."""

import contextlib
import os
import shutil
import sqlite3
import threading
from pathlib import Path

from supervisor.agents.protocol import Site
from supervisor.agents.routing import folder
from supervisor.processes.plain import run_plain

_VARIABLE, _FILE = "OPENCODE_DB", "sessions.db"
_LOGIN_TABLES = {"account", "control_account", "credential"}
_MIGRATION_SECONDS = 60
_preparing = threading.Lock()
#: The user's databases that children share, each with the connection that keeps it ready.
_kept_open: dict[Path, sqlite3.Connection | None] = {}


def variables(site: Site) -> dict[str, str]:
    """Empty if the user's own database holds a login, which the child must not do without."""
    data = folder("XDG_DATA_HOME", ".local/share") / "opencode"
    theirs = [data / name] if (name := os.environ.get(_VARIABLE)) else data.glob("opencode*.db")
    with _preparing:
        shared = [file for file in theirs if _may_hold_login(file)]
        if new := [file for file in shared if file not in _kept_open]:
            _migrate(site.scratch)
            _kept_open.update({file: _open(file) for file in new})
    return {} if shared else {_VARIABLE: str(site.scratch / _FILE)}


def _migrate(place: Path) -> None:
    """Has one opencode bring the database up to date. Of several that try at once, most fail."""
    with contextlib.suppress(OSError):  # the child will then say what is wrong
        run_plain(["opencode", "db", "SELECT 1"], place, os.environ, timeout=_MIGRATION_SECONDS)


def _open(file: Path) -> sqlite3.Connection | None:
    """The first to open a database and the last to close it lock it whole, and opencode does not wait."""
    try:
        database = sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)
        database.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except sqlite3.Error:
        return None
    return database


def restore(earlier: Path, site: Site) -> None:
    """A session runs in the folder that is stored with it, whatever --dir says, so that is corrected."""
    _copy(earlier, site.scratch)
    try:
        with contextlib.closing(sqlite3.connect(site.scratch / _FILE)) as database, database:
            database.execute("UPDATE session SET directory = ?", [str(site.root)])
    except (sqlite3.Error, UnicodeError) as error:
        raise OSError(f"its database cannot be used: {error}") from None


def put_away(conversation: str, scratch: Path, kept: Path) -> None:
    _copy(scratch, kept)


def _copy(source: Path, target: Path) -> None:
    for name in (_FILE, f"{_FILE}-wal"):
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(source / name, target)


def _may_hold_login(file: Path) -> bool:
    if not file.is_file():
        return False
    try:
        with contextlib.closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as database:
            tables = _LOGIN_TABLES & {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            return any(database.execute(f"SELECT 1 FROM {table}").fetchone() for table in tables)
    except sqlite3.Error:
        return True
