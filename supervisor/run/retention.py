"""The bound on what old runs keep."""

import time

from supervisor.git.refs import ROOT, delete_refs, list_refs
from supervisor.git.repository import Repository
from supervisor.journal.records import RunRecord
from supervisor.journal.store import Journal
from supervisor.run.attempts import conversations

KEPT_RUNS = 20
KEPT_DAYS = 14


def prune(repo: Repository, journal: Journal) -> int:
    """Forgets the records, logs, conversations and saved refs of runs past both bounds. Branches stay."""
    conversations.tidy(repo, journal)  # while the records still say what is to be put away
    horizon = time.time() - KEPT_DAYS * 86400
    old = [run for run in journal.runs()[KEPT_RUNS:] if (run.ended or run.started) < horizon]
    if old:  # this reads every task of every run
        held = {run for run, _ in (*journal.tasks_in("held"), *journal.owed())}
        old = [run for run in old if run.id not in held and not (run.unfinished and run.kind == "run")]
    for run in old:
        forget(repo, journal, run)
    if old:
        conversations.tidy(repo, journal)
    return len(old)


def forget(repo: Repository, journal: Journal, run: RunRecord) -> None:
    delete_refs(repo.git, list_refs(repo.git, f"{ROOT}/{run.id}"))
    journal.forget(run.id)
