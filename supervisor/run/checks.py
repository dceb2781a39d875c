"""One trial of a stack: `regenerate` and the check, with their record in the journal."""

import time
from pathlib import Path
from typing import NamedTuple

from boundary.verdict import Scope
from boundary.words import abridged
from supervisor.git.commits import make_commit
from supervisor.git.trailers import format_stamp
from supervisor.git.trees import apply
from supervisor.journal.records import CheckRecord
from supervisor.run.checker import StepFailed
from supervisor.run.context import Context


class Trial(NamedTuple):
    #: What was checked: the commit that was given, or that of `regenerate` on top of it.
    commit: str
    failure: str | None = None
    log: str | None = None


def run_check(context: Context, commit: str, tip: str, what: str) -> Trial:
    """`tip` is the commit under the stack."""
    ledger = context.ledger
    check, regenerate = ledger.run.check, context.ownership.spec.regenerate
    if not check and not regenerate:
        return Trial(commit)
    log, started, failure = ledger.new_log("(check)"), time.time(), None
    context.pins.add(commit)
    ledger.observer.checking(what)
    try:
        if regenerate:
            commit = _regenerate(context, regenerate, commit, tip, ledger.path(log))
        if check:
            ledger.run.checks += 1
            context.checker.check(check, commit, tip, ledger.path(log), context.variables)
    except StepFailed as error:
        failure = str(error)
    ledger.record_check(what, CheckRecord(commit, log, started, time.time(), failure))
    return Trial(commit, failure, log)


def _regenerate(context: Context, script: str, commit: str, tip: str, log: Path) -> str:
    entries, dropped = context.checker.regenerate(script, commit, tip, log, context.variables)
    if dropped:
        context.ledger.note(
            f"`regenerate` also changed {abridged(dropped)}; only `discard` paths land from it"
        )
    if not entries:
        return commit
    objects = context.objects
    subject = f"Regenerate {abridged((repr(entry.path)[1:-1] for entry in entries), 2)}"
    message = f"{subject}\n\n{format_stamp(context.ledger.run.id, None, Scope())}"
    tree = apply(objects, objects.tree_of(commit), entries)
    commit = make_commit(objects.git, tree, commit, message, context.sign)
    context.pins.add(commit)
    return commit
