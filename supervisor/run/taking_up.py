"""What the journal and the refs say of each task as a run begins. For a new run, that is nothing."""

from typing import Literal

from boundary.words import abridged
from supervisor.errors import SuperviseError
from supervisor.git.branches import drop_branch
from supervisor.git.commits import commits_between
from supervisor.git.refs import run_branch, set_ref, work_ref
from supervisor.journal import causes
from supervisor.journal.records import RunRecord, ScopeRecord, TaskRecord
from supervisor.run.assembly import Assembly
from supervisor.run.landing.delivery import Delivery
from supervisor.run.landing.stranded import require_as_left
from supervisor.run.machine.events import (
    Arrival,
    ArrivalGroup,
    Began,
    Key,
    Result,
    Stacked,
    StoredRun,
    Target,
)
from supervisor.run.machine.turns import waits_since
from supervisor.run.recovery import up_to_date
from supervisor.run.scheduling.advice import overlap_advice
from supervisor.run.session import Session
from supervisor.run.workload import Assignment


def enrol(session: Session, run: RunRecord, assignment: Assignment) -> StoredRun:
    """The run with a record of each task. Nothing is written before it begins."""
    session.lock.sign(f"run {run.id}")
    assignment.configure(run)
    stored = up_to_date(session.repo, session.journal, run)
    for task in assignment.workload.tasks:
        record = stored.tasks.setdefault(task.id, TaskRecord(task.id, len(stored.tasks), "", ScopeRecord()))
        record.describe(task)
    return stored


#: A `resumed` run does again what failed, and takes up all that is owed. One that is `reopened` for a command
#: goes on only with what it had yet to finish.
Start = Literal["new", "resumed", "reopened"]


def take_up(
    session: Session, assembly: Assembly, stored: StoredRun, assignment: Assignment, start: Start
) -> Began:
    (run, records), tasks = stored, assignment.workload.tasks
    target = assembly.saved.target_of(run)
    assembly.require_workspaces(target)
    known = {run.id: stored}
    has_run = run.state != "running"
    tip, undelivered = _tip(session, assembly, target, known) if has_run else (run.head, [])
    has = assembly.saved.work_in(tip, stored, records.values(), target)
    notes = [*session.notes, *assignment.workload.warnings]
    wanted = {task.id for task in tasks}
    absent = [task for task in records.values() if task.state == "landed" and (run.id, task.id) not in has]
    stranded = {
        t.id
        for t in absent
        if t.id in wanted and run.has_yet_to_deliver(t) and session.repo.lookup(t.commit or "")
    }
    if lost := [task.id for task in absent if task.id not in stranded and not task.owed]:
        again = f"`supervise land --run {run.id} TASK` brings one back"
        notes.append(f"{abridged(lost)} landed, but is not on {run.target} now, and stays out; {again}")
    kept = {name for name in wanted if _keeps_its_work(session, records[name], (run.head, tip))}
    arrivals = []
    for task in tasks:
        needs = tuple(need for need in task.needs if need in wanted)
        arrival = Arrival(stored, task.id, task)
        # Work that rests on a task which is to run again is done again too.
        if _rests(run, records[task.id], start):
            arrival.rests = True
        elif task.id in kept and all(
            need in kept or records[need].state in causes.SUCCEEDED for need in needs
        ):
            arrival = assembly.saved.arrival(stored, records[task.id], task, with_work=True)
        elif task.id in stranded:
            arrival = assembly.saved.landed_before(stored, records[task.id])
            arrival.task = task
        elif records[task.id].state not in causes.SUCCEEDED and assembly.is_done(tip, task):
            arrival.outcome = causes.NothingToLand("its output is already there")
        arrival.needs = () if records[task.id].waives_needs else needs
        arrivals.append(arrival)
    if run.kind == "run" and run.invocation.isolation != "shared":
        to_run = [
            a.task
            for a in arrivals
            if a.task and not a.outcome and not a.rests and records[a.id].state not in causes.SUCCEEDED
        ]
        notes += overlap_advice(to_run, assignment.workload, assignment.ownership, run.jobs)
    owed, decided = [], session.journal.owed() if start != "new" else []
    if start == "reopened":
        decided = [(name, record) for name, record in decided if (name, record.id) in run.guests]
    for name, record in decided:
        if (name != run.id or record.id not in wanted) and (name, record.id) not in dict(undelivered):
            theirs = _known(session, known, session.journal.find_run(name))
            try:
                if theirs.tasks[record.id].owed:  # unless the user has merged it meanwhile
                    owed.append(assembly.gatherer.for_owed(theirs, theirs.tasks[record.id], target, tip))
            except SuperviseError as error:
                notes.append(f"{record.id} waits for `supervise run --resume --run {name}`: {error.message}")
    group = ArrivalGroup(target, tip, has, arrivals, notes)
    contenders = _contenders(assembly, group)
    began = Began(stored, group, undelivered, list(known.values()), owed, contenders, run.invocation.by_add)
    assembly.prepare_children(began)
    set_ref(session.repo.git, target.ref, tip)
    return began


def _rests(run: RunRecord, record: TaskRecord, start: Start) -> bool:
    awaits_its_start = record.state == "held" and record.holds[-1].kind == "start"
    if record.question or (awaits_its_start and start == "reopened"):  # its command may be the decision
        return True
    if isinstance(record.cause, causes.Stopped):  # a kill must not undo a `stop`
        return run.invocation.by_add or run.state != "finished"
    return start == "reopened" and record.state in (*causes.FAILURES, "skipped") and not record.owed


def _contenders(assembly: Assembly, group: ArrivalGroup) -> list[tuple[Result, tuple[Key, ...]]]:
    """Work that has been done again goes first, and then whatever has waited longest for its turn."""
    found: list[tuple[bool, float, Result]] = []
    for arrival in group.arrivals:
        run, record = arrival.stored.run, arrival.stored.tasks[arrival.id]
        since = waits_since(record)
        if since is None or record.state in causes.SUCCEEDED or not (last := record.last_saved):
            continue
        if commit := assembly.saved.repo.lookup(work_ref(run.id, record.id, last.number)):
            found.append((not arrival.outcome, since, assembly.saved.result_of(run.id, record, commit)))
    if not found:
        return []
    results = [result for *_, result in sorted(found, key=lambda each: each[:2])]
    rivals = assembly.lander(group.target).stacker.rivals_on(group.tip)
    return [(result, rivals.among(results[:place], result)) for place, result in enumerate(results)]


def _keeps_its_work(session: Session, record: TaskRecord, tips: tuple[str, str]) -> bool:
    """Work that was built on a provisional stack, and so on neither tip, may rest on what will not land."""
    attempt = record.last
    if record.state in causes.SUCCEEDED or not attempt or not attempt.accepted:
        return False
    return bool(record.holds) or any(session.repo.is_ancestor(attempt.base, tip) for tip in tips)


def _known(session: Session, known: dict[str, StoredRun], run: RunRecord) -> StoredRun:
    if run.id not in known:
        known[run.id] = up_to_date(session.repo, session.journal, run)
    return known[run.id]


def _tip(
    session: Session, assembly: Assembly, target: Target, known: dict[str, StoredRun]
) -> tuple[str, list[Stacked]]:
    """A run goes on from its branch as that is now, with the commits that have yet to reach it on top."""
    repo, journal, run = session.repo, session.journal, known[target.run].run
    head, commits = assembly.saved.head_of(target), []
    runs = {other.id: other for other in journal.runs()}
    for commit, _, (name, task, _) in commits_between(repo.git, run.head, head):
        if name in runs and task:
            stored = _known(session, known, runs[name])
            if (record := stored.tasks.get(task)) and (
                record.bound_for == run.target or stored.run.has_yet_to_deliver(record)
            ):
                commits.append(Stacked((name, task), commit))
    for stored in known.values():
        require_as_left(repo, stored, host=run.id)
    if run.target != run_branch(run.id):
        drop_branch(repo, run_branch(run.id), run.head)
    if run.invocation.by_add:  # what is undelivered comes by the landing queue again
        return head, []
    if not commits:
        keeps_base = run.invocation.base and run.head == run.base and repo.is_ancestor(run.base, head)
        return run.base if keeps_base else head, []
    delivery = Delivery(assembly.lander(target), assembly.saved, run.head, commits)
    delivery.stack_on(head)  # if it cannot, the run's end says why
    return delivery.tip, delivery.commits
