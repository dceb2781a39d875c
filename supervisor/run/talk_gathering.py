"""What the machine must know to serve `add`, `stop`, `send`, `retry` and `open`."""

import contextlib
import shlex
from collections.abc import Callable
from dataclasses import replace

import msgspec

from boundary.ownership import OWNERSHIP_FILE
from boundary.patterns import Pattern, PatternSet
from boundary.problems import InvalidInput
from supervisor.agents.registry import obstacle, takes_messages
from supervisor.config.tasks import Task
from supervisor.errors import SuperviseError
from supervisor.git.refs import set_ref, work_ref
from supervisor.journal import causes
from supervisor.journal.commands import Add, Retry, SaveEdits, Send, StopTasks, TalkCommand
from supervisor.journal.records import Definition, TaskRecord
from supervisor.planning.policy import require_ownership
from supervisor.run.additions import Additions
from supervisor.run.landing.gathering import Gatherer
from supervisor.run.landing.saved_work import stored_run, target_of
from supervisor.run.machine.events import Arrival, ArrivalGroup, StoredRun
from supervisor.run.machine.refusals import refusal
from supervisor.run.workload import Assignment, load


class TalkGatherer(msgspec.Struct, frozen=True):
    gatherer: Gatherer
    assignment: Assignment
    #: Readies the run for these new tasks, or raises.
    make_room: Callable[[ArrivalGroup], None]

    def for_command(self, command: TalkCommand) -> ArrivalGroup | None:
        """None if it needs a live run, and this supervisor has none."""
        live_run = self.gatherer.state.run
        command.take_checks(self.assignment.ownership.spec)
        if isinstance(command, Add):
            return self._to_add(command, self.gatherer.stored(live_run.id)) if live_run else None
        stored = self.gatherer.stored(command.run)
        if isinstance(command, StopTasks):
            return self._to_stop(command, stored)
        record = stored.tasks[command.task]
        if fault := refusal(command, stored.run, record, self.gatherer.state.paused):
            raise SuperviseError(*fault)
        if isinstance(command, SaveEdits):
            command.attempt.saved = work_ref(command.run, record.id, command.attempt.number)
            set_ref(self.gatherer.saved.repo.git, command.attempt.saved, command.commit)
            return _plain_group(stored, [Arrival(stored, record.id)])
        if not isinstance(command, Retry) and not record.question:
            group = _plain_group(stored, [arrival := self._arrival(stored, record)])
            arrival.listens = takes_messages(arrival.task)
        elif live_run:
            group = self._to_go_again(command, stored, record)
        else:
            return None
        barred = PatternSet((*map(Pattern.for_path, stored.run.config_files), *record.scope.load().protect))
        for pattern in map(Pattern.parse, command.allow):
            if any(it.covers(pattern) for it in barred):
                group.notes.append(
                    f"'{pattern}' is protected, or is the supervisor's own, so --allow grants nothing"
                )
        return group

    def _group_for(self, command: TalkCommand, stored: StoredRun) -> ArrivalGroup:
        """What a person asks for now starts from what they have committed by now."""
        state, saved = self.gatherer.state, self.gatherer.saved
        if stored.run is state.run and state.line:
            command.check, command.named_checks = (
                state.line.target.check,
                dict(state.line.target.named_checks),
            )
        group = self.gatherer.group_for(command, stored.run)
        line = state.line_taking(group.target)
        if not line or state.is_at_rest(line) or line is not state.line or not line.target.single_branch:
            return group
        head = saved.head_of(line.target)
        if state.delivers_at_once or not (
            line.undelivered or line.queue or line.provisional or state.landing
        ):
            group.newer_head = head if head != line.head and not state.takes_turns else None
        elif not saved.repo.is_ancestor(head, line.tip):
            group.notes.append(f"it starts without your newest commits on {line.target.branch}")
        return group

    def _to_add(self, command: Add, stored: StoredRun) -> ArrivalGroup:
        saved = self.gatherer.saved
        additions = Additions(saved.repo, saved.journal, stored, self.assignment)
        tasks = additions.tasks(command)
        group = self._group_for(command, stored)
        group.notes += additions.notes + self._ownership_notes()
        known = stored.tasks.keys() | {task.id for task in tasks}
        for task in tasks:
            for need in task.needs if command.given else ():
                self._require_on_branch(need, stored, group)
            needs = tuple(need for need in task.needs if need in known)
            group.arrivals.append(Arrival(stored, task.id, replace(task, needs=needs), needs=needs))
        self.make_room(group)
        return group

    def _ownership_notes(self) -> list[str]:
        repo, kept = self.gatherer.saved.repo, self.assignment.ownership.spec
        with contextlib.suppress(InvalidInput):
            if (repo.root / OWNERSHIP_FILE).exists() and require_ownership(repo)[0].spec != kept:
                return [f"{OWNERSHIP_FILE} has changed, but the live run keeps what it read, the check too"]
        return []

    def _require_on_branch(self, name: str, stored: StoredRun, group: ArrivalGroup) -> None:
        saved = self.gatherer.saved
        if name not in stored.tasks:
            stored = stored_run(saved.journal, saved.journal.find_task(name)[0])
        if (need := stored.tasks[name]).state not in causes.SUCCEEDED:
            return
        there = saved.work_in(group.newer_head or group.tip, stored, [need], group.target)
        line = self.gatherer.state.line
        if not there and not (line and (stored.run.id, name) in line.undelivered):
            hint = f"bring it there with `supervise land {shlex.quote(name)}`"
            raise SuperviseError(f"the work of {name} is not on {group.target.branch}", hint)
        group.has |= there

    def _to_stop(self, command: StopTasks, stored: StoredRun) -> ArrivalGroup:
        if command.tasks:
            return _plain_group(stored, [Arrival(stored, name) for name in command.tasks])
        state = self.gatherer.state
        stored = state.runs[state.run.id] if state.run else stored
        own = [Arrival(stored, name) for name in stored.tasks]
        keys = [live.key for live in state.tasks.values() if live.is_guest and live.task]
        guests = [Arrival(self.gatherer.stored(run), name) for run, name in keys or stored.run.guests]

        def would_go_on(task: TaskRecord) -> bool:
            return task.state in ("pending", *causes.UNDER_WAY) or isinstance(task.cause, causes.CutShort)

        group = _plain_group(stored, [it for it in own + guests if would_go_on(it.stored.tasks[it.id])])
        group.whole_run = stored
        return group

    def _arrival(self, stored: StoredRun, record: TaskRecord) -> Arrival:
        live = self.gatherer.state.live((stored.run.id, record.id))
        task = live.task if live and live.task else self.gatherer.task_to_run(stored, record)
        return self.gatherer.saved.arrival(stored, record, task, with_work=False)

    def _to_go_again(self, command: Send | Retry, stored: StoredRun, record: TaskRecord) -> ArrivalGroup:
        gatherer, name = self.gatherer, shlex.quote(record.id)
        arrival, notes = self._arrival(stored, record), []
        if (
            isinstance(command, Retry)
            and arrival.task
            and (newer := self._as_edited(stored, record, arrival.task))
        ):
            arrival.task = newer
            notes.append(f"{record.id} has changed in its task file, and runs as it stands there now")
        if not arrival.task and gatherer.saved.task_of(stored.run, record):
            message = f"the live run cannot give {record.id} the workspace or the budget that it needs"
            raise SuperviseError(message, "ask again after `supervise wait`")
        if not arrival.task:
            hint = f"put it back in {stored.run.invocation.file}, or use `supervise add`"
            raise SuperviseError(f"{record.id} cannot run, as its task file no longer has it", hint)
        if arrival.task.agent and (fault := obstacle(arrival.task.agent, gatherer.saved.repo.root)):
            raise SuperviseError(fault.message, fault.hint)
        group = self._group_for(command, stored)
        group.notes += notes + self._ownership_notes()
        gatherer.require_reachable(group.target, [record.id])
        group.arrivals = [
            arrival,
            *(it for it in self._behind(stored, record) if not self._was_done_since(it)),
        ]
        gatherer.with_needs(group)
        for need in arrival.needs:
            if (stored.run.id, need) not in group.has and not self._is_coming(stored, need):
                hint = f"go on with {shlex.quote(need)} first, and {name} follows"
                raise SuperviseError(
                    f"{record.id} needs {need}, whose work is not on {group.target.branch}", hint
                )
        return group

    def _as_edited(self, stored: StoredRun, record: TaskRecord, old: Task) -> Task | None:
        """The task as its file has it now, if that differs. Its needs stay, and any need of approval."""
        if record.added or not stored.run.invocation.file:
            return None
        try:
            tasks = load(self.gatherer.saved.repo, stored.run.invocation, [record]).workload.tasks
        except (InvalidInput, SuperviseError):
            return None
        if not (new := next((task for task in tasks if task.id == record.id), None)):
            return None
        new = replace(new, needs=old.needs, after=old.after, pool=old.pool, review=new.review or old.review)
        new = replace(new, irreversible=new.irreversible or old.irreversible)
        is_same = (Definition.of(new), new.scope) == (Definition.of(old), old.scope)
        return new if not is_same and self.gatherer.can_run(new) else None

    def _was_done_since(self, arrival: Arrival) -> bool:
        """Whether a later run has landed a task of that id."""
        tasks, since = self.gatherer.saved.journal.named(arrival.id), arrival.stored.run.started
        return any(it.state == "landed" and it.last and (it.last.admitted or 0) > since for _, it in tasks)

    def _is_coming(self, stored: StoredRun, name: str) -> bool:
        return stored.tasks[name].state in causes.OPEN and bool(
            self.gatherer.state.live((stored.run.id, name))
        )

    def _behind(self, stored: StoredRun, first: TaskRecord) -> list[Arrival]:
        """The tasks that were skipped for want of this one, or left waiting for it, and lack no other."""
        left = [
            self._arrival(stored, record)
            for record in stored.tasks.values()
            if record is not first and not self._is_coming(stored, record.id)
            if record.state == "pending" or isinstance(record.cause, causes.NeedMissing)
        ]
        coming, found = {first.id}, list[Arrival]()

        def follows(it: Arrival) -> bool:
            if not it.task or it.id in coming or coming.isdisjoint((*it.needs, *it.task.after)):
                return False
            after = (name for name in it.task.after if name in stored.tasks)
            unmet = [name for name in it.needs if stored.tasks[name].state not in causes.SUCCEEDED]
            unmet += (name for name in after if stored.tasks[name].state in causes.OPEN)
            return all(name in coming or self._is_coming(stored, name) for name in unmet)

        while more := list(filter(follows, left)):
            found += more
            coming |= {it.id for it in more}
        return found


def _plain_group(stored: StoredRun, arrivals: list[Arrival]) -> ArrivalGroup:
    """For a command that starts and lands nothing."""
    return ArrivalGroup(target_of(stored.run, None), stored.run.head, set(), arrivals)
