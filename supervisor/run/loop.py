"""The supervisor's main loop: it feeds the machine its events, and carries out the effects."""

import queue
import time
from collections.abc import Callable, Iterable

from supervisor.journal.commands import Answer, AnyCommand
from supervisor.journal.records import TaskRecord, WaitsRecord
from supervisor.journal.store import Journal
from supervisor.run.attempts.control import Control
from supervisor.run.executor import Executor
from supervisor.run.machine import events
from supervisor.run.machine.events import ArrivalGroup, Event, Job, Save, Show, ShowAdded, Steer, Steerable
from supervisor.run.machine.state import MachineState
from supervisor.run.machine.step import step, waits
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper

_POLL = 0.03  # seconds between looks for commands, which come from other processes
#: Saying why each task waits may take one part in so many of the time.
_WAITS_SHARE = 50
_WAITS_CREDIT = 10.0  # seconds whose share can be saved up, so that a small run says it at every step

#: Readies a command for the machine. None leaves it to the next supervisor.
Gather = Callable[[AnyCommand], ArrivalGroup | None]


class Loop:
    def __init__(
        self,
        state: MachineState,
        journal: Journal,
        inbox: queue.SimpleQueue[Event],
        executor: Executor,
        controls: dict[str, Control],
        observer: Observer,
        stopper: Stopper,
    ) -> None:
        self._state, self._journal, self._inbox = state, journal, inbox
        self._executor, self._observer, self._stopper = executor, observer, stopper
        self._controls = controls
        self._served: set[str] = set()
        self._poll_at = self._waits_at = 0.0
        self._waits: dict[str, WaitsRecord] = {}
        self._waits_are_stale = False

    def run(
        self,
        began: events.Began | None,
        gather: Gather,
        sense: Callable[[], Iterable[Event]],
        wind_up: Callable[[], Iterable[Event]],
    ) -> None:
        """`sense` has news of machine and quota, and `wind_up` the last notes."""
        state = self._state
        try:
            if began:
                self._feed(began)
                if began.paused:
                    self._serve_commands(gather)
                    self._feed(events.Proceed())
                for event in sense():
                    self._feed(event)
            while True:
                if not state.stopping and (state.is_idle or time.monotonic() >= self._poll_at):
                    self._serve_commands(gather)
                self._save([])  # the waits, if they were put off
                if state.is_idle:
                    break
                try:
                    event = self._inbox.get(timeout=self._patience())
                except queue.Empty:
                    event = events.Tick()
                for each in (*sense(), event):
                    self._feed(each)
            while not self._inbox.empty():
                self._feed(self._inbox.get())
            for event in (*wind_up(), events.Ended()):
                self._feed(event)
        except BaseException:  # the journal has failed. The attempts still save their work under refs.
            self._stopper.request()
            self._executor.wait()
            raise
        if self._executor.bug:
            raise self._executor.bug

    def _patience(self) -> float:
        wake = self._state.wake_at
        return _POLL if wake is None else min(_POLL, max(0.0, wake - time.time()))

    def _feed(self, event: Event) -> None:
        state, observer = self._state, self._observer
        if (
            self._stopper.requested
            and not state.stopping
            and not isinstance(event, events.Stop | events.Began)
        ):
            self._feed(events.Stop())
        if isinstance(event, events.Tick) and state.wake_at is None:
            return
        effects, self._waits_are_stale = step(state, event, time.time()), True
        if isinstance(event, events.Began):
            observer.began(event.stored.run, list(event.stored.tasks.values()))
        elif isinstance(event, events.Checking):
            observer.checking(event.what, event.log)
        elif isinstance(event, events.Checked):
            observer.checked(event.what, event.record)
        elif isinstance(event, events.JobEnded) and isinstance(event.job, Steerable):
            del self._controls[event.job.name]
        self._save(effect for effect in effects if isinstance(effect, Save))
        for effect in effects:
            match effect:
                case Job():
                    if isinstance(effect, Steerable):
                        self._controls[effect.name] = Control()
                    self._executor.start(effect)
                case Steer():
                    self._controls[effect.name].steer(effect)
                case ShowAdded(tasks):
                    observer.added(tasks)
                case Show(str(note)):
                    observer.noted(note)
                case Show(TaskRecord() as task):
                    observer.changed(task)
        if state.stopping and not self._stopper.requested:
            self._stopper.request()

    def _serve_commands(self, gather: Gather) -> None:
        self._poll_at = time.monotonic() + _POLL
        for name, command in self._journal.commands().items():
            if name in self._served or isinstance(command, Answer):
                continue
            self._served.add(name)
            try:
                group = gather(command)
            except Exception as error:  # whatever is wrong with a command, the run goes on
                self._journal.write(command.run, Answer.refusal(name, error))
            else:
                if group:
                    self._feed(events.Asked(command, group))

    def _save(self, saves: Iterable[Save]) -> None:
        """A run's waits share a transaction with its tasks, so that `status` finds the two in step."""
        batches = dict(saves)
        for run, found in self._changed_waits().items():
            batches.setdefault(run, []).append(found)
        if batches:
            self._journal.write_all(batches)

    def _changed_waits(self) -> dict[str, WaitsRecord]:
        state, now, worked = self._state, time.monotonic(), time.thread_time()
        if not state.run or not self._waits_are_stale or (now < self._waits_at and not state.is_idle):
            return {}
        earlier, self._waits, self._waits_are_stale = self._waits, waits(state), False
        cost = _WAITS_SHARE * (time.thread_time() - worked)
        self._waits_at = max(self._waits_at, now - _WAITS_CREDIT) + cost
        return {
            run: found for run, found in self._waits.items() if found != earlier.get(run, WaitsRecord([]))
        }
