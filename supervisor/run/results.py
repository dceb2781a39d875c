"""A child's work: saving it, judging it, and what becomes of it."""

import textwrap
from dataclasses import dataclass

from boundary.verdict import Change, Scope, judge
from boundary.words import count
from supervisor.git.commits import make_commit
from supervisor.git.entries import Entry, diff_trees
from supervisor.git.objects import Objects
from supervisor.git.refs import ref_safe, set_ref, work_ref
from supervisor.git.repository import Repository
from supervisor.git.trailers import format_stamp
from supervisor.git.trees import apply
from supervisor.journal.records import AttemptRecord, State, TaskRecord, ViolationRecord
from supervisor.run.context import Context
from supervisor.workspaces.protocol import Changes

KEPT = "its workspace is kept, and the next `run`, `land` or `clean` tries again to save it"


@dataclass(frozen=True)
class Result:
    """Work that passed the verdict, less what was discarded."""

    task: str
    entries: list[Entry]
    message: str


@dataclass(frozen=True)
class Fate:
    task: str
    state: State
    reason: str | None = None
    #: With the state 'checking': the work to check. None once it lies on the provisional stack.
    result: Result | None = None
    #: Whether another attempt could end differently.
    retry: bool = False
    check_log: str | None = None
    #: It is to run again, without using up one of its retries.
    free: bool = False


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


def save(objects: Objects, run: str, task: TaskRecord, attempt: AttemptRecord, harvest: Changes) -> None:
    """Puts all of the work under refs, in scope or not. Never signed, since signing can fail."""
    ref = work_ref(run, task.id, attempt.number)
    saved, notes = None, list(harvest.notes)
    for suffix, what, commit in (
        ("unlandable", "what cannot land", harvest.salvage),
        ("ignored", "what git ignores", harvest.ignored),
    ):
        if commit:
            set_ref(objects.git, apart := f"{ref}-{suffix}", commit)
            notes.append(f"{what} is saved; `git diff-tree -p --binary {apart} | git apply` brings it back")
    for name, commit in harvest.aside.items():
        set_ref(objects.git, saved := f"{ref}-{ref_safe(name)}", commit)
        notes.append(f"work that it left outside its files ({name}) is saved as {saved}")
    if harvest.entries:
        tree = apply(objects, objects.tree_of(attempt.base), harvest.entries)
        message = commit_message(run, task, attempt.summary)
        set_ref(objects.git, saved := ref, make_commit(objects.git, tree, attempt.base, message))
    # Only now: recovery wipes the workspace of an attempt that says it is saved.
    attempt.saved = saved
    attempt.unlandable = [change.path for change, _ in harvest.unlandable]
    attempt.notes += notes


def saved_entries(repo: Repository, attempt: AttemptRecord) -> list[Entry]:
    return diff_trees(repo.git, attempt.base, repo.resolve(attempt.saved)) if attempt.saved else []


def judge_attempt(context: Context, scope: Scope, attempt: AttemptRecord, changes: list[Change]) -> None:
    verdict = judge(changes, scope, context.ownership, context.ledger.run.config_files)
    attempt.violations = [ViolationRecord(*violation) for violation in verdict.violations]
    attempt.discarded = verdict.discarded


def fate_of(context: Context, task: TaskRecord, attempt: AttemptRecord, entries: list[Entry]) -> Fate:
    """For an attempt that has been judged, and whose child succeeded."""
    if attempt.violations:
        reason = f"changed {count(len(attempt.violations), 'path')} outside its scope"
        return Fate(task.id, "rejected", reason, retry=True)
    discarded = set(attempt.discarded)
    if kept := [entry for entry in entries if entry.path not in discarded]:
        message = commit_message(context.ledger.run.id, task, attempt.summary)
        return Fate(task.id, "checking", result=Result(task.id, kept, message))
    return Fate(
        task.id, "unchanged", "changed only paths that are discarded" if entries else "changed nothing"
    )
