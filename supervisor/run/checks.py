"""`regenerate` and the check, each in a freshly reset workspace."""

import time
from pathlib import Path
from typing import NamedTuple

from boundary.verdict import Scope
from boundary.words import abridged
from supervisor.agents.plain import describe_status
from supervisor.errors import Interrupted
from supervisor.git.commits import make_commit
from supervisor.git.entries import Entry
from supervisor.git.trailers import format_stamp
from supervisor.git.trees import apply
from supervisor.journal.records import CheckRecord
from supervisor.processes.protocol import Command, shell
from supervisor.run.context import Context
from supervisor.workspaces.protocol import Request, SetupFailed


class Trial(NamedTuple):
    #: What was checked: the commit that was given, or that of `regenerate` on top of it.
    commit: str
    failure: str | None = None
    log: str | None = None


class _Failed(Exception):
    pass


def run_check(context: Context, commit: str, tip: str, what: str) -> Trial:
    """`tip` is the commit under the stack, whose lock files and manifests are known to agree."""
    ledger = context.ledger
    check, regenerate = ledger.run.check, context.ownership.spec.regenerate
    if not check and not regenerate:
        return Trial(commit)
    log, started, failure = ledger.new_log("(check)"), time.time(), None
    ledger.observer.checking(what)
    try:
        if regenerate:
            commit = _regenerate(context, regenerate, commit, tip, ledger.path(log))
        if check:
            ledger.run.checks += 1
            _run(context, "the check", check, Request(commit, ledger.path(log)))
    except (_Failed, SetupFailed) as error:
        failure = str(error)
    ledger.record_check(what, CheckRecord(commit, log, started, time.time(), failure))
    return Trial(commit, failure, log)


def _regenerate(context: Context, script: str, commit: str, tip: str, log: Path) -> str:
    entries = _run(context, "`regenerate`", script, Request(commit, log, setup_for=tip))
    if not entries:
        return commit
    objects = context.objects
    subject = f"Regenerate {abridged((repr(entry.path)[1:-1] for entry in entries), 2)}"
    message = f"{subject}\n\n{format_stamp(context.ledger.run.id, None, Scope())}"
    tree = apply(objects, objects.tree_of(commit), entries)
    return make_commit(objects.git, tree, commit, message, context.sign)


def _run(context: Context, name: str, script: str, request: Request) -> list[Entry]:
    """What the command changed among the `discard` paths."""
    workspace = context.workspaces.lease(request)
    try:
        with context.variables(workspace) as variables:
            ended = workspace.start(Command(shell(script), request.log, variables)).wait()
        assert ended
        if context.stopper.requested:  # a command that was told to stop proves nothing by exiting 0
            raise Interrupted
        if failure := describe_status(ended.status):
            raise _Failed(f"{name} {failure}")
        harvest = workspace.collect()
    finally:
        workspace.release()
    discard = context.ownership.discard
    edited = [entry.path for entry in harvest.entries if entry.old and entry.path not in discard]
    edited += (change.path for change, _ in harvest.unlandable if change.change != "added")
    if edited:  # it passed on a tree other than the one that would land
        raise _Failed(f"{name} edited tracked files: {abridged(edited)}")
    return [entry for entry in harvest.entries if entry.path in discard]
