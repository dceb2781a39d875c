"""The model, with a person who also adds, stops, steers and retries tasks, and children that ask."""

from types import SimpleNamespace

from hypothesis.stateful import precondition, rule

from supervisor.journal import causes
from supervisor.journal.commands import Add, Decide, Retry, Send, StopTasks
from supervisor.run.landing.saved_work import target_of
from supervisor.run.machine import events
from supervisor.run.machine.events import Arrival, ArrivalGroup
from supervisor.run.talk_gathering import TalkGatherer
from tests.machine.model import CHOICES, ENDINGS, Dice, Life
from tests.machine.world import one


class TalkingLife(Life):
    endings = (*ENDINGS, causes.Asks("x"))

    def __init__(self):
        super().__init__()
        #: Until a person asks for them again, these must neither start nor be checked.
        self.stopped = set()

    # What must hold.

    def job_started(self, job):
        super().job_started(job)
        if isinstance(job, events.RunAttempt):
            assert (job.run.id, job.task.id) not in self.stopped, "a stopped task started"
            assert job.record.last.heard == len(job.record.messages)

    def task_saved(self, key, task):
        super().task_saved(key, task)
        if isinstance(task.cause, causes.Accepted) and key not in self.named:
            assert key not in self.stopped, "a stopped task is to land"
            assert task.last.heard == len(task.messages), "it is to land without having had a message"
        if isinstance(task.cause, causes.Stopped):
            self.promised.pop(key, None)

    # What may happen.

    def begin(self, tasks, resumed=None, **settings):
        self.by_add = len(tasks) % 2 == 0 and not settings.get("takes_turns")
        if resumed and self.runs[resumed].run.state == "finished":
            self.stopped = {key for key in self.stopped if key[0] != resumed}
        return super().begin(tasks, resumed, **settings)

    def give(self, command):
        """As a sender does, it makes a message of a decision on a question."""
        if not self.state:
            self.recover()
        task = self.record((command.run, command.task))
        if isinstance(command, Decide) and task.question and (command.approve or command.comment):
            if self._is_live():
                self._tell(Send(task.id, "Yes", run=command.run))
        else:
            super().give(command)

    def _is_live(self):
        return self.state and self.state.run and not self.state.stopping

    def _talk(self, command, group):
        self.open_commands[command.id] = command
        self.feed(events.Asked(command, group))
        return not self.answers[command.id].error

    def _group(self, stored, arrivals):
        line = self.state.line
        tip = self.refs["main"] if self.state.is_at_rest(line) else line.tip
        has = self.work_in(tip, stored) | self.work_in(tip, self.state.runs[self.state.run.id])
        return ArrivalGroup(target_of(stored.run, "check", "x"), tip, has, arrivals)

    @precondition(lambda self: self._is_live() and len(self.given[self.state.run.id]) < 6)
    @rule(number=CHOICES)
    def add(self, number):
        dice, stored = Dice(number), self.state.runs[self.state.run.id]
        given, is_open = self.given[stored.run.id], lambda it: it.state in causes.OPEN
        needs = tuple(it.id for it in stored.tasks.values() if is_open(it) and dice.one_in(3))
        name, overlap = f"n{len(given)}", "wait" if self.state.takes_turns else dice.pick(["merge", "wait"])
        task = given[name] = one(name, dice.pick([name, "same"]), needs=needs, review=dice.one_in(4)).under(
            overlap
        )
        assert self._talk(Add(run=""), self._group(stored, [Arrival(stored, name, task, needs=needs)]))
        self.settle()

    @precondition(lambda self: self._is_live() and self.state.delivers_at_once)
    @rule(number=CHOICES)
    def the_user_commits(self, number):
        self.refs["main"] = self.commit(self.refs["main"], None)
        if Dice(number).one_in(2):  # else the next delivery finds out
            self.feed(events.BranchMoved(self.refs["main"]))
            self.settle()

    @precondition(_is_live)
    @rule(number=CHOICES)
    def stop(self, number):
        run, name = key = Dice(number).pick(self._keys(lambda task: True))
        stored = self.state.runs.get(run) or self.stored(run)
        if self._talk(StopTasks([name], run=run), self._group(stored, [Arrival(stored, name)])):
            self.stopped.add(key)
        self.settle()

    @precondition(_is_live)
    @rule(number=CHOICES)
    def send_or_retry(self, number):
        dice = Dice(number)
        run, name = dice.pick(self._keys(lambda task: True))
        kind, allow = dice.pick([Send, Retry]), dice.pick([[], [], ["same"]])
        self._tell(kind(name, "Go", allow, run=run), dice.one_in(2))

    def _tell(self, command, listens=False):
        stored = self.state.runs.get(command.run) or self.stored(command.run)
        record, given = stored.tasks[command.task], self.given[command.run]
        if self.state.takes_turns and any(task.merges for task in given.values()):
            return
        saved = SimpleNamespace(
            arrival=lambda _, it, task, with_work: self._arrival(stored, it.id, task, False)
        )
        gatherer = SimpleNamespace(state=self.state, saved=saved, task_to_run=lambda _, it: given[it.id])
        real = TalkGatherer(gatherer, None, None)
        group = self._group(stored, [first := real._arrival(stored, record)])
        first.listens = listens
        if goes_again := isinstance(command, Retry) or record.question:
            if not all((command.run, it) in group.has or real._is_coming(stored, it) for it in first.needs):
                return
            group.arrivals += real._behind(stored, record)
        keys = {(command.run, it.id) for it in group.arrivals} if goes_again else set()
        before, self.stopped = self.stopped, self.stopped - keys
        self.named |= keys if command.run != self.state.run.id else set()
        if self._talk(command, group):
            self.promised.pop((command.run, record.id), None)  # an approval was for the task without this
            given[record.id] = given[record.id].allowing(command.allow)
            self.dropped -= keys
            self.to_deliver -= keys
            self.promised = {key: it for key, it in self.promised.items() if key not in keys}
        else:
            self.stopped = before
        self.settle()
