"""The machine's surroundings in memory: a journal, commits and branches, and jobs that end when told to.

The machine, the schedule, the features and the lander are the real ones.
"""

import copy
import itertools
from types import SimpleNamespace

import msgspec

from boundary.ownership import Ownership, OwnershipSpec
from boundary.patterns import Pattern
from boundary.verdict import Scope
from supervisor.config.spec import ReviewSpec
from supervisor.config.tasks import Task
from supervisor.git.entries import Blob, Entry
from supervisor.journal import causes
from supervisor.journal.commands import Answer, Decide
from supervisor.journal.records import Invocation, Question, RunRecord, ScopeRecord, TaskRecord
from supervisor.run.checking.checker import Subject
from supervisor.run.checking.checks import Candidate
from supervisor.run.checking.runs import CheckRun, CheckRuns
from supervisor.run.features.parking import ProviderTrouble
from supervisor.run.features.pools import Breakers, QueueTimeouts
from supervisor.run.features.review import Review
from supervisor.run.features.stagger import Stagger
from supervisor.run.landing.lander import Lander
from supervisor.run.landing.saved_work import target_of
from supervisor.run.machine import events
from supervisor.run.machine.events import Arrival, ArrivalGroup, Result, Stacked, StoredRun
from supervisor.run.machine.state import MachineState
from supervisor.run.machine.step import step
from supervisor.run.machine.turns import conflicts_of
from supervisor.run.scheduling.schedule import Schedule
from supervisor.run.taking_up import _rests

NOBODY = Ownership(OwnershipSpec())


def one(name, path=None, **keys):
    return Task(name, Scope(paths=(Pattern.parse(path or name),)), run="true", **keys)


def result_of(key, record, needs):
    number, path = len(record.attempts), record.scope.load().paths[0].text
    entries = [Entry(path, None, Blob("100644", "0"))]
    merges = record.merges
    return Result(key, number, entries, "", "", f"{key[0]}-{key[1]}-{number}", needs, merges)


class World:
    check = "check"
    by_add = False
    #: How many checks may run at once.
    room = 1

    def __init__(self):
        self.runs, self.answers, self.open_commands = {}, {}, {}
        #: Each commit's history, as the keys of the tasks in it. The user's commits have None.
        self.history = {"root": ()}
        self.refs = {"main": "root", "other": "root"}
        self.state, self.jobs, self.now = None, [], 1.0
        self.breakers, self.conflicts = set(), set()
        self._numbers = itertools.count()

    # The journal and the repository.

    def stored(self, run):
        return copy_of(self.runs[run])

    def record(self, key):
        return self.runs[key[0]].tasks[key[1]]

    def commit(self, parent, key):
        name = f"c{next(self._numbers)}"
        self.history[name] = (*self.history[parent], (key, name))
        return name

    def keys_in(self, commit):
        return [key for key, _ in self.history[commit] if key]

    def work_in(self, tip, stored):
        there = self.keys_in(tip)
        keys = {(stored.run.id, task.id): task.state for task in stored.tasks.values()}
        return {
            key for key, state in keys.items() if state == "unchanged" or (state == "landed" and key in there)
        }

    # A supervisor's life.

    def feed(self, event, state=None):
        for effect in step(state or self.state, event, self.now):
            if isinstance(effect, events.Save):
                self._save(effect)
            elif isinstance(effect, events.Job):
                self.jobs.append(effect)
                self.job_started(effect)
            elif isinstance(effect, events.Steer):
                assert any(getattr(job, "name", None) == effect.name for job in self.jobs)

    def job_started(self, job):
        pass

    def _save(self, effect):
        for record in map(twin, effect.records):
            if isinstance(record, RunRecord):
                self.runs[record.id] = StoredRun(record, self.runs.get(record.id, (None, {}))[1])
            elif isinstance(record, TaskRecord):
                self.runs[effect.run].tasks[record.id] = record
                self.task_saved((effect.run, record.id), record)
            elif isinstance(record, Answer):
                self.answers[record.command] = record
                self.answered(self.open_commands.pop(record.command), record)

    def task_saved(self, key, task):
        pass

    def answered(self, command, answer):
        pass

    def recover(self):
        dead = [
            f"refs/supervise/{name}/tip" for name, (run, _) in self.runs.items() if run.state == "running"
        ]
        branches = [command.branch for command in self.open_commands.values() if hasattr(command, "branch")]
        for name in list(self.runs):
            stored, landed = self.stored(name), {}
            for ref in (*dead, *branches, "main"):
                for key, commit in self.history[self.refs[ref]]:
                    if key and key[0] == name:
                        landed[key[1]] = commit, "main" if ref in dead else ref, ref not in dead
            head = self.refs[f"refs/supervise/{name}/tip"]
            self.feed(events.Recovered(stored, head, landed), MachineState(Schedule((), NOBODY)))
        self.open_commands.clear()

    def supervise(self, tasks=(), jobs=1, stays=False, pools=None, review=None, takes_turns=False):
        pools = pools or {}
        features = [ProviderTrouble(), Breakers(()), QueueTimeouts(pools), Review(review or ReviewSpec())]
        features.append(Stagger(pools))
        self.state = MachineState(Schedule(tasks, NOBODY, pools), features, jobs, takes_turns, stays)

    def begin(self, tasks, resumed=None, with_owed=False, **settings):
        self.supervise(tasks, **settings)
        head = self.refs["main"]
        run = RunRecord(f"r{len(self.runs)}", self.now, head, head, "main", Invocation(by_add=self.by_add))
        stored = self.stored(resumed) if resumed else StoredRun(run, {})
        run, records = stored
        known, tip, undelivered = {run.id: stored}, head, []
        for key in self.keys_in(run.head) if resumed else ():
            theirs = known.setdefault(key[0], self.stored(key[0]))
            if key not in self.keys_in(head) and theirs.tasks[key[1]].bound_for == "main":
                undelivered.append(Stacked(key, tip := self.commit(tip, key)))
        if self._loses_a_need(run.head, head, [key for key, _ in undelivered]):
            tip = run.head
        if run.invocation.by_add:
            tip, undelivered = head, []
        for task in tasks:
            records.setdefault(task.id, TaskRecord(task.id, len(records), "", ScopeRecord.of(task.scope)))
        has = self.work_in(tip, stored)
        stranded = {
            name for name, it in records.items() if run.has_yet_to_deliver(it) and (run.id, name) not in has
        }
        done = {name for name, it in records.items() if it.state in causes.SUCCEEDED}
        kept = {name for name, it in records.items() if it.last and it.last.accepted} - done
        arrivals = [
            self._arrival(
                stored,
                task.id,
                task,
                task.id in stranded or (task.id in kept and kept | done >= set(task.needs)),
            )
            for task in tasks
        ]
        for arrival in arrivals:
            if _rests(run, records[arrival.id], "resumed"):
                arrival.rests, arrival.attempt, arrival.outcome = True, None, None
        target, owed = target_of(run, self.check), []
        for name in self.runs if with_owed else ():
            for record in self.runs[name].tasks.values():
                if record.owed and name != run.id and (name, record.id) not in dict(undelivered):
                    theirs = known.setdefault(name, self.stored(name))
                    arrival = self._arrival(
                        theirs,
                        record.id,
                        None,
                        record.state == "landed" or (record.last and record.last.accepted),
                    )
                    owed.append(
                        ArrivalGroup(
                            target_of(theirs.run, "check", record.id),
                            tip,
                            self.work_in(tip, theirs),
                            [arrival],
                        )
                    )
        self.refs[target.ref] = tip
        group = ArrivalGroup(target, tip, self.work_in(tip, stored), arrivals)
        conflicted = [result_of((run.id, it.id), it, ()) for it in records.values() if conflicts_of(it)]
        contenders = [
            (result, tuple(it.key for it in conflicted[:place] if it.paths & result.paths))
            for place, result in enumerate(conflicted)
        ]
        self.feed(events.Began(stored, group, undelivered, list(known.values()), owed, contenders))
        return run.id

    def _arrival(self, stored, name, task, with_work):
        record = stored.tasks[name]
        task = task or (record.definition and record.definition.load(name, record.scope.load()))
        arrival = Arrival(stored, name, task, needs=task.needs if task else ())
        if with_work:
            arrival.attempt = copy.copy(record.last)
            arrival.outcome = result_of((stored.run.id, name), record, arrival.needs)
        return arrival

    def ask(self, command):
        """As a client does: without a supervisor, it becomes one."""
        if not self.state:
            self.recover()
            self.supervise()
        self.open_commands[command.id] = command
        stored = self.state.runs.get(command.run) or self.stored(command.run)
        record, is_decision = stored.tasks[command.task], isinstance(command, Decide)
        run = stored.run if is_decision else msgspec.structs.replace(stored.run, target=command.branch)
        line = self.state.line_taking(target := target_of(run, "check", command.id))
        tip = line.tip if line and not self.state.is_at_rest(line) else self.refs[target.branch]
        has = self.work_in(tip, stored)
        lands = not is_decision or (command.approve and record.holds and record.holds[-1].kind == "result")
        arrivals = [self._arrival(stored, record.id, None, lands)]
        if not is_decision and command.force:
            arrivals[0].needs = ()
        for other in reversed(stored.tasks.values()) if lands and stored.run.state != "abandoned" else ():
            is_needed = any(other.id in arrival.needs for arrival in arrivals)
            if is_needed and stored.run.has_yet_to_deliver(other) and (run.id, other.id) not in has:
                arrivals.insert(0, self._arrival(stored, other.id, None, True))
        if not is_decision and (run.id, record.id) in self.keys_in(tip):
            arrivals = []
        if line and self.state.run and tip != line.tip:
            has |= self.work_in(tip, self.state.runs[self.state.run.id])
        self.feed(events.Asked(command, ArrivalGroup(target, tip, has, arrivals)))

    def end_if_idle(self):
        if self.state and self.state.is_idle:
            assert not self.jobs
            self.feed(events.Ended())
            ended, self.state = self.state, None
            return ended
        return None

    def crash(self):
        self.state, self.jobs = None, []

    # Jobs.

    def carry_out(self, job, outcome=None, obstacle=None):
        """Does what the job does to the repository, and returns the events that it reports."""
        self.jobs.remove(job)
        reported = []
        if isinstance(outcome, events.Fault):
            return [events.JobEnded(job, outcome)]
        if isinstance(job, events.RunAttempt):
            attempt, key = job.record.last, (job.run.id, job.task.id)
            attempt.saved = None if isinstance(outcome, causes.NothingToLand) else "saved"
            attempt.accepted = outcome is None
            attempt.question = Question("x") if isinstance(outcome, causes.Asks) else None
            outcome = events.AttemptEnded(attempt, outcome or result_of(key, job.record, job.task.needs))
        elif isinstance(job, events.Land) and job.built_on not in (None, self.refs["main"]):
            outcome = events.BranchMoved(self.refs["main"])
        elif isinstance(job, events.Land):
            outcome = self._lander(job.target, reported.append).land(job)
        elif isinstance(job, events.CheckAhead):
            outcome = self._lander(job.target, reported.append).check_ahead(job, None)
        elif isinstance(job, events.CheckForReview):
            outcome = self._lander(job.target, reported.append).check_for_review(job, None)
        elif isinstance(job, events.Deliver):
            outcome = self._deliver(job, obstacle, reported.append)
        elif isinstance(job, events.Follow):
            head = self.refs[job.target.ref] = self.refs["main"]
            lacking = {key for key in job.tasks if self.record(key).state == "landed"} - set(
                self.keys_in(head)
            )
            outcome = events.Followed(head, job.tasks - lacking)
        return [*reported, events.JobEnded(job, outcome)]

    def _lander(self, target, report):
        def stack_up(parent, results):
            left_out = {
                it.key: (causes.MergeConflicted if it.merges else causes.Conflicted)("x")
                for it in results
                if self.conflicts_on(parent, it, results)
            }
            stack = []
            for result in results:
                if result.key not in left_out:
                    stack.append(Stacked(result.key, parent := self.commit(parent, result.key)))
            return stack, left_out

        def run_of(name, candidate, is_first=True):
            def execute(run, is_in_doubt):
                run.failure = "fails" if self.breakers & {None, *self.keys_in(run.inputs)} else None

            return CheckRun(name, candidate.inputs[name], candidate.subject.commit, execute)

        def candidate(stack, tip, *_):
            commit = stack[-1].commit if stack else tip
            return Candidate(Subject(commit, tip, target.run), "", {"check": commit})

        git = SimpleNamespace(run=lambda _, ref, commit: self.refs.update({ref: commit}))
        rivals = SimpleNamespace(among=self.rivals_of)
        stacker = SimpleNamespace(
            stack_up=stack_up,
            rivals_on=lambda tip: rivals,
            objects=SimpleNamespace(git=git),
            apart=lambda sign=True: stacker,
        )
        checks = SimpleNamespace(
            runs=CheckRuns(lambda _: self.room),
            candidate=candidate,
            run_of=run_of,
            advice=lambda tip: None,
            pins=set(),
        )
        return Lander(target, stacker, checks, None, report)

    def rivals_of(self, earlier, result):
        return [it.key for it in earlier if it.paths & result.paths]

    def conflicts_on(self, parent, result, batch):
        return result.key in self.conflicts

    def _loses_a_need(self, tip, head, keys):
        lost = set(self.keys_in(tip)) - {*self.keys_in(head), *keys}
        return any((key[0], need) in lost for key in keys for need in self.record(key).definition.needs)

    def _deliver(self, job, obstacle, report):
        branch = job.target.branch
        if job.moves and job.built_on not in (None, self.refs[branch]):
            return events.BranchMoved(self.refs[branch])
        if self._loses_a_need(job.tip, self.refs[branch], [key for key, _ in job.commits]):
            obstacle = "a need is gone"
        if obstacle or not job.moves:
            tip, arrived = job.tip, f"supervise/{job.target.run}" if job.is_last else None
        else:
            tip, arrived, stack = self.refs[branch], branch, []
            for key, _ in job.commits:
                stack.append(Stacked(key, tip := self.commit(tip, key)))
            self.refs[job.target.ref] = self.refs[branch] = tip
            report(events.Advanced(job.target, tip, stack))
            self.moved_branch(branch, [key for key, _ in stack])
        for run in job.replaces if arrived == branch else ():
            self.refs[f"refs/supervise/{run}/tip"] = tip
        return events.Delivered(arrived, obstacle if job.moves else None)

    def moved_branch(self, branch, keys):
        pass


def twin(record):
    """As the journal would give it back."""
    return msgspec.json.decode(msgspec.json.encode(record), type=type(record))


def copy_of(stored):
    return StoredRun(twin(stored.run), {name: twin(task) for name, task in stored.tasks.items()})
