"""What `supervise land` takes of a run's saved work, judged again with --allow and --drop."""

import copy
from dataclasses import replace

import msgspec

from boundary.patterns import Pattern, PatternSet
from boundary.problems import suggest
from boundary.words import abridged
from supervisor.config.tasks import Task
from supervisor.errors import SuperviseError
from supervisor.git.commits import make_commit
from supervisor.git.entries import diff_trees
from supervisor.git.trees import Conflict, apply
from supervisor.journal import causes
from supervisor.journal.commands import LandSaved
from supervisor.journal.records import ScopeRecord, TaskRecord
from supervisor.run.attempts import saving
from supervisor.run.landing.saved_work import SavedWork
from supervisor.run.landing.stranded import require_as_left
from supervisor.run.machine.events import Arrival, Result, StoredRun


class LandingByHand:
    """What the person should know is added to `notes`."""

    def __init__(self, saved: SavedWork, command: LandSaved, stored: StoredRun, notes: list[str]) -> None:
        self._saved, self._command, self._stored, self._notes = saved, command, stored, notes
        self._allow = PatternSet(map(Pattern.parse, command.allow))
        self._drop = PatternSet(map(Pattern.parse, command.drop))
        #: All that the chosen tasks changed.
        self._paths: list[str] = []

    def choose(self, missing: set[str]) -> list[TaskRecord]:
        """`missing` are the landed tasks whose work the branch lacks."""
        name = self._command.task
        chosen = [self._stored.tasks[name]] if name else self._worth_landing(missing)
        if any(map(self._stored.run.has_yet_to_deliver, chosen)):
            require_as_left(self._saved.repo, self._stored)
        return [task for task in chosen if task.state != "landed" or task.id in missing]

    def arrivals(self, chosen: list[TaskRecord]) -> list[Arrival]:
        arrivals = [self._judged(task) for task in chosen]
        # A mistyped --drop would let through the very file that was to be left out.
        given = [*(("--allow", it) for it in self._allow), *(("--drop", it) for it in self._drop)]
        if chosen and (idle := [(flag, it) for flag, it in given if not any(map(it.matches, self._paths))]):
            message = "\n".join(f"{flag}: '{pattern}' matches no changed path" for flag, pattern in idle)
            raise SuperviseError(message, suggest(idle[0][1].text, self._paths))
        return arrivals

    def _worth_landing(self, missing: set[str]) -> list[TaskRecord]:
        """Work that only an obstacle kept off the branch; failing that, all whose child finished."""
        command, stored = self._command, self._stored
        tasks = [task for task in stored.tasks.values() if task.last and task.last.saved]
        stranded = [task for task in self._saved.undelivered(stored) if task.id in missing]
        dropped = missing - {task.id for task in stranded}
        rest = [task for task in tasks if task.id in dropped]
        if command.branch != stored.run.target:
            stranded += rest
        elif rest:
            names = abridged(task.id for task in rest)
            self._notes.append(f"{names} was dropped or left out, and lands only by name")
        stranded += (t for t in tasks if t.state in ("cancelled", "skipped") and t.last and t.last.accepted)
        if stranded and not command.allow and not command.drop:
            return stranded
        if refused := [task.id for task in tasks if isinstance(task.cause, causes.TurnedDown)]:
            self._notes.append(f"a reviewer turned back {abridged(refused)}, which lands only by name")
        failed = (task for task in tasks if task.state in ("rejected", "check_failed"))
        return stranded + [task for task in failed if task.id not in refused]

    def _judged(self, record: TaskRecord) -> Arrival:
        saved, stored, allow, drop = self._saved, self._stored, self._allow, self._drop
        run, name = stored.run, record.id
        if record.state == "landed" and record.commit and saved.repo.lookup(record.commit) and not drop:
            self._paths += (entry.path for entry in saved.commit_entries(record.commit))
            return saved.landed_before(stored, record)
        if record.state in causes.UNDER_WAY:
            raise SuperviseError(f"{name} is being worked on", "see `supervise status`")
        if not (last := record.last_saved) or not last.saved:
            raise SuperviseError(f"{name} has no saved work", f"see why with `supervise show {name}`")
        attempt = msgspec.structs.replace(last, state=None, reason=None, cause=None, check_log=None, notes=[])
        if lost := attempt.unlandable:
            attempt.notes.append(f"{abridged(lost, 3)} cannot land, so this is the rest of its work")
        changed = diff_trees(saved.repo.git, attempt.base, saved.repo.resolve(last.saved))
        self._paths += (entry.path for entry in changed)
        # What was allowed joins the scope, so that the commit's trailers tell `audit` of it.
        scope = record.scope.load().within(saved.ownership)
        allowed = (pattern for pattern in allow if any(pattern.matches(entry.path) for entry in changed))
        widened, scope = copy.copy(record), replace(scope, paths=(*scope.paths, *allowed))
        widened.scope, entries = ScopeRecord.of(scope), [entry for entry in changed if entry.path not in drop]
        saving.judge_attempt(saved.ownership, run, scope, attempt, [entry.change for entry in entries])
        attempt.violations = [v for v in attempt.violations if v.rule == "config" or v.path not in allow]
        attempt.discarded = [path for path in attempt.discarded if path not in allow]
        known = saved.task_of(run, record)
        task = known or Task(name, scope, gates=tuple(gate.command for gate in last.gates))
        try:
            tree = apply(saved.objects, saved.objects.tree_of(attempt.base), entries)
        except Conflict as conflict:
            message = f"--drop leaves {abridged(conflict.paths)} both a file and a folder"
            raise SuperviseError(message, "drop all of that path, or none of it") from None
        for what, patterns in (("without", drop), ("allowing", allow)):
            if chosen := [entry.path for entry in changed if entry.path in patterns]:
                attempt.notes.append(f"`land` took its work {what} {abridged(chosen)}")
        commit = make_commit(saved.repo.git, tree, attempt.base, "The work to land\n")
        outcome = saving.outcome_of(
            saved.objects, saved.ownership, run.id, widened, attempt, entries, commit, task
        )
        if isinstance(outcome, Result):
            if task.gates and not self._command.force:
                outcome = msgspec.structs.replace(outcome, gated_by=task)
            self._note_overrides(record, known)
        arrival = saved.arrival(stored, record, task, with_work=False)
        arrival.attempt, arrival.outcome = attempt, outcome
        return arrival

    def _note_overrides(self, record: TaskRecord, task: Task | None) -> None:
        note, name = self._notes.append, record.id
        if isinstance(record.cause, causes.TurnedDown):
            note(f"you are landing {name}, though {record.reason}")
        elif (record.state == "held" or (task and task.review)) and not record.approved:
            note(f"{name} was to be reviewed, and `land` counts as your approval")
        if task is None:
            note(f"the task file no longer has {name}, so gates that never ran on it are unknown")
        elif task.gates and self._command.force:
            note(f"the gates of {name} are not run, as you gave --force")
