"""Restores a repository as a released version left it. fixtures/released/make.py says what is in each."""

import contextlib
import json
import shlex
import sqlite3

from tests.harness import FIXTURES

#: Stands for the sandbox's folder in the stored files.
FOLDER = "@FOLDER@"


def restore(sandbox, name):
    """Returns the reports that the released version gave, oldest run first."""
    stored = FIXTURES / "released" / name

    def read(file):
        return (stored / file).read_text().replace(FOLDER, str(sandbox.folder))

    sandbox.sh(f"git fast-import --quiet < {shlex.quote(str(stored / 'history.txt'))}; git reset -q --hard")
    for path, text in json.loads(read("files.json")).items():
        (sandbox.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (sandbox.folder / path).write_text(text)
    with contextlib.closing(sqlite3.connect(sandbox.repo / ".git/supervise/journal.sqlite")) as journal:
        journal.executescript(read("journal.sql"))
    return json.loads(read("reports.json"))
