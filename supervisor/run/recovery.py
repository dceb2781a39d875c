"""Picking up after a run that was interrupted or killed."""

import contextlib
from collections.abc import Iterator, Sequence

from supervisor.config.tasks import Task
from supervisor.git.branches import drop_branch
from supervisor.git.commits import stamped_commits
from supervisor.git.objects import Objects
from supervisor.git.refs import run_branch, set_ref, tip_ref
from supervisor.git.repository import Repository
from supervisor.git.trees import file_at
from supervisor.journal.records import SUCCEEDED, UNDER_WAY, AttemptRecord, RunRecord, ScopeRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.run import results
from supervisor.run.context import Context
from supervisor.run.maps import has_content
from supervisor.run.results import Fate
from supervisor.workspaces.choose import leftovers
from supervisor.workspaces.places import Place
from supervisor.workspaces.protocol import Leftover, WorkspaceGone


def recover(repo: Repository, objects: Objects, journal: Journal, adopt: bool = False) -> list[str]:
    """Makes the journal agree with the refs and the disk. Needs the lock. Returns what to tell the user.

    With `adopt`, it also saves the work of a clone that is gone, if this one has its starting commit.
    """

    def is_ours(leftover: Leftover, place: Place) -> bool:
        run = results.parse_label(leftover.label)[0]
        if not journal.tasks(run):
            return adopt and not place.common_dir.exists() and repo.lookup(leftover.commit) is not None
        # The repository was moved, unless it was copied and the original is still there.
        with contextlib.closing(Journal(place.common_dir / journal.folder.name)) as theirs:
            return not theirs.tasks(run)

    notes: list[str] = []
    for leftover in leftovers(repo, is_ours):
        if adopt or journal.tasks(results.parse_label(leftover.label)[0]):
            notes += _save(objects, journal, leftover)
        else:
            whose = "the unfinished work of an earlier clone at this path"
            notes.append(f"{leftover.files} holds {whose}; `supervise clean` saves it, there or here")
    for record in journal.runs():
        if record.state == "running":
            _reconcile(repo, journal, record)
    return notes


def _save(objects: Objects, journal: Journal, leftover: Leftover) -> Iterator[str]:
    run, number, name = results.parse_label(leftover.label)
    known = next((task for task in journal.tasks(run) if task.id == name), None)
    task = known or TaskRecord(name, 0, "", ScopeRecord())
    attempts = (attempt for attempt in task.attempts if attempt.number == number)
    attempt = next(attempts, AttemptRecord(number, leftover.commit))
    if not attempt.saved:
        attempt.notes = [note for note in attempt.notes if note != results.KEPT]
        try:
            results.save(objects, run, task, attempt, leftover.collect())
        except WorkspaceGone as error:
            attempt.notes.append(error.message)
        except Exception as error:  # whatever is odd about one workspace, other work must go on
            where = f"(run {run}) is kept in {leftover.files}"
            yield f"the workspace of {name} {where}, as it could not be saved: {error}"
            return
        if known:
            journal.write(run, task)
        if attempt.saved:
            yield f"the unfinished work of {name} is saved as {attempt.saved}"
        yield from (f"{name}: {note}" for note in attempt.notes)
    try:
        leftover.release()
    except OSError as error:
        yield f"cannot remove {leftover.files}, whose work is saved: {error}"


def _reconcile(repo: Repository, journal: Journal, run: RunRecord) -> None:
    tasks = {task.id: task for task in journal.tasks(run.id)}
    run.state, run.head = "interrupted", repo.lookup(tip_ref(run.id)) or run.head
    for task in tasks.values():
        if task.state in UNDER_WAY:
            task.state, task.reason = "cancelled", "the supervisor was killed"
    if repo.lookup(run.head) and repo.lookup(run.base):
        for commit, _, stamp in stamped_commits(repo.git, run.id, run.head, run.base):
            if landed := tasks.get(stamp.task or ""):
                landed.state, landed.reason, landed.commit = "landed", None, commit
    journal.write(run.id, run, *tasks.values())


def reopen(repo: Repository, run: RunRecord) -> None:
    """Readies a run to go on: from its target branch, if all its work is there already."""
    if run.target != run_branch(run.id):
        drop_branch(repo, run_branch(run.id), run.head)
    head = repo.lookup(f"refs/heads/{run.target}")
    if head and not run.invocation.base and not stamped_commits(repo.git, run.id, run.head, head):
        run.head = head
        set_ref(repo.git, tip_ref(run.id), head)


def take_up(context: Context, tasks: Sequence[Task]) -> list[Fate]:
    """The fates of tasks that need no child again. The others become pending."""
    ledger = context.ledger
    wanted = {task.id: task for task in tasks}
    known = []
    for name, record in ledger.tasks.items():
        attempt = record.last
        if name not in wanted:
            if record.state == "pending":
                record.state, record.reason = "skipped", "it is no longer among the tasks"
        elif record.state in SUCCEEDED:
            known.append(Fate(name, record.state, record.reason))
        # Work that was built on a provisional stack may rest on results that will not land.
        elif (
            attempt
            and attempt.accepted
            and (record.holds or context.repo.is_ancestor(attempt.base, ledger.run.head))
        ):
            entries = results.saved_entries(context.repo, attempt)
            results.judge_attempt(context, wanted[name].scope, attempt, [entry.change for entry in entries])
            known.append(results.fate_of(context, record, attempt, entries))
        elif is_done(context.repo, context.objects, ledger.run, wanted[name]):
            record.state, record.reason = "unchanged", "its output is already there"
            known.append(Fate(name, record.state, record.reason))
        else:
            record.state, record.reason = "pending", None
    return known


def is_done(repo: Repository, objects: Objects, run: RunRecord, task: Task) -> bool:
    """Whether an item's output is there, in the commit or uncommitted in the checkout that it is for."""
    item = task.item
    if not item or item.output == item.path or run.invocation.redo:
        return False
    if committed := file_at(objects, objects.tree_of(run.head), item.output):
        return has_content(committed)
    on_disk = repo.root / item.output
    return (
        not (run.invocation.branch or run.invocation.base)
        and on_disk.is_file()
        and on_disk.stat().st_size > 0
    )
