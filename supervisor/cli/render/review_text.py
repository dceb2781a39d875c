"""What a reviewer is shown."""

import time
from collections.abc import Iterator

from boundary.words import count
from supervisor.cli.render import outcomes
from supervisor.cli.render.diffs import say_diff
from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import say
from supervisor.config.units import format_duration
from supervisor.git.entries import patch
from supervisor.git.repository import Repository
from supervisor.journal.commands import Answer
from supervisor.journal.queue import Waiting
from supervisor.journal.records import TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.work import without_discarded


def row(item: Waiting) -> Line:
    waited = format_duration(max(0, time.time() - item.hold.since))
    return [*outcomes.headline(item.task), (f"  (for {waited}; run {item.run.id})", "dim")]


def comments(task: TaskRecord, attempt: int | None = None) -> Iterator[Line]:
    """What reviewers said of one attempt, or of all."""
    for hold in task.holds:
        if hold.comment and attempt in (None, hold.attempt):
            yield [f"  attempt {hold.attempt} was {hold.decision} with this comment:"]
            for line in hold.comment.split("\n"):
                yield [("    | ", "dim"), line]


def present(repo: Repository, journal: Journal, item: Waiting, behind: int) -> None:
    """The diff first, so that what the decision rests on is still on the screen when it is asked for."""
    task, hold, last = item.task, item.hold, item.task.last
    if last and (
        commit := hold.commit or (repo.lookup(last.saved) if task.question and last.saved else None)
    ):
        work = without_discarded(repo, last, commit)
        say_diff(patch(repo.git, work.old, work.new))
        say()
    say(*row(item))
    say("  Task:    ", task.title, (f"  (scope: {outcomes.scope_text(task)})", "dim"))
    for line in comments(task):
        say(*line)
    if hold.commit and last:
        say("  Summary: ", last.summary or "(none)")
        say("  Tree:    ", hold.subject[:12], "" if last.gates else ("  (it has no gates)", "dim"))
        for line in outcomes.evidence(last, journal.folder, rows=None):
            say(*line)
    elif question := task.question:
        for text in question.text.split("\n") if "\n" in question.text else ():
            say("    ", text)
        if question.paths:
            say(("  It asks for: ", "yellow"), ", ".join(question.paths))
    else:
        say(("  This cannot be undone. It will run:", "yellow"))
        for text in (hold.command or "").rstrip().split("\n"):
            say("    ", text)
    if behind:
        say((f"  {count(behind, 'more task')} after this one.", "dim"))


def decided(answer: Answer, origin: Snapshot, approved: bool, journal: Journal) -> None:
    run, task = origin.run, answer.tasks[-1]
    if answer.taken_up_by and task.holds and task.holds[-1].kind == "question" and task.state != "rejected":
        say((task.id, "bold"), f" goes on with your answer, in run {answer.taken_up_by}.")
        return
    if answer.taken_up_by:
        taken = f". Run {answer.taken_up_by} has taken that up."
        say("Approved " if approved else "Rejected ", (task.id, "bold"), taken)
        return
    for each in answer.tasks:
        told = outcomes.account(each, journal.folder, origin.name_in_commands)
        for line in told if approved else [outcomes.headline(each)]:
            say(*line)
    if approved and answer.landing and answer.landing.obstacle:
        say((f"{run.target} was not moved: ", "red"), answer.landing.obstacle)
        place = f"on {task.branch}" if task.branch else f"at {answer.landing.head[:10]}"
        say(f"  The commits are {place}. When the way is clear: supervise land {run.id}")
    elif task.state == "landed":
        say(f"The work is on {task.branch}.")
    pending = [other for other in origin.tasks if other.state == "pending" or other.owed]
    is_last = all(other.owed for other in pending) or run.id == journal.find_run().id
    if pending and (run.state != "abandoned" or is_last):
        which = "" if is_last else f" --run {run.id}"
        say(f"{count(len(pending), 'task')} of its run may go on with: supervise run --resume{which}")
