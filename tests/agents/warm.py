"""Short ways to give tasks to the scripted ACP agent."""

import sys
from pathlib import Path

from supervisor.journal.store import Journal
from tests.run.project import task

AGENTS = {"it": {"acp": [sys.executable, "-I", "-S", str(Path(__file__).with_name("scripted_acp.py"))]}}


def turn(name, *steps, **keys):
    return task(name, agent="it", prompt="Do this:\n" + "\n".join(f"> {step}" for step in steps), **keys)


def attempts(project):
    """Each task's last attempt, in the latest run."""
    journal = Journal(project.repo / ".git/supervise")
    return {record.id: record.last for record in journal.tasks(next(iter(journal.runs())).id)}
