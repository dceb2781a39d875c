"""What `status` shows: the newest run as a table, what to do next, and what is left in earlier runs."""

from collections.abc import Iterator

from supervisor.cli.render import closing, map_text, outcomes, pool_text
from supervisor.cli.render.outcomes import Line
from supervisor.git.repository import Repository
from supervisor.journal.causes import FAILURES, SUCCEEDED, UNDER_WAY
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.maps import Map, folded
from supervisor.reports.remarks import task_argument
from supervisor.reports.snapshot import Snapshot, snapshot
from supervisor.reports.task_account import detail, has_new_edits, own_steps, state_name, verdict, waiting

_ROWS = 40
_MOST_NOTES = 5


def lines(now: Snapshot, width: int) -> Iterator[Line]:
    yield [(f"Run {now.run.id}", "bold"), f" is {now.run.state}."]
    tasks: list[TaskRecord] = []
    for entry in folded(now.tasks):
        if not isinstance(entry, Map):
            tasks.append(entry)
        elif entry.is_open and now.run.state == "running":
            yield map_text.bar(entry, width)
            yield from map_text.setbacks(entry)
            tasks += map_text.running(entry)
        else:
            yield from map_text.account(entry, None)
    tasks += (task for guest in now.guests for task in guest.tasks)
    parts = {id(task): part for part, task in now.everything}
    if len(tasks) > _ROWS:
        tasks = sorted(
            tasks, key=lambda t: (t.state not in UNDER_WAY, t.state in SUCCEEDED, t.state == "pending")
        )
    yield from outcomes.table(tasks[:_ROWS], width, lambda task: verdict(parts[id(task)], task).detail)
    if len(tasks) > _ROWS:
        yield [f"  and {len(tasks) - _ROWS:,} more"]
    if pools := list(pool_text.table(now)):
        yield from ([], *pools, [])
    if now.run.invocation.by_add:  # nobody saw them as they came
        for note in now.run.notes[-_MOST_NOTES:]:
            yield [("note: ", "yellow"), note]
    yield from closing.lines(now)
    yield from _next_steps([(parts[id(task)], task) for task in tasks[:_ROWS]], now.run.state == "running")


def _next_steps(tasks: list[tuple[Snapshot, TaskRecord]], is_live: bool) -> Iterator[Line]:
    ended = []
    for part, task in tasks:
        if task.question:
            first, *rest = task.question.text.split("\n")
            yield [(task.id, "bold"), " asks: ", first]
            for line in rest:
                yield ["    ", line]
        if task.question or (task.obstacle and is_live) or has_new_edits(task):
            yield from outcomes.remark_lines(own_steps(task, part.name_in_commands))
        elif task.state in (*FAILURES, "cancelled", "skipped"):
            ended.append(task_argument(task.id, part.name_in_commands))
    if ended:
        name = ended[0] if len(ended) == 1 else "TASK"
        yield [f"See why with: supervise show {name}   Have it tried again with: supervise retry {name}"]


def earlier(repo: Repository, journal: Journal, now: Snapshot) -> Iterator[Line]:
    """The other runs' tasks that are owed or held, and the last of them that was cut off."""
    shown = {(part.run.id, task.id) for part, task in now.everything}
    left = {(run, task.id) for run, task in (*journal.owed(), *journal.tasks_in("held"))} - shown
    for run in sorted({run for run, _ in left}):
        older = snapshot(repo, journal, run)
        for task in [task for task in older.tasks if (run, task.id) in left][:_ROWS]:
            why = detail(task) if task.state == "held" else waiting(older, task)
            why = why or state_name(task.state)
            yield [outcomes.MARKS[task.state], " ", (task.id, "bold"), f" of run {run}  {why}"]
    last = journal.last_run()
    if last and last.id != now.run.id and (last.unfinished or _has_pending(journal, last)):
        yield [
            (f"Run {last.id} is unfinished.", "yellow"),
            f" Go on with: supervise run --resume --run {last.id}",
            "   Or give it up: supervise stop --all"
            if last.unfinished and now.run.state != "running"
            else "",
        ]


def _has_pending(journal: Journal, run: RunRecord) -> bool:
    """Whether it has tasks that could go on, since nothing of it is held any more."""
    states = {task.state for task in journal.tasks(run.id)} if run.state == "waiting" else set()
    return "pending" in states and "held" not in states
