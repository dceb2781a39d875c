"""What a reviewer is shown."""

import time
from pathlib import Path

from boundary.words import count
from supervisor.cli.render import outcomes
from supervisor.cli.render.diffs import say_diff
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import say
from supervisor.config.units import format_duration
from supervisor.git.entries import patch
from supervisor.git.refs import run_branch
from supervisor.git.repository import Repository
from supervisor.journal.queue import Waiting
from supervisor.journal.records import TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.snapshot import Snapshot


def row(item: Waiting) -> Line:
    waited = format_duration(max(0, time.time() - item.hold.since))
    return [*outcomes.headline(item.task), (f"  (for {waited}; run {item.run.id})", "dim")]


def present(repo: Repository, journal: Journal, item: Waiting, behind: int) -> None:
    """The diff first, so that what the decision rests on is still on the screen when it is asked for."""
    task, hold, last = item.task, item.hold, item.task.last
    if hold.commit and last:
        say_diff(patch(repo.git, last.base, hold.commit))
        say()
    say(*row(item))
    say("  Task:    ", task.title, (f"  (scope: {outcomes.scope_text(task)})", "dim"))
    if hold.commit and last:
        say("  Summary: ", last.summary or "(none)")
        say("  Tree:    ", hold.subject[:12], "" if last.gates else ("  (it has no gates)", "dim"))
        for line in outcomes.evidence(last, journal.folder, rows=None):
            say(*line)
    else:
        say(("  This cannot be undone. It will run:", "yellow"))
        for text in (hold.command or "").rstrip().split("\n"):
            say("    ", text)
    if behind:
        say((f"  {count(behind, 'more task')} after this one.", "dim"))


def decided(outcome: Snapshot, task: TaskRecord, approved: bool, folder: Path) -> None:
    run = outcome.run
    if run.state == "running":
        say("Approved " if approved else "Rejected ", (task.id, "bold"), f". Run {run.id} has taken that up.")
        return
    for line in outcomes.account(task, folder) if approved else [outcomes.headline(task)]:
        say(*line)
    if approved and run.obstacle:
        say((f"{run.target} was not moved: ", "red"), run.obstacle)
        say(f"  The commits are on {run_branch(run.id)}. When the way is clear: supervise land {run.id}")
    elif task.state == "landed":
        say(f"The work is on {task.branch}.")
    again = not approved and task.holds[-1].comment
    if pending := sum(other.state == "pending" for other in outcome.tasks) + bool(again):
        say(f"{count(pending, 'task')} of its run may go on with: supervise run --resume")
