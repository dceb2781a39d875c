"""Puts a supervisor together: the machine with its features, and the parts that carry out its jobs."""

import contextlib
import os
import queue
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

import msgspec

from boundary.weave import NOBODY
from supervisor.config.tasks import Task
from supervisor.errors import Interrupted, SuperviseError
from supervisor.gateway.front import Gateway
from supervisor.gateway.prices import Prices
from supervisor.git import preflight
from supervisor.git.pins import Pins
from supervisor.journal import causes
from supervisor.journal.causes import FAILURES, SUCCEEDED
from supervisor.journal.commands import AnyCommand, Decide, LandSaved
from supervisor.journal.measurements import RequestRecord
from supervisor.journal.records import WHOLE_CHECK, CheckRecord
from supervisor.processes.ports import Ports
from supervisor.run.attempts import conversations
from supervisor.run.attempts.attempt import Attempts, Lease
from supervisor.run.attempts.child import Brief, Child, ChildTools
from supervisor.run.attempts.control import Control
from supervisor.run.attempts.gates import Gates
from supervisor.run.attempts.traffic import Meters
from supervisor.run.checking.checker import Checker
from supervisor.run.checking.checks import Checks
from supervisor.run.checking.fixed_ports import FixedPorts
from supervisor.run.checking.room import MachineRoom
from supervisor.run.checking.runs import CheckRuns
from supervisor.run.executor import Executor
from supervisor.run.features.maps import Maps, is_done
from supervisor.run.features.notify import Notifier, Notify, notify
from supervisor.run.features.on_workers import (
    WorkerSlots,
    goes_to_workers,
    joined,
    open_cluster,
    remote_leases,
)
from supervisor.run.features.parking import ProviderTrouble
from supervisor.run.features.pools import Breakers, QueueTimeouts
from supervisor.run.features.review import Review
from supervisor.run.features.stagger import Stagger, StartLine
from supervisor.run.features.warm import Workers
from supervisor.run.landing.delivery import Delivery
from supervisor.run.landing.following import BranchWatch, follow
from supervisor.run.landing.gathering import Gatherer
from supervisor.run.landing.lander import Lander, NeedsConflict
from supervisor.run.landing.saved_work import SavedWork, target_of
from supervisor.run.landing.stacking import Stacker
from supervisor.run.loop import Loop
from supervisor.run.machine import events
from supervisor.run.machine.events import (
    ArrivalGroup,
    Event,
    JobOutcome,
    Key,
    Noted,
    RunAttempt,
    StoredRun,
    Target,
)
from supervisor.run.machine.state import Feature, MachineState
from supervisor.run.observer import Observer
from supervisor.run.scheduling.schedule import Schedule
from supervisor.run.scheduling.slots import Slots
from supervisor.run.session import Session
from supervisor.run.stopper import Stopper
from supervisor.run.talk_gathering import TalkGatherer
from supervisor.run.workload import Assignment
from supervisor.workspaces.choose import open_workspaces
from supervisor.workspaces.places import scratch_dir
from supervisor.workspaces.protocol import Request, Workspace, Workspaces

if TYPE_CHECKING:  # it brings Dask
    from supervisor.cluster.workspaces import ClusterWorkspaces


class Assembly:
    """`stored` is the live run or, if `assignment` has no tasks, the run that a command is about.

    Workspaces are made when first needed, as a decision may need none. Close it when done.
    """

    def __init__(self, session: Session, stored: StoredRun, assignment: Assignment, stopper: Stopper) -> None:
        self._session, self._stored, self._run, self._stopper = session, stored, stored.run, stopper
        self._ownership, self._workload = ownership, workload = assignment.ownership, assignment.workload
        self._repo = session.repo._replace(lent=frozenset(t.item.path for t in workload.tasks if t.item))
        self._inbox: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._report, self._ports = self._inbox.put, Ports()
        self._pins = Pins(self._repo.git, self._run.id)
        self._closing, self._warnings = contextlib.ExitStack(), list[str]()
        self._in_place = self._run.invocation.isolation == "shared"
        self._positions = cache(lambda run: {task.id: task.position for task in session.journal.tasks(run)})
        self._landers, self._controls = cache(self._lander), dict[str, Control]()
        #: Held while a part is made that is first needed by a job.
        self._making = threading.RLock()
        self._regenerating = threading.Lock()
        #: Set once it has been joined.
        self._cluster: ClusterWorkspaces | None = None
        self._worker_slots, self._is_live = WorkerSlots(workload), False
        is_auto = ownership.spec.check_jobs == "auto" and not (self._in_place or self._run.cluster)
        ports = FixedPorts(self._note) if is_auto else None
        self._check_runs = CheckRuns(self._room_for_checks(), self._passed_checks(), ports)
        self.gateway: Gateway | None = None
        self._start_line = StartLine(workload.pools)
        schedule = Schedule(workload.tasks, ownership, workload.pools, workload.dependencies)
        self.state = MachineState(
            schedule, self._features(), takes_turns=self._in_place, stays=workload.waits
        )
        self.saved = SavedWork(self._repo, session.objects, session.journal, ownership)
        self.gatherer = Gatherer(self.saved, self.state, self.require_workspaces, self._can_run)
        self._talk = TalkGatherer(self.gatherer, assignment, self._make_room)

    def _features(self) -> list[Feature]:
        tasks = self._stored.tasks.values()
        failed_before = {task.id for task in tasks if any(a.state in FAILURES for a in task.attempts)}
        pools, review = self._workload.pools, self._workload.review
        features = [ProviderTrouble(), Breakers(failed_before), QueueTimeouts(pools), Review(review)]
        features += [Stagger(pools), Notifier(self._workload.notify)]
        if self._run.cluster:
            features.append(self._worker_slots)
        if self._in_place and self._workload.tasks:
            from supervisor.planning.builds import build_directories  # it brings the manifest readers
            from supervisor.run.features.shared import WaveRules

            features.append(WaveRules(build_directories(self._repo, self._ownership)))
        return features

    def _room_for_checks(self) -> Callable[[int], int]:
        fixed = 1 if self._in_place else self._ownership.spec.check_jobs
        if fixed != "auto":
            return lambda _: fixed
        here = MachineRoom()
        return lambda running: (
            max(1, self._cluster.members.slots_for_checks) if self._cluster else here.size(running)
        )

    def _passed_checks(self) -> Iterable[str]:
        """The inputs on which named checks passed before this run was taken up again."""
        named = (
            it for it in self._session.journal.events(self._run.id, CheckRecord) if it.name != WHOLE_CHECK
        )
        return {it.inputs for it in named if it.inputs and it.has_verdict and not it.failure}

    def require_workspaces(self, target: Target) -> None:
        """Raises if this kind of workspace cannot serve that target."""
        if self._in_place:
            from supervisor.run.features.shared import require_checkout

            require_checkout(self._repo, target, self._run.invocation.base)

    def is_done(self, tip: str, task: Task) -> bool:
        return is_done(self._repo, self._session.objects, self._run, tip, task)

    def _can_run(self, task: Task) -> bool:
        if task.merges and self._in_place and self._workload.tasks:
            return False
        is_live = self._workload.tasks or self.state.run
        return not (task.budget and is_live and self._run.gateway == "off")

    def _make_room(self, group: ArrivalGroup) -> None:
        """For tasks that are added."""
        if group.target.per_task:
            self.lander(group.target).require_room(arrival.id for arrival in group.arrivals)
        self._maps.add(arrival.task for arrival in group.arrivals if arrival.task)
        for arrival in group.arrivals:
            if arrival.task and self.is_done(group.tip, arrival.task):
                arrival.outcome = causes.NothingToLand("its output is already there")

    @cached_property
    def _signs(self) -> bool:
        preflight.git_version(self._repo)
        preflight.require_identity(self._repo)
        return preflight.signs_commits(self._repo, self._run.base)

    @cached_property
    def checker(self) -> Checker:
        """It has the workspaces, which it makes ready."""
        repo, run, spec, objects = self._repo, self._run, self._ownership.spec, self._session.objects
        base = run.head if run.state == "running" else self.saved.head_of(target_of(run, None))
        self._join_cluster(base)
        on_worker = self._cluster.lease if self._cluster else None
        workspaces: Workspaces
        if (kind := run.invocation.isolation or "auto") == "shared":
            from supervisor.run.features.shared import SharedWorkspaces

            workspaces, reason = SharedWorkspaces(repo, objects, run, self._ownership), "as requested"
        else:
            workspaces, reason = open_workspaces(repo, kind, spec.setup, spec.timeout)
        run.isolation, run.isolation_reason = workspaces.name, reason
        checker = Checker(repo, objects, workspaces, self._ownership, self._ports, self._stopper, on_worker)
        self._closing.enter_context(self._stopper.calling(workspaces.interrupt))
        self._closing.callback(lambda: self._warnings.extend(workspaces.close()))
        for note in workspaces.prepare(base):
            self._note(note)
        return checker

    def _join_cluster(self, base: str) -> None:
        """A landing or a review after the run's end does without a cluster that has gone since."""
        run, kind = self._run, self._run.invocation.isolation or "auto"
        if not run.cluster or self._cluster or kind == "shared" or not (self._is_live or run.is_checked):
            return
        spec, is_own_run = self._ownership.spec, lambda name: bool(self._positions(name))
        try:
            cluster = open_cluster(self._repo, run.cluster, spec, kind, base, self._note, is_own_run)
            self._cluster = self._closing.enter_context(joined(cluster, self._stopper, self._warnings.extend))
        except SuperviseError as error:
            if self._is_live:
                raise
            self._note(f"the checks run on this machine, as {error.message}")

    def _note(self, note: str) -> None:
        self._report(Noted(note))

    @cached_property
    def _gates(self) -> Gates:
        discard = self._ownership.discard
        return Gates(self.checker.workspaces, self._ports, self._repo.state_dir, discard, self._stopper)

    def lander(self, target: Target) -> Lander:
        with self._making:
            return self._landers(target)

    def _lander(self, target: Target) -> Lander:
        def note(text: str) -> None:
            self._report(Noted(text, target))

        def rank(key: Key) -> int:
            if key[0] == target.run == self._run.id and key[1] in self._stored.tasks:
                return self._stored.tasks[key[1]].position
            return self._positions(key[0]).get(key[1], NOBODY) if key[0] == target.run else NOBODY

        session, ownership = self._session, self._ownership
        stacker = Stacker(self._repo, session.objects, ownership.merge, self._signs, target.base, rank, note)
        runs, regenerating = self._check_runs, self._regenerating
        checks = Checks(
            target, ownership, self.checker, runs, stacker, self._pins, self._report, regenerating
        )
        if not target.per_task:
            return Lander(target, stacker, checks, self._gates, self._report)
        from supervisor.run.features.own_branches import OwnBranches

        ids = list(self._stored.tasks if target.run == self._run.id else self._positions(target.run))
        return OwnBranches(target, stacker, checks, self._gates, self._report, session.journal.tasks, ids)

    def prepare_children(self, began: events.Began) -> None:
        """All that can be found wrong is found here, before any child starts.

        But `add` must be answered at once, so its run leaves the workspaces to the first job.
        """
        repo, run, workload, self._is_live = self._repo, self._run, self._workload, True
        unfinished = [a for a in began.group.arrivals if a.stored.tasks[a.id].state not in SUCCEEDED]
        if run.invocation.by_add and not run.has_own_branches:
            _ = self._signs
        else:
            self.lander(began.group.target).require_room(arrival.id for arrival in unfinished)
        scratch, listeners = scratch_dir(repo), dict[str, Callable[[RequestRecord], None]]()
        self._closing.callback(shutil.rmtree, scratch, ignore_errors=True)
        conversations.tidy(repo, self._session.journal)  # a killed child's may lie in `scratch`
        prices = Prices(workload.prices)
        if run.gateway != "off":
            spent = [a.traffic for task in self._stored.tasks.values() for a in task.attempts if a.traffic]
            gateway = self.gateway = Gateway(
                run.gateway,
                os.environ,
                lambda request: listeners[request.task](request),
                workload.budget,
                spent,
                prices,
            )
            self._closing.callback(lambda: self._warnings.extend(gateway.close()))
        if any(task.agent and task.agent.acp for task in workload.tasks) and not run.invocation.by_add:
            _ = self._workers
        meters = Meters(self.gateway, prices, listeners, {}, time.time())
        self._tools = ChildTools(repo, self._ownership, scratch, self._ports, meters, self._report)
        self._maps = Maps(
            self._session.objects, workload, (a.task for a in unfinished if a.task and not a.outcome)
        )

    @cached_property
    def _workers(self) -> Workers:
        workers = Workers(self._repo, self.checker.workspaces, self._ownership.spec)
        self._closing.enter_context(self._stopper.calling(workers.interrupt))
        self._closing.callback(lambda: self._warnings.extend(workers.close()))
        for note in workers.prepare(self._run.head):
            self._report(Noted(note))
        return workers

    @contextlib.contextmanager
    def _leases(self, task: Task) -> Iterator[Lease]:
        """For one attempt."""

        def in_its_turn(job: RunAttempt, brief: Brief, request: Request) -> tuple[Workspace, Child]:
            leased = lease(job, brief, request)
            self._start_line.await_turn(task.pool, lambda: self._stopper.requested or brief.control.stopped)
            return leased

        leases: contextlib.AbstractContextManager[Lease] = contextlib.nullcontext(self._workspace_and_child)
        if self._cluster and goes_to_workers(task, self._workload):
            leases = remote_leases(self._cluster, self._tools)
        with leases as lease:
            yield in_its_turn

    def _workspace_and_child(
        self, job: RunAttempt, brief: Brief, request: Request
    ) -> tuple[Workspace, Child]:
        if not (job.task.agent and job.task.agent.acp):
            return self.checker.workspaces.lease(request), Child(self._tools, job, brief)
        from supervisor.run.features.warm_child import WarmChild  # it brings asyncio and psutil

        with self._making:
            workers = self._workers
        slot = workers.lease(job.task.agent.acp, request, (job.name, job.record.attempts[-1].continues))
        return slot, WarmChild(self._tools, job, brief, slot)

    def _carry_out(self, job: events.Job) -> JobOutcome:
        match job:
            case RunAttempt():
                attempt = job.record.attempts[-1]
                try:
                    attempt.base = self.lander(job.target).start_for(attempt.base, job.run.id, job.task.needs)
                except NeedsConflict as conflict:
                    return events.AttemptEnded(None, causes.NotStarted(str(conflict)))
                objects, gates = self._session.objects, self._gates
                brief = msgspec.structs.replace(self._maps.brief(job), control=self._controls[job.name])
                with self._leases(job.task) as lease:
                    return Attempts(
                        objects, self._ownership, lease, gates, self._stopper, self._repo, self._report
                    ).run(job, brief)
            case events.Land():
                head = self._repo.lookup(f"refs/heads/{job.target.branch}") if job.built_on else None
                if head and head != job.built_on:
                    return events.BranchMoved(head)
                self.lander(job.target).land(job)
            case events.CheckAhead() | events.CheckForReview():
                return self._check_aside(job, self._controls[job.name])
            case events.Deliver():
                lander = self.lander(job.target)
                return Delivery(lander, self.saved, job.tip, job.commits).run(job)
            case events.Follow():
                return follow(self.saved, job)
            case Notify():
                notify(self._repo, self._report, job)
        return None

    def _check_aside(self, job: events.CheckAhead | events.CheckForReview, control: Control) -> JobOutcome:
        lander = self.lander(job.target)
        try:
            if isinstance(job, events.CheckAhead):
                return lander.check_ahead(job, control)
            return lander.check_for_review(job, control)
        except Interrupted:
            if not control.stopped:
                raise
            return None

    def _sense_room(self) -> Iterable[Event]:
        has_room = self._check_runs.has_room and not self._regenerating.locked()
        if has_room != self.state.has_room:
            yield events.RoomChanged(has_room)
        if self._cluster and (slots := self._cluster.members.slots) != self.state.worker_slots:
            yield events.WorkersChanged(slots)

    def work(
        self,
        observer: Observer,
        began: events.Began | None = None,
        serves: Callable[[AnyCommand], bool] = lambda _: True,
    ) -> None:
        """Carries out the run, if one begins, and serves commands, until nothing is left to do."""

        def gather(command: AnyCommand) -> events.ArrivalGroup | None:
            if not serves(command):
                return None
            if isinstance(command, Decide | LandSaved):
                return self.gatherer.for_command(command)
            return self._talk.for_command(command)

        state, executor = self.state, Executor(self._carry_out, self._report)
        loop = Loop(
            state, self._session.journal, self._inbox, executor, self._controls, observer, self._stopper
        )
        sensors: list[Callable[[], Iterable[Event]]] = [self._sense_room]
        if began:
            slots = Slots(state, self._run, self.gateway, self._worker_slots.running)
            sensors += (slots.sense, BranchWatch(self._repo, state).sense)
        loop.run(began, gather, lambda: [event for sense in sensors for event in sense()], self._last_words)
        if fault := state.fault:
            again = "; then `supervise run --resume`" if self._run.kind == "run" else ""
            raise SuperviseError(fault.message, f"{fault.hint or 'mend that'}{again}. No work is lost")

    def _last_words(self) -> Iterable[Event]:
        self.close()
        self._pins.drop()
        return map(Noted, self._warnings)

    def close(self) -> None:
        """Ends every process and mount."""
        self._closing.close()
