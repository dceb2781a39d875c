"""What the machine must know to serve a command: the work, its target, and what is there already."""

import copy
from collections.abc import Callable, Iterable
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
from supervisor.journal.commands import AnyCommand, Decide, LandSaved
from supervisor.journal.records import RunRecord, ScopeRecord, TaskRecord
from supervisor.run.attempts import saving
from supervisor.run.landing.saved_work import SavedWork, stored_run, target_of
from supervisor.run.machine.events import Arrival, ArrivalGroup, Result, StoredRun, Target
from supervisor.run.machine.state import MachineState


class Gatherer(msgspec.Struct, frozen=True):
    saved: SavedWork
    #: It is only read here.
    state: MachineState
    #: Raises if this supervisor cannot land there; and says whether it can run that task as it was given.
    require_workspaces: Callable[[Target], None]
    can_run: Callable[[Task], bool]

    def for_command(self, command: AnyCommand) -> ArrivalGroup:
        stored = self.state.runs.get(command.run) or stored_run(
            self.saved.journal, self.saved.journal.find_run(command.run)
        )
        if isinstance(command, Decide):
            return self._for_decision(command, stored)
        return self._for_landing(command, stored)

    def for_owed(self, stored: StoredRun, record: TaskRecord, own: Target, own_tip: str) -> ArrivalGroup:
        """For a task that goes on outside its own run, as a person has decided. `own` is the live run's."""
        target = target_of(stored.run, self.saved.ownership.spec.check, f"task-{record.position}")
        group = ArrivalGroup(target, own_tip if own.takes(target) else self.saved.head_of(target), set(), [])
        self.require_workspaces(group.target)
        is_accepted = bool(record.last and record.last.accepted)
        if record.state == "landed":
            group.arrivals = [self.saved.landed_before(stored, record)]
        elif (task := self._task(stored, record)) or is_accepted:
            group.arrivals = [self.saved.arrival(stored, record, task, is_accepted)]
        else:
            raise SuperviseError("its budget needs the gateway, or its task is no longer known")
        return self._with_needs(group)

    def _empty(self, command: AnyCommand, run: RunRecord) -> ArrivalGroup:
        """A group for the run's target. A line that is at rest follows its branch."""
        saved, state = self.saved, self.state
        target = target_of(run, command.check, command.id)
        if state.line and run is state.run and command.task in state.tasks:  # a decision on its own task
            target = state.line.target
        elif command.checkout not in ("", str(saved.repo.root)):
            target = msgspec.structs.replace(target, checkout=command.checkout)
        line = state.line_taking(target)
        tip = (
            line.tip
            if line and not state.is_at_rest(line)
            else saved.head_of(line.target if line else target)
        )
        group = ArrivalGroup(target, tip, set(), [])
        if line and state.run and tip != line.tip:
            own = state.runs[state.run.id]
            group.has = saved.work_in(tip, own, own.tasks.values(), line.target)
        return group

    def _require_reachable(self, target: Target, tasks: Iterable[str]) -> None:
        self.require_workspaces(target)
        own = self.state.line
        if (
            own
            and own.target.branch == target.branch
            and not own.target.takes(target)
            and not target.single_branch
        ):
            for task in tasks if own.target.run != target.run else ():
                if task in self.state.tasks:
                    hint = f"use `supervise land --run {target.run} --branch NAME`"
                    raise SuperviseError(
                        f"the live run has a task {task} too, which is to get that branch", hint
                    )

    def _task(self, stored: StoredRun, record: TaskRecord) -> Task | None:
        task = self.saved.task_of(stored.run, record)
        was_reviewed = any(hold.kind == "result" for hold in record.holds)  # perhaps by a rule of its own run
        return replace(task, review=task.review or was_reviewed) if task and self.can_run(task) else None

    def _with_needs(self, group: ArrivalGroup) -> ArrivalGroup:
        for stored in {arrival.stored.run.id: arrival.stored for arrival in group.arrivals}.values():
            needs = {need for arrival in group.arrivals for need in arrival.needs}
            group.has |= self.saved.work_in(
                group.tip, stored, (stored.tasks[need] for need in needs), group.target
            )
        return group

    def _for_decision(self, command: Decide, stored: StoredRun) -> ArrivalGroup:
        run, record = stored.run, stored.tasks[command.task]
        group = self._empty(command, run)
        is_result = bool(record.holds and record.holds[-1].kind == "result")
        lands = command.approve and is_result
        arrival = self.saved.arrival(stored, record, self._task(stored, record), with_work=lands)
        runs_again = command.approve != is_result and (command.approve or command.comment)
        if runs_again and not self.saved.task_of(run, record) and run.id != self.saved.journal.find_run().id:
            hint = f"put it back in {run.invocation.file}, or reject it without a comment"
            raise SuperviseError(f"{record.id} cannot run, as its task file no longer has it", hint)
        if lands or (runs_again and self.state.run):
            self._require_reachable(group.target, [record.id])
        if isinstance(arrival.outcome, Result):
            group.arrivals = self.saved.rests_on(
                arrival, group.target, group.tip, [e.path for e in arrival.outcome.entries]
            )
        group.arrivals.append(arrival)
        return self._with_needs(group)

    def _for_landing(self, command: LandSaved, stored: StoredRun) -> ArrivalGroup:
        run = msgspec.structs.replace(
            stored.run, target=command.branch, base=command.base, invocation=command.invocation, kind="run"
        )
        group = self._empty(command, run)
        line = self.state.line_taking(group.target)
        there = self.saved.work_in(group.tip, stored, stored.tasks.values(), group.target)
        landed = [task for task in stored.tasks.values() if task.state == "landed"]
        missing = {
            task.id
            for task in landed
            if (run.id, task.id) not in there or (line and (run.id, task.id) in line.undelivered)
        }
        if not group.target.single_branch:
            missing |= {task.id for task in landed if not self.saved.repo.lookup(f"refs/heads/{task.branch}")}
        chosen = (
            [stored.tasks[command.task]]
            if command.task
            else self._worth_landing(command, stored, missing, group.notes)
        )
        chosen = [task for task in chosen if task.state != "landed" or task.id in missing]
        self._require_reachable(group.target, (task.id for task in chosen))
        allow, drop = (PatternSet(map(Pattern.parse, texts)) for texts in (command.allow, command.drop))
        paths: list[str] = []
        group.arrivals = [
            self._judged(command, stored, task, allow, drop, paths, group.notes) for task in chosen
        ]
        # A mistyped --drop would let through the very file that was to be left out.
        given = [
            (flag, pattern)
            for flag, patterns in (("--allow", allow), ("--drop", drop))
            for pattern in patterns
        ]
        if chosen and (idle := [(flag, it) for flag, it in given if not any(map(it.matches, paths))]):
            message = "\n".join(f"{flag}: '{pattern}' matches no changed path" for flag, pattern in idle)
            raise SuperviseError(message, suggest(idle[0][1].text, paths))
        if command.force:
            for arrival in group.arrivals:
                arrival.needs = ()
        elif command.task and group.arrivals:
            group.arrivals[:0] = self.saved.rests_on(group.arrivals[0], group.target, group.tip, ())
        return self._with_needs(group)

    def _worth_landing(
        self, command: LandSaved, stored: StoredRun, missing: set[str], notes: list[str]
    ) -> list[TaskRecord]:
        """Work that only an obstacle kept off the branch; failing that, all whose child finished."""
        tasks = [task for task in stored.tasks.values() if task.last and task.last.saved]
        self.saved.require_as_left(stored)
        stranded = [task for task in self.saved.undelivered(stored) if task.id in missing]
        dropped = missing - {task.id for task in stranded}
        rest = [task for task in tasks if task.id in dropped]
        if command.branch != stored.run.target:
            stranded += rest
        elif rest:
            notes.append(
                f"{abridged(task.id for task in rest)} was delivered once, and lands again only by name"
            )
        stranded += (t for t in tasks if t.state in ("cancelled", "skipped") and t.last and t.last.accepted)
        if stranded and not command.allow and not command.drop:
            return stranded
        if refused := [task.id for task in tasks if isinstance(task.cause, causes.TurnedDown)]:
            notes.append(f"a reviewer turned back {abridged(refused)}, which lands only by name")
        return stranded + [
            t for t in tasks if t.state in ("rejected", "check_failed") and t.id not in refused
        ]

    def _judged(
        self,
        command: LandSaved,
        stored: StoredRun,
        record: TaskRecord,
        allow: PatternSet,
        drop: PatternSet,
        paths: list[str],
        notes: list[str],
    ) -> Arrival:
        """Adds the paths that the task changed to `paths`, and what the person should know to `notes`."""
        saved, run, name = self.saved, stored.run, record.id
        if record.state == "landed" and record.commit and saved.repo.lookup(record.commit) and not drop:
            paths += (entry.path for entry in saved.commit_entries(record.commit))
            return saved.landed_before(stored, record)
        if record.state in causes.UNDER_WAY:
            raise SuperviseError(f"{name} is being worked on", "see `supervise status`")
        if not (last := record.last_saved) or not last.saved:
            raise SuperviseError(f"{name} has no saved work", f"see why with `supervise show {name}`")
        attempt = msgspec.structs.replace(last, state=None, reason=None, cause=None, check_log=None, notes=[])
        if attempt.unlandable:
            attempt.notes.append(
                f"{abridged(attempt.unlandable, 3)} cannot land, so this is the rest of its work"
            )
        changed = diff_trees(saved.repo.git, attempt.base, saved.repo.resolve(last.saved))
        paths += (entry.path for entry in changed)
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
        arrival = saved.arrival(stored, record, task, with_work=False)
        outcome = saving.outcome_of(saved.objects, run.id, widened, attempt, entries, commit, task)
        if isinstance(outcome, Result):
            outcome = msgspec.structs.replace(
                outcome, gated_by=task if task.gates and not command.force else None
            )
            notes += _overridden(record, known, command.force)
        arrival.attempt, arrival.outcome = attempt, outcome
        return arrival


def _overridden(record: TaskRecord, task: Task | None, force: bool) -> list[str]:
    notes = []
    if isinstance(record.cause, causes.TurnedDown):
        notes.append(f"you are landing {record.id}, though {record.reason}")
    elif (record.state == "held" or (task and task.review)) and not record.approved:
        notes.append(f"{record.id} was to be reviewed, and `land` counts as your approval")
    if task is None:
        notes.append(f"the task file no longer has {record.id}, so gates that never ran on it are unknown")
    elif task.gates and force:
        notes.append(f"the gates of {record.id} are not run, as you gave --force")
    return notes
