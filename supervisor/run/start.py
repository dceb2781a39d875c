"""`run`: a new run, or an earlier one taken up again."""

import contextlib
import os
from typing import Literal

import msgspec

from boundary.ownership import TASKS_FILE
from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.branches import advance_branch
from supervisor.git.commits import commits_between
from supervisor.git.preflight import require_head
from supervisor.git.refs import run_branch
from supervisor.git.repository import Repository
from supervisor.journal.lock import STARTING
from supervisor.journal.queue import waiting
from supervisor.journal.records import Invocation, RunRecord
from supervisor.journal.store import Journal
from supervisor.processes import fork_server
from supervisor.reports.snapshot import Snapshot, add_guests, snapshot_of
from supervisor.run.assembly import Assembly
from supervisor.run.landing.saved_work import stored_run
from supervisor.run.machine.events import RunAbandoned, StoredRun, Superseded
from supervisor.run.observer import Observer
from supervisor.run.opening import new_run
from supervisor.run.recovery import tell_machine
from supervisor.run.retention import prune
from supervisor.run.scope_notes import scope_mistakes
from supervisor.run.session import Session, open_session
from supervisor.run.stopper import Stopper
from supervisor.run.taking_up import enrol, take_up
from supervisor.run.workload import Assignment, load

Mode = Literal["plain", "resume", "fresh"]


def with_default_file(repo: Repository, invocation: Invocation) -> Invocation:
    if invocation.file or invocation.tasks:
        return invocation
    here = os.path.abspath(TASKS_FILE)
    return msgspec.structs.replace(
        invocation, file=here if os.path.exists(here) else str(repo.root / TASKS_FILE)
    )


def start_run(
    repo: Repository, asked: Invocation, mode: Mode, named: str | None, observer: Observer, stopper: Stopper
) -> Snapshot:
    """`named` is the run to resume, if the user has said which."""
    fork_server.start_early()
    with open_session(repo, STARTING) as session:
        journal, notes = session.journal, session.notes
        runs = [run for run in journal.runs() if run.kind == "run"]
        last = journal.last_run()
        resumed = _to_resume(journal, runs, asked, named) if mode == "resume" else None
        invocation = _merged(resumed, asked) if resumed else with_default_file(repo, asked)
        if not invocation.branch:
            require_head(repo)  # before the owners are found to be missing for that very reason
        assignment = load(repo, invocation, journal.tasks(resumed.id) if resumed else ())
        if last and last.unfinished and mode == "plain":
            hint = "take it up with `supervise run --resume`, or start over with `supervise run --fresh`"
            raise SuperviseError(f"run {last.id} was {last.state}", hint)
        run = resumed or new_run(repo, invocation)
        if not resumed and last and last.unfinished:
            _abandon(session, last)
        if not resumed:
            notes += scope_mistakes(repo, run.base, assignment.workload.tasks, assignment.ownership)
        if mode == "plain":
            notes += landed_already(journal, invocation, assignment)
        if earlier := [item.task.id for item in waiting(journal) if item.run.id != run.id]:
            notes.append(f"work of earlier runs still awaits `supervise review`: {abridged(earlier)}")
        invocation.redo |= mode == "fresh"
        run.invocation = invocation
        if resumed and resumed is not runs[0]:
            journal.make_newest(run.id)
        stored = enrol(session, run, assignment)
        with contextlib.closing(Assembly(session, stored, assignment, stopper)) as assembly:
            began = take_up(session, assembly, stored, assignment, "resumed" if mode == "resume" else "new")
            if mode != "resume":  # only now is the run sure to start
                began.group.notes += _supersede(journal, stored)
            assembly.work(observer, began)
        prune(repo, journal)
        outcome = snapshot_of(repo, journal, run, list(stored.tasks.values()))
        return add_guests(repo, journal, outcome) if invocation.by_add else outcome


def landed_already(journal: Journal, invocation: Invocation, assignment: Assignment) -> list[str]:
    """A warning, if earlier runs have landed some of these tasks. A map knows its finished items itself."""
    tasks = (
        task for task in assignment.workload.tasks if not task.item or task.item.output == task.item.path
    )
    wanted, landed = {(task.id, task.title) for task in tasks}, dict[str, list[str]]()
    for run in journal.runs():
        is_alike = _has_same_tasks(run, invocation) and run.invocation.branch == invocation.branch
        if wanted and run.kind == "run" and is_alike:
            done = [t for t in journal.tasks(run.id) if t.state == "landed" and (t.id, t.title) in wanted]
            wanted -= {(task.id, task.title) for task in done}
            if done:
                landed[run.id] = [task.id for task in done]
    if not landed:
        return []
    names = abridged(name for names in landed.values() for name in names)
    if len(landed) > 1:  # to resume one of them would redo what the others landed
        return [f"{names} already landed in earlier runs, and will be done again; `--only ID` picks tasks"]
    (name,) = landed
    how = f"to run only the rest, use `supervise run --resume --run {name}` in place of this run"
    return [f"{names} already landed in run {name}, and will be done again; {how}"]


def _has_same_tasks(run: RunRecord, asked: Invocation) -> bool:
    return (asked.file, asked.tasks) == (run.invocation.file, run.invocation.tasks)


def _to_resume(
    journal: Journal, runs: list[RunRecord], asked: Invocation, named: str | None
) -> RunRecord | None:
    if named:
        name = journal.find_run(named).id
        if run := next((run for run in runs if run.id == name and run.state != "abandoned"), None):
            return run
        raise SuperviseError(f"run {name} cannot be resumed", "land its saved work with `supervise land`")
    found = journal.last_run()
    if found and not found.unfinished and (asked.file or asked.tasks):
        found = next((run for run in runs if _has_same_tasks(run, asked)), None)
    return found if found and found.state != "abandoned" else None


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


def _supersede(journal: Journal, new: StoredRun) -> list[str]:
    """Sets aside what is owed on the new run's tasks, lest they be done twice. Returns notes for the user."""
    notes, still_owed = [], []
    for name, task in journal.owed():
        run, twin = journal.find_run(name), new.tasks.get(task.id)
        is_alike = _has_same_tasks(run, new.run.invocation) and run.target == new.run.target
        has_work = task.state == "landed" or (task.last and task.last.accepted)
        if is_alike and twin and twin.title == task.title and not has_work:
            tell_machine(journal, Superseded(name, task))
            notes.append(f"this run does {task.id} anew, so your decision in run {name} is set aside")
        else:
            still_owed.append(task.id)
    if still_owed:
        notes.append(f"what you decided on {abridged(still_owed)} takes effect with `supervise run --resume`")
    return notes


def _abandon(session: Session, run: RunRecord) -> None:
    repo, stored = session.repo, stored_run(session.journal, run)
    target = repo.lookup(f"refs/heads/{run.target}") or run.base
    ahead = commits_between(repo.git, run.head, target, run.base) if repo.lookup(run.head) else []
    if landed := [stamp.task for _, _, stamp in ahead if stamp.task]:
        refusal = advance_branch(repo, run_branch(run.id), run.head)
        place = f"at {run.head}" if refusal else f"on the branch {run_branch(run.id)}"
        session.notes.append(f"what the interrupted run had landed stays {place}: {abridged(landed)}")
    tell_machine(session.journal, RunAbandoned(stored))
