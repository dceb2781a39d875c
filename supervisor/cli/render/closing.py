"""The lines that end the account of a run: the tally, where the work is, and the next step."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from boundary.words import abridged, count
from supervisor.cli.render.outcomes import Line, tally
from supervisor.config.units import format_duration
from supervisor.git.refs import run_branch
from supervisor.journal import causes
from supervisor.journal.logs import BACKGROUND_LOG, tail
from supervisor.journal.store import Journal
from supervisor.reports.snapshot import Snapshot


def why_it_stopped(now: Snapshot) -> tuple[str, str]:
    """For a run that met an error or was killed: that, and what to do."""
    run, again = now.run, "`supervise run --resume`. No work is lost"
    log = now.repo.state_dir / BACKGROUND_LOG if now.repo and run.invocation.by_add else None
    said = f"see {log}; then " if log and tail(log, 1) else ""
    if run.error:
        return (
            f"run {run.id} was stopped by an error: {run.error}",
            f"{run.hint or 'mend that'}; {said or 'then '}{again}",
        )
    return f"run {run.id} was killed", f"{said}go on with {again}"


def _which(now: Snapshot) -> str:
    """The flag that `--resume` needs to take this run."""
    with contextlib.closing(Journal(now.repo.state_dir)) if now.repo else contextlib.nullcontext() as journal:
        last = journal.last_run() if journal else None
    return f" --run {now.run.id}" if last and last.id != now.run.id else ""


def lines(outcome: Snapshot) -> Iterator[Line]:
    run, tasks = outcome.run, outcome.tasks
    everything = [task for _, task in outcome.everything]
    took = f" in {format_duration(run.ended - run.started)}" if run.ended else ""
    yield [
        (tally(everything) or "No tasks", "bold"),
        f"{took}; {count(run.checks, 'check')}." if run.is_checked else f"{took}.",
    ]
    landed = [task for task in tasks if task.state == "landed"]
    parked = run_branch(run.id)
    stranded = [task for task in landed if run.has_yet_to_deliver(task)]
    was_merged_by_hand = stranded and all(task.id in outcome.delivered for task in stranded)
    if run.kind == "compare":
        return
    if run.state == "interrupted":
        kept = f" What has landed so far is on {parked}." if any(t.branch == parked for t in landed) else ""
        again = "supervise run --resume" if run.kind == "run" else "the same command"
        if run.error or (outcome.was_killed and run.invocation.by_add):
            message, hint = why_it_stopped(outcome)
            yield [(f"{message[0].upper()}{message[1:]}.", "red"), f"{kept} Next: {hint}"]
        else:
            yield [("Interrupted.", "yellow"), f"{kept} Go on with: {again}"]
    elif run.obstacle and not was_merged_by_hand and (stranded or not landed):
        names = abridged(task.id for task in stranded)
        what = f"{run.target} was not moved" + (f" for {names}" if len(stranded) < len(landed) else "")
        yield [(f"{what}: ", "red"), run.obstacle]
        place = f"on {parked}" if any(t.branch == parked for t in landed) else f"at {run.head[:10]}"
        yield [f"  The commits are {place}. When the way is clear: supervise land {run.id}"]
    elif run.state != "running":
        arrived = (task for task in landed if task.id in outcome.delivered)
        places = (run.target if run.has_yet_to_deliver(t) else t.branch or run.target for t in arrived)
        branches = list(dict.fromkeys(places))
        if branches:
            yield [
                f"The work is on {abridged(branches)}",
                f", at {run.head[:10]}." if branches == [run.target] and not run.obstacle else ".",
            ]
        missing = [task for task in landed if task.id not in outcome.delivered]
        if due := [task.id for task in missing if task.bound_for or run.has_yet_to_deliver(task)]:
            yield [("Not delivered yet: ", "yellow"), abridged(due)]
        if gone := [task.id for task in missing if task.id not in due]:
            yield [("Dropped or squashed since: ", "yellow"), abridged(gone)]
    if run.failed_guests:
        names, where = abridged(run.failed_guests), f". See: supervise report {run.id}"
        yield [("Taken up for you, without success: ", "red"), names, where]
    if held := sum(task.state == "held" for task in everything):
        yield [(f"Waiting for you: {count(held, 'task')}.", "yellow"), " Decide with: supervise review"]
    is_owed = run.state in ("waiting", "finished") and any(t.owed and t.state == "failed" for t in tasks)
    follows_by_itself = held and run.invocation.by_add
    is_pending = run.state == "waiting" and any(task.state == "pending" for task in tasks)
    if is_owed or (is_pending and not follows_by_itself):
        yield [f"{'Then go' if held else 'Go'} on with: supervise run --resume{_which(outcome)}"]
    if run.state == "parked":
        reasons = Counter(task.reason for task in tasks if isinstance(task.cause, causes.Parked))
        cause = (reasons and reasons.most_common(1)[0][0]) or "parked: the rest cannot start"
        yield [(cause[0].upper() + cause[1:] + ".", "yellow"), " Go on with: supervise run --resume"]
    if landed and not run.is_checked:
        advice = "set 'check' in ownership.yaml, or pass --check."
        if run.invocation.by_add:
            advice = "set 'check' in ownership.yaml, which `supervise plan --write` proposes."
        yield [("Nothing was checked: ", "yellow"), advice]
