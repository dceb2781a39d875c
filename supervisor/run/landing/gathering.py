"""What the machine must know to serve a command: the work, its target, and what is there already."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import msgspec

from supervisor.config.tasks import Task
from supervisor.errors import SuperviseError
from supervisor.journal.commands import AnyCommand, Decide, LandSaved
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.run.landing.by_hand import LandingByHand
from supervisor.run.landing.saved_work import SavedWork, target_of
from supervisor.run.landing.stranded import require_as_left
from supervisor.run.machine.events import ArrivalGroup, Result, StoredRun, Target
from supervisor.run.machine.state import MachineState
from supervisor.run.machine.turns import has_claim
from supervisor.run.recovery import up_to_date


class Gatherer(msgspec.Struct, frozen=True):
    saved: SavedWork
    #: It is only read here.
    state: MachineState
    #: Raises if this supervisor cannot land there; and says whether it can run that task as it was given.
    require_workspaces: Callable[[Target], None]
    can_run: Callable[[Task], bool]

    def stored(self, run: str) -> StoredRun:
        repo, journal = self.saved.repo, self.saved.journal
        return self.state.runs.get(run) or up_to_date(repo, journal, journal.find_run(run))

    def for_command(self, command: Decide | LandSaved) -> ArrivalGroup:
        stored = self.stored(command.run)
        if isinstance(command, Decide):
            return self._for_decision(command, stored)
        return self._for_landing(command, stored)

    def for_owed(self, stored: StoredRun, record: TaskRecord, own: Target, own_tip: str) -> ArrivalGroup:
        """For a task that goes on outside its own run, as a person has decided. `own` is the live run's."""
        target = self.saved.target_of(stored.run, f"task-{record.position}")
        if (check := record.terms.check) is not None:
            target = msgspec.structs.replace(target, check=check or None, named_checks=())
        target = self._in_checkout(target, record.terms.checkout)
        group = ArrivalGroup(target, own_tip if own.takes(target) else self.saved.head_of(target), set(), [])
        self.require_workspaces(group.target)
        is_accepted = bool(record.last and record.last.accepted)
        if record.state == "landed":
            require_as_left(self.saved.repo, stored)
            group.arrivals = [self.saved.landed_before(stored, record)]
        elif (task := self.task_to_run(stored, record)) or is_accepted:
            group.arrivals = [self.saved.arrival(stored, record, task, is_accepted)]
        else:
            raise SuperviseError("its budget needs the gateway, or its task is no longer known")
        return self.with_needs(group)

    def _in_checkout(self, target: Target, checkout: str) -> Target:
        repo = self.saved.repo
        is_other = (
            checkout != str(repo.root) and os.path.isdir(checkout) and repo.current_branch() != target.branch
        )
        return msgspec.structs.replace(target, checkout=checkout) if is_other else target

    def group_for(self, command: AnyCommand, run: RunRecord) -> ArrivalGroup:
        """An empty group for the run's target. A line that is at rest follows its branch."""
        saved, state, own, notes = self.saved, self.state, self.state.line, list[str]()
        target = target_of(run, command.check, command.id, command.named_checks)
        target = self._in_checkout(target, command.checkout)
        if own and (own.target.run, own.target.branch) == (target.run, target.branch):
            target = self._within_live_run(command, target, own.target, notes)
        line = state.line_taking(target)
        if line and not state.is_at_rest(line):
            tip = line.tip
        else:
            tip = saved.head_of(line.target if line else target)
        group = ArrivalGroup(target, tip, set(), [], notes)
        if line and tip != line.tip:
            guests_runs = {live.run.id for live in state.tasks.values() if live.line is line}
            for stored in (state.runs[name] for name in {line.target.run, *guests_runs}):
                group.has |= saved.work_in(tip, stored, stored.tasks.values(), line.target)
        return group

    def _within_live_run(self, command: AnyCommand, target: Target, own: Target, notes: list[str]) -> Target:
        """The live run's own work goes on its tip, where the tasks that need it look for it."""
        if target.must_pass == own.must_pass:
            return own
        if not isinstance(command, LandSaved):
            if isinstance(command, Decide) and command.approve:
                notes.append(
                    "ownership.yaml has another check now, but the live run keeps the one that it began with"
                )
            return own
        for live in self.state.tasks.values():
            is_waiting = not live.is_guest and live.record.state == "pending"
            if is_waiting and live.needs and command.task in (None, *live.needs):
                message = f"{live.record.id} waits for this work in the live run, which has another check"
                raise SuperviseError(message, "land it with that run's check, or when the run has ended")
        return target

    def require_reachable(self, target: Target, tasks: Iterable[str]) -> None:
        self.require_workspaces(target)
        own = self.state.line.target if self.state.line else None
        if not (own and target.per_task and own.branch == target.branch and own.run != target.run):
            return
        if twin := next((task for task in tasks if task in self.state.tasks), None):
            hint = f"use `supervise land --run {target.run} --branch NAME`"
            raise SuperviseError(f"the live run has a task {twin} too, which is to get that branch", hint)

    def _require_clear_of_held_work(self, group: ArrivalGroup) -> None:
        """Work under `overlap: wait` lands only as it was shown, so its files are kept; a claim's too."""
        results = [
            it.outcome for it in group.arrivals if isinstance(it.outcome, Result) and it.outcome.merges
        ]
        if not results or group.target.per_task:
            return
        for held, paths in self._held_work(group):
            for result in results:
                if shared := paths & result.paths:
                    run, name = result.key
                    message = f"{name} changes {min(shared)}, which {held} holds while it awaits review"
                    anyway = f"supervise land --run {run} --force {shlex.quote(name)}"
                    raise SuperviseError(message, f"decide on {held} first, or use `{anyway}`")

    def _held_work(self, group: ArrivalGroup) -> Iterator[tuple[str, set[str]]]:
        """The other tasks that await review for the group's branch, each with the paths that it holds."""
        live = [self.state.runs[self.state.run.id]] if self.state.run else []
        coming = {(it.stored.run.id, it.id) for it in group.arrivals}
        # Two claimants must not each wait for a decision on the other.
        with_claim = not any(has_claim(it.stored.tasks[it.id]) for it in group.arrivals)
        for run, records in (group.arrivals[0].stored, *live):
            for held in records.values() if run.target == group.target.branch else ():
                if (run.id, held.id) not in coming and (paths := self.saved.held_paths(held, with_claim)):
                    yield held.id, paths

    def task_to_run(self, stored: StoredRun, record: TaskRecord) -> Task | None:
        task = self.saved.task_of(stored.run, record)
        was_reviewed = any(hold.kind == "result" for hold in record.holds)  # perhaps by a rule of its own run
        return replace(task, review=task.review or was_reviewed) if task and self.can_run(task) else None

    def with_needs(self, group: ArrivalGroup) -> ArrivalGroup:
        for stored in {arrival.stored.run.id: arrival.stored for arrival in group.arrivals}.values():
            needs = {need: stored.tasks[need] for arrival in group.arrivals for need in arrival.needs}
            group.has |= self.saved.work_in(group.tip, stored, needs.values(), group.target)
        return group

    def _for_decision(self, command: Decide, stored: StoredRun) -> ArrivalGroup:
        run, record = stored.run, stored.tasks[command.task]
        group = self.group_for(command, run)
        is_result = bool(record.holds and record.holds[-1].kind == "result")
        lands = command.approve and is_result
        arrival = self.saved.arrival(stored, record, self.task_to_run(stored, record), with_work=lands)
        runs_again = command.approve != is_result and (command.approve or command.comment)
        if runs_again and not self.saved.task_of(run, record) and run.id != self.saved.journal.find_run().id:
            hint = f"put it back in {run.invocation.file}, or reject it without a comment"
            raise SuperviseError(f"{record.id} cannot run, as its task file no longer has it", hint)
        if lands or (runs_again and self.state.run):
            self.require_reachable(group.target, [record.id])
        if isinstance(arrival.outcome, Result):
            paths = [entry.path for entry in arrival.outcome.entries]
            group.arrivals = self.saved.rests_on(arrival, group.target, group.tip, paths)
        group.arrivals.append(arrival)
        if run is not self.state.run:  # whose own results are postponed
            self._require_clear_of_held_work(group)
        return self.with_needs(group)

    def _for_landing(self, command: LandSaved, stored: StoredRun) -> ArrivalGroup:
        run = msgspec.structs.replace(
            stored.run, target=command.branch, base=command.base, invocation=command.invocation, kind="run"
        )
        group = self.group_for(command, run)
        line = self.state.line_taking(group.target)
        there = self.saved.work_in(group.tip, stored, stored.tasks.values(), group.target)
        landed = [task for task in stored.tasks.values() if task.state == "landed"]
        missing = {
            task.id
            for task in landed
            if (run.id, task.id) not in there or (line and (run.id, task.id) in line.undelivered)
        }
        if group.target.per_task:
            missing |= {task.id for task in landed if not self.saved.repo.lookup(f"refs/heads/{task.branch}")}
        by_hand = LandingByHand(self.saved, command, stored, group.notes)
        chosen = by_hand.choose(missing)
        self.require_reachable(group.target, (task.id for task in chosen))
        group.arrivals = by_hand.arrivals(chosen)
        if command.force:
            for arrival in group.arrivals:
                arrival.needs = ()
        elif command.task and group.arrivals:
            group.arrivals[:0] = self.saved.rests_on(group.arrivals[0], group.target, group.tip, ())
        if not command.force:
            self._require_clear_of_held_work(group)
        return self.with_needs(group)
