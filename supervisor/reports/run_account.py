"""How a run stands: where its work is, and what to do next. For the terminal, the JSON and the page."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from boundary.words import abridged, count
from supervisor.git.refs import run_branch
from supervisor.journal import causes
from supervisor.journal.logs import BACKGROUND_LOG, tail
from supervisor.journal.store import Journal
from supervisor.reports.remarks import Remark
from supervisor.reports.snapshot import Snapshot
from supervisor.reports.task_account import NOT_DELIVERED, resume_command, verdict

REVIEW = "supervise review"


def label(now: Snapshot) -> str:
    """The run's state, unless its tasks tell otherwise. Another run may have taken some of them up."""
    states = {task.state for task in now.tasks}
    if now.run.state not in ("finished", "waiting"):
        return now.run.state
    if states & causes.OPEN or any(map(now.needs_resuming, now.tasks)):
        return "running" if states & causes.UNDER_WAY else "waiting"
    is_blocked = any(verdict(*each).label == NOT_DELIVERED for each in now.everything)
    return NOT_DELIVERED if is_blocked else "finished"


def how_to_resume(now: Snapshot) -> str:
    """It names the run unless `--resume` would take that by itself."""
    with contextlib.closing(Journal(now.repo.state_dir)) if now.repo else contextlib.nullcontext() as journal:
        last = journal.last_run() if journal else None
    return resume_command(now.run.id if last and last.id != now.run.id else None)


def why_it_stopped(now: Snapshot, resume: str | None = None) -> tuple[str, str]:
    """For a run that met an error or was killed: that, and what to do."""
    run, again = now.run, f"`{resume or how_to_resume(now)}`. No work is lost"
    log = now.repo.state_dir / BACKGROUND_LOG if now.repo and run.invocation.by_add else None
    said = f"see {log}; then " if log and tail(log, 1) else ""
    if run.error:
        return (
            f"run {run.id} was stopped by an error: {run.error}",
            f"{run.hint or 'mend that'}; {said or 'then '}{again}",
        )
    return f"run {run.id} was killed", f"{said}go on with {again}"


def remarks(now: Snapshot, resume: str | None = None) -> Iterator[Remark]:
    run, tasks = now.run, now.tasks
    if run.kind == "compare":
        return
    yield from _interruption(now, resume) if run.state == "interrupted" else _where_the_work_is(now)
    if run.failed_guests:
        names, lead = abridged(run.failed_guests), "Taken up for you, without success: "
        yield Remark(f"{names}. See", f"supervise report {run.id}", lead, "bad")
    if held := sum(task.state == "held" for _, task in now.everything):
        yield Remark(" Decide with", REVIEW, f"Waiting for you: {count(held, 'task')}.", "warning")
    is_owed = run.state in ("waiting", "finished") and any(t.owed and t.state == "failed" for t in tasks)
    follows_by_itself = held and run.invocation.by_add
    is_pending = run.state == "waiting" and any(task.state == "pending" for task in tasks)
    if is_owed or (is_pending and not follows_by_itself):
        yield Remark(f"{'Then go' if held else 'Go'} on with", resume or how_to_resume(now))
    if run.state == "parked":
        reasons = Counter(task.reason for task in tasks if isinstance(task.cause, causes.Parked))
        cause = (reasons and reasons.most_common(1)[0][0]) or "parked: the rest cannot start"
        yield Remark(" Go on with", resume or how_to_resume(now), _sentence(cause), "warning")
    if not run.is_checked and any(task.state == "landed" for task in tasks):
        advice = "set 'check' in ownership.yaml, or pass --check."
        if run.invocation.by_add:
            advice = "set 'check' in ownership.yaml, which `supervise plan --write` proposes."
        yield Remark(advice, None, "Nothing was checked: ", "warning")


def _interruption(now: Snapshot, resume: str | None) -> Iterator[Remark]:
    run, parked = now.run, run_branch(now.run.id)
    has_landed = any(task.state == "landed" and task.branch == parked for task in now.tasks)
    kept = f" What has landed so far is on {parked}." if has_landed else ""
    if run.error or (now.was_killed and run.invocation.by_add):
        message, hint = why_it_stopped(now, resume)
        yield Remark(f"{kept} Next: {hint}", None, _sentence(message), "bad")
    elif run.kind == "run":
        yield Remark(f"{kept} Go on with", resume or how_to_resume(now), "Interrupted.", "warning")
    else:
        yield Remark(f"{kept} Go on with: the same command", None, "Interrupted.", "warning")


def _where_the_work_is(now: Snapshot) -> Iterator[Remark]:
    run, parked = now.run, run_branch(now.run.id)
    landed = [task for task in now.tasks if task.state == "landed"]
    stranded = [task for task in landed if run.has_yet_to_deliver(task)]
    was_merged_by_hand = stranded and all(task.id in now.delivered for task in stranded)
    if run.obstacle and not was_merged_by_hand and (stranded or not landed):
        names = abridged(task.id for task in stranded)
        what = f"{run.target} was not moved" + (f" for {names}" if len(stranded) < len(landed) else "")
        yield Remark(run.obstacle, None, f"{what}: ", "bad")
        place = f"on {parked}" if any(t.branch == parked for t in landed) else f"at {run.head[:10]}"
        yield Remark(f"The commits are {place}. When the way is clear", f"supervise land {run.id}")
    elif run.state != "running":
        arrived = (task for task in landed if task.id in now.delivered)
        places = (run.target if run.has_yet_to_deliver(t) else t.branch or run.target for t in arrived)
        if branches := list(dict.fromkeys(places)):
            head = f", at {run.head[:10]}" if branches == [run.target] and not run.obstacle else ""
            yield Remark(f"The work is on {abridged(branches)}{head}.")
        missing = [task for task in landed if task.id not in now.delivered]
        if due := [task.id for task in missing if task.bound_for or run.has_yet_to_deliver(task)]:
            yield Remark(abridged(due), None, "Not delivered yet: ", "warning")
        if gone := [task.id for task in missing if task.id not in due]:
            yield Remark(abridged(gone), None, "Dropped or squashed since: ", "warning")


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
