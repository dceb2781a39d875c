"""Stored journals keep opening."""

import contextlib
import sqlite3

from supervisor.journal.store import FORMAT_VERSION
from tests.harness import FIXTURES


def store(sandbox, script):
    folder = sandbox.repo / ".git/supervise"
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(folder / "journal.sqlite")) as database:
        database.executescript(script)
    return folder / "journal.sqlite"


def test_format_1_opens_whole_and_takes_new_runs(sandbox):
    store(sandbox, (FIXTURES / "journal/v1.sql").read_text())
    report = sandbox.supervise("report", "--json").json
    assert {task["id"]: task["state"] for task in report["tasks"]} == {
        "discounts": "landed",
        "stock-units": "landed",
        "banner": "rejected",
        "euros": "check_failed",
    }
    assert report["tasks"][2]["violations"] == [
        {"path": "web/ui/index.js", "change": "modified", "owner": "ui"}
    ]
    sandbox.commit({"tasks.yaml": "tasks: [{id: x, paths: x, run: touch x}]"})
    sandbox.supervise("run")
    assert sandbox.supervise("report", report["run"], "--json").json == report


def test_a_newer_format_is_refused_and_left_alone(sandbox):
    file = store(sandbox, f"PRAGMA user_version = {FORMAT_VERSION + 1};")
    before = file.read_bytes()
    assert "upgrade supervise" in sandbox.supervise("run", expect=2).err
    assert file.read_bytes() == before


def test_a_damaged_journal_is_named(sandbox):
    store(sandbox, "").write_bytes(b"not a database" * 100)
    assert "journal.sqlite" in sandbox.supervise("status", expect=2).err
