"""A database for one opencode alone, so that its session is never among the user's."""

import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

from supervisor.agents.protocol import Site
from supervisor.agents.routing import folder

_VARIABLE, _FILE = "OPENCODE_DB", "sessions.db"
_LOGIN_TABLES = {"account", "control_account", "credential"}


def variables(site: Site) -> dict[str, str]:
    """Empty if the user's own database holds a login, which the child must not do without."""
    data = folder("XDG_DATA_HOME", ".local/share") / "opencode"
    theirs = [data / name] if (name := os.environ.get(_VARIABLE)) else data.glob("opencode*.db")
    return {} if any(map(_may_hold_login, theirs)) else {_VARIABLE: str(site.scratch / _FILE)}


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
