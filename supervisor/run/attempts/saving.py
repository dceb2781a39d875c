"""Saving a child's work under refs, and judging it by its scope."""

from boundary.ownership import Ownership
from boundary.verdict import Change, Scope, judge
from boundary.words import abridged, count
from supervisor.config.placeholders import as_line
from supervisor.config.secrets import conceal
from supervisor.config.tasks import Task
from supervisor.git.commits import make_commit
from supervisor.git.entries import Entry
from supervisor.git.objects import Objects
from supervisor.git.refs import ref_safe, set_ref, work_ref
from supervisor.git.trailers import as_message, format_stamp, with_stamp
from supervisor.git.trees import apply
from supervisor.journal import causes
from supervisor.journal.records import AttemptRecord, Definition, RunRecord, TaskRecord, ViolationRecord
from supervisor.run.attempts.markers import with_markers
from supervisor.run.machine.events import Result
from supervisor.workspaces.protocol import Changes

KEPT = "its workspace is kept, and the next `run`, `land` or `clean` tries again to save it"
_PATCHES = {"unlandable": "what cannot land", "ignored": "what git ignores"}


def commit_message(run: str, record: TaskRecord, attempt: AttemptRecord, task: Task | None = None) -> str:
    """It has neither the child's output nor its command, since those may hold secrets."""
    given = task or record.definition or Definition()
    first_line = given.prompt.strip().partition("\n")[0]
    texts = (given.message, attempt.message, first_line, as_line(record.id))
    message = next(filter(None, (as_message(conceal(text or "")) for text in texts)), "A task's work")
    return with_stamp(message, format_stamp(run, record.id, record.scope.load()))


def save(objects: Objects, run: str, task: TaskRecord, attempt: AttemptRecord, changes: Changes) -> str:
    """Puts all of the work under refs, in scope or not, and returns the commit that has its files.

    It is never signed, since signing can fail. Its own ref comes last, to show that all is saved.
    """
    ref = work_ref(run, task.id, attempt.number)
    saved, commit, notes = None, attempt.base, list(changes.notes)
    for name, apart in changes.apart.items():
        set_ref(objects.git, kept := f"{ref}-{ref_safe(name)}", apart)
        if what := _PATCHES.get(name):
            notes.append(f"{what} is saved; `git diff-tree -p --binary {kept} | git apply` brings it back")
        else:
            notes.append(f"work that it left outside its files ({name}) is saved as {kept}")
            saved = kept  # unless it changed files too
    earlier = task.attempts[attempt.continues - 1].message if attempt.continues else None
    attempt.message = conceal(changes.message) if changes.message else earlier
    if changes.entries:
        tree = apply(objects, objects.tree_of(attempt.base), changes.entries)
        commit = make_commit(objects.git, tree, attempt.base, commit_message(run, task, attempt))
        set_ref(objects.git, saved := ref, commit)
    attempt.saved = saved
    if attempt.continues and attempt.started:
        attempt.undid_its_work = not changes.entries
        _note_what_is_not_redone(task, attempt, changes)
    attempt.unlandable = [change.path for change, _ in changes.unlandable]
    attempt.notes += notes
    return commit


def _note_what_is_not_redone(task: TaskRecord, attempt: AttemptRecord, changes: Changes) -> None:
    """The child may have found that the other side's version serves, so this is no failure."""
    changed = {entry.path for entry in changes.entries}
    attempt.left_out = [path for path in attempt.left_out if path not in changed]
    strays = {stray.path for earlier in task.attempts for stray in earlier.violations}
    if wanted := [path for path in attempt.left_out if path not in strays]:
        paths = abridged(wanted, 3)
        attempt.notes.append(f"its earlier change to {paths} could not be merged, and it did not redo that")


def judge_attempt(
    ownership: Ownership, run: RunRecord, scope: Scope, attempt: AttemptRecord, changes: list[Change]
) -> None:
    verdict = judge(changes, scope, ownership, run.config_files)
    attempt.violations = [ViolationRecord(*violation) for violation in verdict.violations]
    attempt.discarded = verdict.discarded


def outcome_of(
    objects: Objects,
    ownership: Ownership,
    run: str,
    record: TaskRecord,
    attempt: AttemptRecord,
    entries: list[Entry],
    commit: str,
    task: Task,
) -> Result | causes.AnyCause:
    """For an attempt that has been judged, and whose child succeeded. `commit` has its `entries`."""
    if attempt.violations:
        return causes.OutOfScope(count(len(attempt.violations), "path"))
    discarded = set(attempt.discarded)
    if kept := [entry for entry in entries if entry.path not in discarded]:
        if marked := with_markers(objects, ownership, record, task, kept):
            return causes.AttemptFailed(f"left conflict markers in {abridged(marked)}")
        message, tree = commit_message(run, record, attempt, task), objects.tree_of(commit)
        return Result((run, record.id), attempt.number, kept, message, commit, tree, task.needs, task.merges)
    return causes.NothingToLand("changed only paths that are discarded" if entries else "changed nothing")
