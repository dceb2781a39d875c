"""Every run of a check, whichever job wants it: which may start now, and which need not run at all.

A run is known by a digest of its command and inputs. Checks may share something outside their workspaces. So
a failure beside others blames nobody until it recurs alone, and a pass beside another commit's run does not
undo a failure. After two such clashes, a check always runs alone.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache, partial

from supervisor.processes.stop_switch import StopSwitch
from supervisor.run.checking.fixed_ports import FixedPorts

_GLANCE = 0.1  # seconds
#: A check that has this often failed beside another and then passed by itself is given the machine.
_MOST_CLASHES = 2


@dataclass(eq=False)
class CheckRun:
    """One run of one check, from when it is wanted."""

    name: str
    #: A digest of the command and of all that it is taken to read.
    inputs: str
    #: The commit that it tests.
    commit: str
    #: Runs it, and sets `failure` and `log`. Of a pass it asks the function whether that is in doubt.
    execute: Callable[["CheckRun", Callable[[], bool]], None]
    #: Whether no other check may run meanwhile.
    alone: bool = False
    switch: StopSwitch = field(default_factory=StopSwitch)
    #: The jobs that want it, and how many of them cannot land anything until it has ended.
    users: set[object] = field(default_factory=set)
    landings: int = 0
    #: When a landing first waited for it.
    awaited: float | None = None
    ended: float | None = None
    #: The others that ran at some moment of it.
    company: list["CheckRun"] = field(default_factory=list)
    failure: str | None = None
    log: str | None = None
    #: What kept it from a verdict.
    error: BaseException | None = None

    @property
    def passed(self) -> bool:
        return self.ended is not None and not self.failure and not self.error

    @property
    def met_other_work(self) -> bool:
        """Whether it may have tested another commit than its own, as through the other run's server."""
        return any(other.commit != self.commit for other in self.company)


class CheckRuns:
    """Safe from any thread. `room` says how many may run at once, given how many do."""

    def __init__(
        self, room: Callable[[int], int], passed: Iterable[str] = (), ports: FixedPorts | None = None
    ) -> None:
        self._room, self._passed, self._ports = room, set(passed), ports
        #: The inputs on which a check has failed.
        self._failed: set[str] = set()
        self._changed = threading.Condition()
        self._waiting: list[CheckRun] = []
        self._running: list[CheckRun] = []
        #: By inputs: the last failure, if no landing has seen it yet.
        self._unseen: dict[str, CheckRun] = {}
        self._clashes = Counter[str]()
        #: The checks that have failed and then passed by chance.
        self.flaky: set[str] = set()
        self.size = room(0)

    @property
    def has_room(self) -> bool:
        """Whether a check could start beside a landing's."""
        with self._changed:
            is_kept = any(run.alone for run in self._running)
            return not (is_kept or self._waiting) and max(1, len(self._running)) < self.size

    def _keeps_commits_apart(self) -> bool:
        return bool(self._ports and self._ports.forbid_overlap())

    def width(self, name: str) -> int:
        """How many runs of this check are worth asking for at once."""
        return 1 if self._keeps_commits_apart() or self._clashes[name] >= _MOST_CLASHES else self.size

    def has_passed(self, inputs: str) -> bool:
        return inputs in self._passed

    def forget(self, inputs: str) -> None:
        self._passed.discard(inputs)

    def ask(self, user: object, wanted: CheckRun) -> CheckRun:
        """`wanted`, or an earlier run that answers the same question. Nothing starts before `wait`."""
        with self._changed:
            if wanted.inputs in self._passed:
                wanted.ended = time.time()
                return wanted
            wanted.alone |= self._clashes[wanted.name] >= _MOST_CLASHES
            earlier = (*self._running, *self._waiting, *filter(None, [self._unseen.get(wanted.inputs)]))
            for run in earlier:
                if run.inputs == wanted.inputs and run.alone >= wanted.alone and not run.switch.stopped:
                    break
            else:
                self._waiting.append(run := wanted)
            run.users.add(user)
            return run

    def wait(
        self, runs: Collection[CheckRun], switch: StopSwitch, is_landing: bool, until_failure: bool
    ) -> list[CheckRun]:
        """Returns those that have ended: all, or perhaps only up to the first that has failed."""
        with self._changed:
            for run in runs if is_landing else ():
                run.landings += 1
                if not run.ended:
                    run.awaited = run.awaited or time.time()
            try:
                while True:
                    switch.check()
                    ended = [run for run in runs if run.ended]
                    if error := next((run.error for run in ended if run.error), None):
                        raise error
                    if len(ended) == len(runs) or (until_failure and any(run.failure for run in ended)):
                        break
                    self._start_some()
                    self._changed.wait(_GLANCE)
            finally:
                for run in runs if is_landing else ():
                    run.landings -= 1
            for run in ended if is_landing else ():
                if self._unseen.get(run.inputs) is run:
                    del self._unseen[run.inputs]
            return ended

    def leave(self, user: object, keep: Collection[CheckRun] = ()) -> None:
        """Stops the runs that only this user wanted."""
        with self._changed:
            for run in (*self._running, *self._waiting):
                if user in run.users and run not in keep:
                    run.users.remove(user)
                    if not run.users:
                        run.switch.stop()
            self._waiting = [run for run in self._waiting if not run.switch.stopped]

    def await_stopped(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not any(run.switch.stopped for run in self._running))

    def note_chance(self, failures: list[CheckRun]) -> bool:
        """Their inputs have passed since. Returns whether other checks may have been in their way."""
        with self._changed:
            if not all(failure.company for failure in failures):
                self.flaky.add(failures[0].name)
                return False
            self._clashes[failures[0].name] += 1
            return True

    def _start_some(self) -> None:
        self.size = self._room(len(self._running))
        if self._ports:
            self._ports.look(len(self._running))
        self._waiting.sort(key=lambda run: not run.landings)
        while self._waiting and len(self._running) < self.size:
            run = self._waiting[0]
            if self._running and (run.alone or self._running[0].alone):
                break
            if any(other.commit != run.commit for other in self._running) and self._keeps_commits_apart():
                break
            del self._waiting[0]
            for other in self._running:
                other.company.append(run)
            run.company = [*self._running]
            self._running.append(run)
            threading.Thread(target=self._execute, args=[run], daemon=True).start()

    def _execute(self, run: CheckRun) -> None:
        is_in_doubt = cache(partial(self._is_in_doubt, run))
        try:
            run.execute(run, is_in_doubt)
        except BaseException as error:  # for whoever waits
            run.error = error
        with self._changed:
            self._running.remove(run)
            if not (run.failure or run.error) and is_in_doubt():
                run.alone = True
                self._waiting += [run] if run.users and not run.switch.stopped else []
            else:
                self._conclude(run)
            self._changed.notify_all()

    def _is_in_doubt(self, run: CheckRun) -> bool:
        """Whether a run that has passed must do so again by itself."""
        with self._changed:
            if self._ports and run.met_other_work:
                self._ports.look(len(self._running), at_once=True)
            return run.met_other_work and (self._keeps_commits_apart() or run.inputs in self._failed)

    def _conclude(self, run: CheckRun) -> None:
        run.ended = time.time()
        if run.passed:
            self._passed.add(run.inputs)
            self._unseen.pop(run.inputs, None)
            run.company = []
        elif not run.error:
            self._failed.add(run.inputs)
            self._unseen[run.inputs] = run
