"""`land`: a person's way back for saved work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from boundary.ownership import Ownership
from boundary.patterns import Pattern, PatternSet
from boundary.problems import InvalidInput, Problem, suggest
from boundary.words import abridged
from supervisor.config.tasks import Task, Workload
from supervisor.errors import SuperviseError
from supervisor.git.branches import drop_branch
from supervisor.git.commits import stamped_commits
from supervisor.git.entries import Entry
from supervisor.git.refs import run_branch, set_ref, tip_ref
from supervisor.git.repository import Repository
from supervisor.journal.records import SUCCEEDED, AttemptRecord, Invocation, RunRecord, TaskRecord
from supervisor.planning.policy import require_ownership
from supervisor.reports.snapshot import Snapshot
from supervisor.run import results
from supervisor.run.context import Context
from supervisor.run.ledger import Observer
from supervisor.run.opening import new_run
from supervisor.run.results import Fate
from supervisor.run.session import Session, open_session
from supervisor.run.stopper import Stopper
from supervisor.run.workload import Assignment


class NothingToLand(Exception):
    """The work is where it should be."""


@dataclass(frozen=True)
class LandOptions:
    #: Paths that may land although they lie outside the scope, and paths to leave out.
    allow: PatternSet
    drop: PatternSet
    #: What to do otherwise than the run that the work came from.
    invocation: Invocation
    run: str | None = None


@dataclass(frozen=True)
class _Work:
    record: TaskRecord
    attempt: AttemptRecord
    entries: list[Entry]


def land_saved(
    repo: Repository, name: str, options: LandOptions, observer: Observer, stopper: Stopper
) -> Snapshot:
    with open_session(repo, "a landing that is starting") as session:
        ownership, _ = require_ownership(repo)
        origin, named = _find(session, name, options.run)
        asked, earlier = options.invocation, origin.invocation
        check = earlier.check if asked.check is None else asked.check
        isolation, branch = asked.isolation or earlier.isolation, asked.branch or earlier.branch
        run = new_run(repo, Invocation(isolation=isolation, check=check, branch=branch))
        run.kind = "land"
        chosen = [named] if named else _worth_landing(session, origin, run.base, options)
        works = [_work(repo, task) for task in chosen if not _is_in(repo, task, run.base)]
        if not works:
            raise NothingToLand(f"{name} has no work that is missing from {run.target}")
        _require_matches(works, options)
        tasks = [_task(work, options, ownership) for work in works]
        assignment = Assignment(ownership, Workload(tuple(tasks), jobs=1, gateway="off"), origin.task_file)

        def judged(context: Context) -> list[Fate]:
            return [_judge(context, task, work, options) for task, work in zip(tasks, works, strict=True)]

        outcome = session.carry_out(run, assignment, judged, observer, stopper)
        if outcome.run.state == "finished" and not outcome.run.obstacle:
            _write_back(session, outcome)
        return outcome


def _find(session: Session, name: str, run: str | None) -> tuple[RunRecord, TaskRecord | None]:
    try:
        return session.journal.find_task(name, run)
    except SuperviseError as error:
        try:
            return session.journal.find_run(name.removeprefix("supervise/")), None
        except SuperviseError:
            raise SuperviseError(error.message.replace("no task", "no task or run"), error.hint) from None


def _is_in(repo: Repository, task: TaskRecord, head: str) -> bool:
    return bool(task.commit and repo.lookup(task.commit) and repo.is_ancestor(task.commit, head))


def _worth_landing(session: Session, run: RunRecord, head: str, options: LandOptions) -> list[TaskRecord]:
    """Work that only an obstacle kept off the branch; failing that, all whose child finished."""
    tasks = [task for task in session.journal.tasks(run.id) if task.last and task.last.saved]
    order = [commit.stamp.task for commit in stamped_commits(session.repo.git, run.id, run.head, head)]
    stranded = [
        task for task in tasks if task.last and task.last.accepted and task.state not in ("unchanged", "held")
    ]
    stranded = [task for task in stranded if not _is_in(session.repo, task, head)]
    stranded.sort(key=lambda task: order.index(task.id) if task.id in order else len(order))
    if stranded and not options.allow and not options.drop:
        return stranded
    return stranded + [task for task in tasks if task.state in ("rejected", "check_failed")]


def _work(repo: Repository, task: TaskRecord) -> _Work:
    if (attempt := task.last_saved) is None:
        raise SuperviseError(f"{task.id} has no saved work", f"see why with `supervise show {task.id}`")
    return _Work(task, attempt, results.saved_entries(repo, attempt))


def _require_matches(works: Sequence[_Work], options: LandOptions) -> None:
    """A mistyped --drop would let through the very file that was to be left out."""
    paths = [entry.path for work in works for entry in work.entries]
    problems = [
        Problem(flag, None, f"'{pattern}' matches no changed path", suggest(pattern.text, paths))
        for flag, patterns in (("--allow", options.allow), ("--drop", options.drop))
        for pattern in patterns
        if not any(map(pattern.matches, paths))
    ]
    if problems:
        raise InvalidInput(problems)


def _task(work: _Work, options: LandOptions, ownership: Ownership) -> Task:
    """What was allowed joins the scope, so that the commit's trailers tell `audit` of it."""
    scope = work.record.scope.load().within(ownership)
    allowed: list[Pattern] = [
        p for p in options.allow if any(p.matches(entry.path) for entry in work.entries)
    ]
    return Task(work.record.id, replace(scope, paths=(*scope.paths, *allowed)), work.record.title)


def _judge(context: Context, task: Task, work: _Work, options: LandOptions) -> Fate:
    record = context.ledger.tasks[task.id]
    attempt = msgspec.structs.replace(
        work.attempt, state=None, reason=None, check_log=None, notes=[], traffic=None
    )
    if attempt.unlandable:
        attempt.notes.append(
            f"{abridged(attempt.unlandable, 3)} cannot land, so this is the rest of its work"
        )
    record.attempts.append(attempt)
    entries = [entry for entry in work.entries if entry.path not in options.drop]
    results.judge_attempt(context, task.scope, attempt, [entry.change for entry in entries])
    attempt.violations = [v for v in attempt.violations if v.rule == "config" or v.path not in options.allow]
    attempt.discarded = [path for path in attempt.discarded if path not in options.allow]
    fate = results.fate_of(context, record, attempt, entries)
    attempt.accepted = fate.result is not None
    return fate


def _write_back(session: Session, outcome: Snapshot) -> None:
    """Tells the runs that the work came from, so that `--resume` does not do it again."""
    repo, journal = session.repo, session.journal
    done = {task.last.saved: task for task in outcome.tasks if task.last and task.state in SUCCEEDED}
    for run in journal.runs()[1:]:
        tasks = journal.tasks(run.id)
        same = [(task, done[task.last.saved]) for task in tasks if task.last and task.last.saved in done]
        for task, landed in same:
            task.state, task.reason = landed.state, landed.reason
            task.commit, task.branch = landed.commit, landed.branch
        if same and all(_is_in(repo, task, outcome.run.head) for task in tasks if task.state == "landed"):
            drop_branch(repo, run_branch(run.id), run.head)
            run.head, run.obstacle = outcome.run.head, None
            set_ref(repo.git, tip_ref(run.id), run.head)
        if same:
            journal.write(run.id, run, *(task for task, _ in same))
