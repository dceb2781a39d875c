"""`supervise clean`"""

from boundary.words import count
from supervisor.cli.render.output import say
from supervisor.git.repository import Repository
from supervisor.run.retention import KEPT_DAYS, KEPT_RUNS, prune
from supervisor.run.session import open_session
from supervisor.workspaces.choose import remove_workspaces


def command() -> None:
    """Remove this repository's workspaces. Unsaved work in them is saved first."""
    repo = Repository.find()
    with open_session(repo, "supervise clean", adopt=True) as session:
        for note in session.notes:
            say(("note: ", "yellow"), note)
        # First, since a killed child's conversation may still lie among the workspaces.
        forgotten = prune(repo, session.journal)
        kept = remove_workspaces(repo)
    but = f" but for {kept:,} with unsaved work" if kept else ""
    say("Removed the workspaces", but, f", and forgot {count(forgotten, 'old run')}." if forgotten else ".")
    say(
        f"Logs and saved work stay for the newest {KEPT_RUNS} runs, and for all of the last {KEPT_DAYS} days."
    )
