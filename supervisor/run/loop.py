"""The supervisor's main loop: it feeds the machine its events, and carries out the effects."""

import queue
import time
from collections.abc import Callable, Iterable
from itertools import chain

from boundary.problems import InvalidInput
from supervisor.errors import SuperviseError
from supervisor.journal.commands import Answer, AnyCommand
from supervisor.journal.records import WaitsRecord
from supervisor.journal.store import Journal
from supervisor.run.executor import Executor
from supervisor.run.machine import events
from supervisor.run.machine.events import ArrivalGroup, Event, Save, Show
from supervisor.run.machine.state import MachineState
from supervisor.run.machine.step import step, waits
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper

_POLL = 0.1  # seconds between looks for commands, which come from other processes
#: Saying why each task waits may take one part in so many of the time.
_WAITS_SHARE = 50


class Loop:
    def __init__(
        self,
        state: MachineState,
        journal: Journal,
        inbox: queue.SimpleQueue[Event],
        executor: Executor,
        observer: Observer,
        stopper: Stopper,
    ) -> None:
        self._state, self._journal, self._inbox = state, journal, inbox
        self._executor, self._observer, self._stopper = executor, observer, stopper
        self._served: set[str] = set()
        self._poll_at = self._waits_at = 0.0
        self._waits: dict[str, WaitsRecord] = {}
        self._has_stepped = False

    def run(
        self,
        began: events.Began | None,
        gather: Callable[[AnyCommand], ArrivalGroup] | None,
        sense: Callable[[], Iterable[Event]],
        wind_up: Callable[[], Iterable[Event]],
    ) -> None:
        """`gather` readies a command, `sense` has news of machine and quota, and `wind_up` the last notes."""
        state = self._state
        try:
            for event in chain([began], sense()) if began else ():
                self._feed(event)
            while True:
                if gather and not state.stopping and (state.is_idle or time.monotonic() >= self._poll_at):
                    self._serve_commands(gather)
                self._publish_waits()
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
        effects, self._has_stepped = step(state, event, time.time()), True
        if isinstance(event, events.Began):
            observer.began(event.stored.run, list(event.stored.tasks.values()))
        elif isinstance(event, events.Checking):
            observer.checking(event.what)
        elif isinstance(event, events.Checked):
            observer.checked(event.what, event.record)
        for effect in effects:
            if isinstance(effect, Save):
                self._journal.write(effect.run, *effect.records)
            elif not isinstance(effect, Show):
                self._executor.start(effect)
            elif isinstance(effect.what, str):
                observer.noted(effect.what)
            else:
                observer.changed(effect.what)
        if state.stopping and not self._stopper.requested:
            self._stopper.request()

    def _serve_commands(self, gather: Callable[[AnyCommand], ArrivalGroup]) -> None:
        self._poll_at = time.monotonic() + _POLL
        for name, command in self._journal.commands().items():
            if name in self._served or isinstance(command, Answer):
                continue
            self._served.add(name)
            try:
                group = gather(command)
            except Exception as error:  # whatever is wrong with a command, the run goes on
                is_known = isinstance(error, SuperviseError | InvalidInput | OSError)
                message = str(error) if is_known else f"this is a bug in supervise: {error!r}"
                self._journal.write(
                    command.run, Answer(name, error=message, hint=getattr(error, "hint", None))
                )
            else:
                self._feed(events.Asked(command, group))

    def _publish_waits(self) -> None:
        state, began = self._state, time.monotonic()
        if state.run and self._has_stepped and (began >= self._waits_at or state.is_idle):
            self._has_stepped = False
            for run, found in waits(state).items():
                if found != self._waits.get(run, WaitsRecord([])):
                    self._journal.write(run, found)
                    self._waits[run] = found
            self._waits_at = began + _WAITS_SHARE * (time.monotonic() - began)
