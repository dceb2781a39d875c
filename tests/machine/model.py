"""Hypothesis drives `step` with every command, failure and crash, in any order, and sees what holds."""

import sys
from collections import Counter

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from supervisor.config.spec import PoolSpec, ReviewSpec
from supervisor.journal import causes
from supervisor.journal.commands import Decide, LandSaved
from supervisor.journal.records import Invocation
from supervisor.run.machine import events
from supervisor.run.machine.state import MachineState
from supervisor.run.machine.step import waits
from supervisor.run.scheduling.schedule import Schedule
from tests.machine.world import NOBODY, World, one

#: Each rule draws one number and reads its choices from that, which is several times faster than many draws.
CHOICES = st.integers(0, 2**48 - 1)
ENDINGS = [None] * 10 + [
    causes.ChildFailed("x"),
    causes.OutOfScope("x"),
    causes.NothingToLand("x"),
    causes.Parked("x"),
    causes.Parked("x", until=1, is_awaited=True),
    causes.ProviderDown("x", until=1, is_awaited=True),
    causes.WillRetry("x"),
    causes.GaveUp("x"),
]
MOST_JOBS = 500


class Dice:
    def __init__(self, number):
        self._left = (
            number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128
        )  # so small numbers vary every choice

    def pick(self, options):
        self._left, index = divmod(self._left, len(options))
        return options[index]

    def one_in(self, chances):
        return self.pick(range(chances)) == chances - 1


class Life(World, RuleBasedStateMachine):
    endings = ENDINGS

    def __init__(self):
        World.__init__(self)
        RuleBasedStateMachine.__init__(self)
        self.given, self.settings = {}, {}
        #: What people have asked to land, have let land without its needs, and have dropped from main.
        self.named, self.forced, self.dropped = set(), set(), set()
        #: The attempts that a person approved or landed by hand, and the starts approved and yet to be used.
        self.approved, self.may_start = set(), Counter()
        #: Accepted decisions that have yet to take effect.
        self.promised = {}
        #: What a live run has taken up. If it lands, it must reach main.
        self.to_deliver = set()
        #: What has ever ended with nothing to land.
        self.unchanged = set()

    # What must hold.

    def job_started(self, job):
        if isinstance(job, events.Land) and job.target.branch == "main":
            self._keeps_off_held_scopes(job.results)
        if not isinstance(job, events.RunAttempt):
            return
        key, there = (job.run.id, job.task.id), self.keys_in(job.record.last.base)
        assert key not in there and self.record(key).state == "running"
        for need in ((key[0], need) for need in job.task.needs):
            assert need in there or need in self.unchanged, "it started without a need"
        others = [other for other in self.jobs if isinstance(other, events.RunAttempt) and other is not job]
        assert len(others) < self.state.jobs
        holders = [other for other in others if not (other.task.merges or job.task.merges)]
        assert not any(other.task.scope == job.task.scope for other in holders)
        assert not any(other.task.irreversible for other in others)
        if job.task.irreversible:
            assert not others and self.may_start[key], "an irreversible task started without approval"
            self.may_start[key] = 0

    def _keeps_off_held_scopes(self, results):
        for job in self.jobs:
            if isinstance(job, events.RunAttempt) and not job.task.merges:
                # Work that the holder started from lands again when the user has moved the branch.
                held, there = job.task.scope.paths[0].text, self.keys_in(job.record.last.base)
                is_in_held = any(held in it.paths and it.key not in there for it in results)
                assert not is_in_held, "it lands in a held scope"

    def moved_branch(self, branch, keys):
        there, live = self.keys_in(self.refs[branch]), self.state.run and self.state.run.id
        assert len(there) == len(set(there)), "a task landed twice"
        for key in keys:
            task, is_abandoned = self.given[key[0]][key[1]], self.runs[key[0]].run.state == "abandoned"
            is_needed = not is_abandoned and any(key in self._needs_of(other) for other in self.named)
            is_of_live_run = key[0] == live and branch == "main" and key not in self.dropped
            assert key in self.named or is_needed or is_of_live_run, "it landed without being asked for"
            assert not task.review or (key, len(self.record(key).attempts)) in self.approved, "no approval"
            for need in ((key[0], need) for need in task.needs) if key not in self.forced else ():
                assert need in self.unchanged or need in there[: there.index(key)], "it landed without a need"

    def _needs_of(self, key):
        needs = [(key[0], need) for need in self.given[key[0]][key[1]].needs]
        return {*needs, *(further for need in needs for further in self._needs_of(need))}

    def answered(self, command, answer):
        key = command.run, getattr(command, "task", None)
        is_landing = isinstance(command, LandSaved) and command.branch == "main"
        if answer.taken_up_by and is_landing and answer.tasks and answer.tasks[-1].bound_for:
            self.to_deliver.add(key)
        if answer.error or not isinstance(command, Decide):
            return
        hold = next(hold for hold in reversed(self.record(key).holds) if hold.decision)
        assert (hold.decision == "approved") == command.approve
        self.promised.pop(key, None)
        if command.approve or (command.comment and hold.kind == "result"):
            self.promised[key] = hold
            self.task_saved(key, self.record(key))

    def task_saved(self, key, task):
        """A decision has taken effect when the check has spoken, a child starts, or neither can any more."""
        self.unchanged |= {key} if task.state == "unchanged" else set()
        if task.bound_for != "main":
            self.to_deliver.discard(key)
        if hold := self.promised.get(key):
            is_approval = (hold.kind, hold.decision) == ("result", "approved")
            was_checked = is_approval and task.attempts[hold.attempt - 1].state in causes.FAILURES
            has_started = len(task.attempts) > hold.attempt - (hold.kind == "start")
            asks_to_start = task.state == "held" and (hold.kind, task.holds[-1].kind) == ("result", "start")
            is_over = task.state in causes.SUCCEEDED or isinstance(task.cause, causes.NeedMissing)
            if was_checked or has_started or asks_to_start or is_over:
                del self.promised[key]

    @invariant()
    def every_waiting_task_knows_why(self):
        if (state := self.state) and state.run and not state.stopping:
            told = {
                (run, name): why for run, it in waits(state).items() for why, ids in it.groups for name in ids
            }
            pending = [live.key for live in state.tasks.values() if live.record.state == "pending"]
            assert all(told.get(key) for key in pending)

    def settle(self):
        """Ends a supervisor that is idle, and looks at what it leaves."""
        if not (ended := self.end_if_idle()):
            return
        tasks = [task for stored in self.runs.values() for task in stored.tasks.values()]
        assert not any(task.state in causes.UNDER_WAY for task in tasks)
        if ended.stopping:
            return
        assert not self.open_commands, "a command got no answer"
        left = [live.record for live in ended.tasks.values() if live.record.state in ("pending", "held")]
        excuses = [task for task in left if task.state == "held" or isinstance(task.cause, causes.Parked)]
        assert not left or excuses, f"a deadlock: {waits(ended)}"

    def teardown(self):
        """With nothing more going wrong, and a person who approves all, everything comes to an end."""
        if not self.runs or sys.exception():
            return
        self.breakers, self.conflicts = set(), set()
        self.drain()
        self.recover()
        for _ in range(12):
            if not self._keys(lambda task: task.owed):
                break
            self.resume_run(list(self.runs)[-1], stays=False)
            self.drain()
            for run, name in self._keys(lambda task: task.state == "held"):  # it may be in an owed task's way
                for approve in (True, False):
                    self.give(Decide(name, approve, run=run))
                    self.drain()
        # The user has taken a need off the branch, and each run says that this is in the way.
        if any(stored.run.obstacle == "a need is gone" for stored in self.runs.values()):
            assert all(self.record(key).state == "landed" for key in self._keys(lambda task: task.owed))
            return
        assert not self._keys(lambda task: task.owed)
        assert not list(map(self.record, self.promised)), "an accepted decision had no effect"
        assert not any(self.record(key).bound_for == "main" for key in self.to_deliver)

    def drain(self):
        for _ in range(MOST_JOBS):
            self.settle()
            if not self.state:
                return
            if self.jobs:
                self.finish(self.jobs[0])
            elif self.state.wake_at:
                self.pass_time()
            else:
                assert self.state.stays, "it is neither idle nor waiting for anything"
                self.feed(events.Stop())
        raise AssertionError("it never ends")

    # What may happen.

    @initialize(number=CHOICES)
    def first_run(self, number):
        self.new_run(number)

    @precondition(lambda self: not self.state and len(self.runs) < 3)
    @rule(number=CHOICES)
    def new_run(self, number):
        dice, tasks = Dice(number), []
        takes_turns = dice.one_in(5)
        self.room = 1 if takes_turns else Dice(number + 1).pick([1, 4, 4])
        overlaps = ["wait"] if takes_turns else dice.pick([["wait"], ["merge"], ["wait", "merge"]])
        for name in "abcd"[: dice.pick([2, 3, 3, 4])]:
            needs = tuple(task.id for task in tasks if dice.one_in(3))
            after = tuple(task.id for task in tasks if task.id not in needs and dice.one_in(4))
            irreversible = dice.one_in(7)
            keys = {"review": dice.one_in(2), "retries": 0 if irreversible else dice.pick([0, 1])}
            path = dice.pick([name, "same", "same"] if "merge" in overlaps else [name, name, "same"])
            keys |= {"pool": dice.pick([None, None, "p"]), "continues": dice.one_in(2)}
            task = one(name, path, needs=needs, after=after, irreversible=irreversible, **keys)
            tasks.append(task.under(dice.pick(overlaps)))
        if dice.one_in(2):  # so that a task may wait for one that stands later in the file
            tasks.reverse()
        self.recover()
        if self.runs and (last := self.stored(list(self.runs)[-1])).run.unfinished:
            self.feed(events.RunAbandoned(last), MachineState(Schedule((), NOBODY)))
            self.to_deliver = {key for key in self.to_deliver if key[0] != last.run.id}
            self.promised = {key: it for key, it in self.promised.items() if key[0] != last.run.id}
        name = f"r{len(self.runs)}"
        self.given[name] = {task.id: task for task in tasks}
        self.settings[name] = {
            "jobs": dice.pick([1, 2, 4]),
            "pools": {
                "p": PoolSpec(queue_timeout=dice.pick([None, None, 5]), stagger=dice.pick([None, None, 2]))
            },
            "review": ReviewSpec(
                dice.pick([None, None, 1]), dice.pick([None, None, 3]), notify=dice.pick([None, ":"])
            ),
            "takes_turns": takes_turns,
        }
        self.begin(tasks, stays=dice.one_in(2), **self.settings[name])
        self.settle()

    @precondition(lambda self: not self.state)
    @rule(number=CHOICES)
    def resume(self, number):
        dice = Dice(number)
        self.recover()
        self.resume_run(
            dice.pick([n for n, it in self.runs.items() if it.run.state != "abandoned"]), dice.one_in(2)
        )
        self.settle()

    def resume_run(self, name, stays):
        self.begin(list(self.given[name].values()), name, with_owed=True, stays=stays, **self.settings[name])

    @precondition(lambda self: self.jobs)
    @rule(number=CHOICES)
    def jobs_end(self, number):
        dice = Dice(number)
        for _ in range(dice.pick([1, 2, 4, 8])):
            if self.jobs:
                self.finish(dice.pick(self.jobs), dice)
                self.settle()

    @precondition(lambda self: self.jobs)
    @rule(number=CHOICES)
    def jobs_end_and_time_passes(self, number):
        self.jobs_end(number)
        self.pass_time()

    def finish(self, job, dice=None):
        outcome = obstacle = None
        if self.room > 1:
            self.feed(events.RoomChanged(has_room=True))
        if dice and dice.one_in(25):
            outcome = events.Fault("a fault")
        elif isinstance(job, events.RunAttempt):
            outcome = causes.INTERRUPTED if self.state.stopping else dice and dice.pick(self.endings)
            if dice and dice.one_in(5):
                dice.pick([self.breakers, self.conflicts]).add((job.run.id, job.task.id))
        elif dice and dice.one_in(5):
            obstacle = "in the way"
        reported = self.carry_out(job, outcome, obstacle)
        heard = dice.pick(range(len(reported))) if dice and dice.one_in(20) else None
        for event in reported[:heard]:
            self.feed(event)
        if heard is not None:  # killed after the job's work, with only some of it in the journal
            self.crash()

    @precondition(lambda self: self.state and self.state.wake_at)
    @rule()
    def pass_time(self):
        if self.state:
            self.now = max(self.now, self.state.wake_at or 0) + 0.01
            self.feed(events.Tick())
            self.settle()

    def _keys(self, wanted):
        return [(run, task.id) for run, it in self.runs.items() for task in it.tasks.values() if wanted(task)]

    def _listens(self):
        return not (self.state and self.state.stopping)

    @precondition(lambda self: self._listens() and self._keys(lambda task: task.state == "held"))
    @rule(number=CHOICES)
    def decide(self, number):
        dice = Dice(number)
        run, name = dice.pick(
            self._keys(lambda task: task.holds and (task.state == "held" or number % 8 == 7))
        )
        approve, subject = not dice.one_in(3), self.record((run, name)).holds[-1].subject
        comment = "" if approve else dice.pick(["", "again", "again"])
        self.give(Decide(name, approve, "stale" if dice.one_in(12) else subject, comment, run=run))

    @precondition(lambda self: self._listens() and self._keys(lambda task: task.last and task.last.saved))
    @rule(number=CHOICES)
    def land(self, number):
        dice = Dice(number)
        run, name = dice.pick(self._keys(lambda task: task.last and task.last.saved))
        branch = "other" if dice.one_in(5) else "main"
        self.give(LandSaved(name, branch, "root", Invocation(), force=dice.one_in(6), run=run))

    def give(self, command):
        key, is_decision = (command.run, command.task), isinstance(command, Decide)
        if not self.state:
            self.recover()
        task = self.record(key)
        is_fresh = is_decision and task.state == "held" and task.holds[-1].subject.startswith(command.subject)
        if not is_decision or (is_fresh and (command.approve or command.comment)):
            self.named.add(key)
        if is_fresh and task.holds[-1].kind == "start":
            self.may_start[key] += command.approve
        elif not is_decision or (is_fresh and command.approve):
            self.approved.add((key, len(task.attempts)))
            self.forced |= {key} if not is_decision and command.force else set()
        self.ask(command)
        if is_decision and not is_fresh:
            assert self.answers[command.id].error, "a stale decision was accepted"
        self.settle()

    @precondition(lambda self: self.state)
    @rule(number=CHOICES)
    def trouble(self, number):
        match Dice(number).pick(["stop", "crash", "budget", "base", "base", "mend"]):
            case "stop":
                self.feed(events.Stop())
            case "crash":
                self.crash()
            case "budget":
                self.feed(events.BudgetSpent("x"))
            case "base":
                self.breakers ^= {None}
            case "mend":
                self.breakers, self.conflicts = set(), set()
        self.settle()

    @precondition(
        lambda self: not self.state and not any(it.run.state == "running" for it in self.runs.values())
    )
    @rule(drops=st.booleans())
    def the_user_moves_main(self, drops):
        self.recover()
        history = self.history[self.refs["main"]]
        if drops and history:
            self.dropped.add(history[-1][0])
            self.named.discard(history[-1][0])
            self.refs["main"] = history[-2][1] if len(history) > 1 else "root"
        else:
            self.refs["main"] = self.commit(self.refs["main"], None)
