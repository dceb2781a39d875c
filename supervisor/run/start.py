"""`run`: a new run, or the last one taken up again."""

import os
from functools import partial
from typing import Literal

import msgspec

from boundary.ownership import TASKS_FILE
from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.branches import advance_branch
from supervisor.git.commits import stamped_commits
from supervisor.git.preflight import require_head
from supervisor.git.refs import run_branch
from supervisor.git.repository import Repository
from supervisor.journal.queue import waiting
from supervisor.journal.records import Invocation, RunRecord
from supervisor.reports.snapshot import Snapshot
from supervisor.run.ledger import Observer
from supervisor.run.opening import new_run
from supervisor.run.recovery import reopen, take_up
from supervisor.run.session import Session, open_session
from supervisor.run.stopper import Stopper
from supervisor.run.workload import load

Mode = Literal["plain", "resume", "fresh"]


def with_default_file(repo: Repository, invocation: Invocation) -> Invocation:
    if invocation.file or invocation.tasks:
        return invocation
    here = os.path.abspath(TASKS_FILE)
    return msgspec.structs.replace(
        invocation, file=here if os.path.exists(here) else str(repo.root / TASKS_FILE)
    )


def start_run(
    repo: Repository, asked: Invocation, mode: Mode, observer: Observer, stopper: Stopper
) -> Snapshot:
    with open_session(repo, "a run that is starting") as session:
        last = next((run for run in session.journal.runs() if run.kind == "run"), None)
        resumed = last if last and mode == "resume" and _continues(last, asked) else None
        invocation = _merged(resumed, asked) if resumed else with_default_file(repo, asked)
        if not invocation.branch:
            require_head(repo)  # before the owners are found to be missing for that very reason
        assignment = load(repo, invocation)
        if last and last.unfinished and mode == "plain":
            hint = "take it up with `supervise run --resume`, or start over with `supervise run --fresh`"
            raise SuperviseError(f"run {last.id} was {last.state}", hint)
        run = resumed or new_run(repo, invocation)
        if resumed:
            reopen(repo, run)
        elif last and last.unfinished:
            _abandon(session, last)
        if earlier := [item.task.id for item in waiting(session.journal) if item.run.id != run.id]:
            session.notes.append(f"work of earlier runs still awaits `supervise review`: {abridged(earlier)}")
        invocation.redo |= mode == "fresh"
        run.invocation, run.notes = invocation, []
        foreknown = partial(take_up, tasks=assignment.workload.tasks)
        return session.carry_out(run, assignment, foreknown, observer, stopper)


def _continues(last: RunRecord, asked: Invocation) -> bool:
    if last.unfinished:
        return True
    same = (asked.file, asked.tasks) in ((None, []), (last.invocation.file, last.invocation.tasks))
    return same and last.state in ("finished", "waiting")


def _merged(run: RunRecord, asked: Invocation) -> Invocation:
    earlier = run.invocation
    for flag, old, new in (("--branch", earlier.branch, asked.branch), ("--base", earlier.base, asked.base)):
        if new not in (None, old):
            raise SuperviseError(
                f"run {run.id} began with another {flag}", f"leave out {flag}, or use --fresh"
            )
    given = {
        key: value for key, value in msgspec.structs.asdict(asked).items() if value not in (None, [], False)
    }
    if asked.file or asked.tasks:
        given = {"file": None, "tasks": [], "only": []} | given
    return msgspec.structs.replace(earlier, **given | {"wait": asked.wait})


def _abandon(session: Session, run: RunRecord) -> None:
    repo = session.repo
    target = repo.lookup(f"refs/heads/{run.target}") or run.base
    if repo.lookup(run.head) and stamped_commits(repo.git, run.id, run.head, target):
        refusal = advance_branch(repo, run_branch(run.id), run.head)
        place = f"at {run.head}" if refusal else f"on the branch {run_branch(run.id)}"
        session.notes.append(f"what the interrupted run had landed stays {place}")
    run.state = "abandoned"
    session.journal.write(run.id, run)
