"""Saving a child's work under refs, and judging it by its scope."""

import textwrap

from boundary.ownership import Ownership
from boundary.verdict import Change, Scope, judge
from boundary.weave import adds_markers, adds_separator
from boundary.words import abridged, count
from supervisor.config.tasks import Task
from supervisor.git.commits import make_commit
from supervisor.git.entries import Entry
from supervisor.git.merging import text_of
from supervisor.git.objects import Objects
from supervisor.git.refs import list_refs, ref_safe, set_ref, work_ref
from supervisor.git.trailers import format_stamp
from supervisor.git.trees import apply, file_at
from supervisor.journal import causes
from supervisor.journal.records import AttemptRecord, RunRecord, TaskRecord, ViolationRecord
from supervisor.run.machine.events import Result
from supervisor.workspaces.protocol import Changes

KEPT = "its workspace is kept, and the next `run`, `land` or `clean` tries again to save it"


def label(run: str, attempt: int, task: str) -> str:
    """Names a workspace by the work that it holds."""
    return f"{run} {attempt} {task}"


def parse_label(text: str) -> tuple[str, int, str]:
    run, attempt, task = text.split(" ", 2)
    return run, int(attempt), task


def commit_message(run: str, task: TaskRecord, summary: str | None) -> str:
    subject = " ".join(f"{task.id}: {task.title}".split()).removesuffix(":")
    subject = subject if len(subject) <= 72 else subject[:71] + "…"
    # Indented and labelled, so that a child's words cannot pass for a trailer.
    said = textwrap.fill(f"Summary: {summary}", 72, subsequent_indent="  ") + "\n\n" if summary else ""
    text = "".join(char for char in f"{subject}\n\n{said}" if char.isprintable() or char == "\n")
    return text + format_stamp(run, task.id, task.scope.load())


def save(objects: Objects, run: str, task: TaskRecord, attempt: AttemptRecord, changes: Changes) -> str:
    """Puts all of the work under refs, in scope or not, and returns the commit that has its files.

    It is never signed, since signing can fail. Its own ref comes last, to show that all is saved.
    """
    ref = work_ref(run, task.id, attempt.number)
    saved, commit, notes = None, attempt.base, list(changes.notes)
    for suffix, what, apart in (
        ("unlandable", "what cannot land", changes.salvage),
        ("ignored", "what git ignores", changes.ignored),
    ):
        if apart:
            set_ref(objects.git, name := f"{ref}-{suffix}", apart)
            notes.append(f"{what} is saved; `git diff-tree -p --binary {name} | git apply` brings it back")
    for name, apart in changes.aside.items():
        set_ref(objects.git, saved := f"{ref}-{ref_safe(name)}", apart)
        notes.append(f"work that it left outside its files ({name}) is saved as {saved}")
    if changes.entries:
        tree = apply(objects, objects.tree_of(attempt.base), changes.entries)
        commit = make_commit(objects.git, tree, attempt.base, commit_message(run, task, attempt.summary))
        set_ref(objects.git, saved := ref, commit)
    attempt.saved = saved
    if attempt.continues and attempt.started:
        attempt.undid_its_work = not changes.entries
        _note_what_is_not_redone(attempt, changes)
    attempt.unlandable = [change.path for change, _ in changes.unlandable]
    attempt.notes += notes
    return commit


def _note_what_is_not_redone(attempt: AttemptRecord, changes: Changes) -> None:
    """The child may have found that the other side's version serves, so this is no failure."""
    changed = {entry.path for entry in changes.entries}
    attempt.left_out = [path for path in attempt.left_out if path not in changed]
    if attempt.left_out:
        paths = abridged(attempt.left_out, 3)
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
        if marked := _with_markers(objects, ownership, record, task, kept):
            return causes.AttemptFailed(f"left conflict markers in {abridged(marked)}")
        message, tree = commit_message(run, record, attempt.summary), objects.tree_of(commit)
        return Result((run, record.id), attempt.number, kept, message, commit, tree, task.needs, task.merges)
    return causes.NothingToLand("changed only paths that are discarded" if entries else "changed nothing")


def _with_markers(
    objects: Objects, ownership: Ownership, record: TaskRecord, task: Task, entries: list[Entry]
) -> list[str]:
    """Looks at the files that are merged; and at all, once the task was given markers, which it may move."""
    given, found = [attempt for attempt in record.attempts if attempt.conflicts], []
    conflicts = {path for attempt in given for path in attempt.conflicts}
    unmarked = record.attempts[given[0].continues - 1] if given and given[0].continues else None

    def is_marked(path: str, before: bytes, after: bytes) -> bool:
        return adds_markers(before, after) or (path in conflicts and adds_separator(path, before, after))

    for path, old, new in entries:
        is_merged = path in ownership.merge or (task.merges and old)
        if not new or not (is_merged or given):
            continue
        before, after = text_of(objects, old), text_of(objects, new)
        if is_merged and adds_markers(before, after):
            found.append(path)
        elif unmarked and is_marked(path, before, after):
            was, own = _change_by(objects, unmarked, path)  # what it wrote by then is its own text
            if is_marked(path, before + b"\n" + own, after + b"\n" + was):
                found.append(path)
    return found


def _change_by(objects: Objects, attempt: AttemptRecord, path: str) -> tuple[bytes, bytes]:
    """A file as the attempt found it and as it left it. Both are empty if its saved work is gone."""
    commit = list_refs(objects.git, attempt.saved).get(attempt.saved) if attempt.saved else None
    if not commit:
        return b"", b""
    was, own = (file_at(objects, objects.tree_of(it), path) for it in (attempt.base, commit))
    return text_of(objects, was), text_of(objects, own)
