"""Putting tasks off where they would only meet the same trouble as others have."""

from collections import defaultdict
from collections.abc import Iterator

from supervisor.config.tasks import Task
from supervisor.journal import causes
from supervisor.run.machine.state import Feature, LiveTask, MachineState, Transition


class Parks(Feature):
    """Parks the pending tasks of each group for which it has a reason."""

    def __init__(self) -> None:
        self.reasons: dict[object, str] = {}
        #: The reasons when the pending tasks were last gone through, unless one has joined them since.
        self._known: tuple[int, str | None] | None = None

    def group_of(self, task: Task) -> object:
        """The tasks of one group are parked together."""
        raise NotImplementedError

    def parked(self, task: LiveTask, why: str) -> causes.Parked:
        return causes.Parked(why)

    def delay(self, state: MachineState, task: LiveTask) -> str | None:
        return self.reasons.get(self.group_of(task.task)) if self.reasons and task.task else None

    def due(self, state: MachineState) -> Iterator[Transition]:
        known, self._known = self._known, (len(self.reasons), state.budget_spent)
        if known == self._known or not any(self._known):
            return
        for name in state.schedule.pending:
            live = state.tasks[name]
            is_aside = isinstance(live.record.cause, causes.Parked | causes.Postponed)
            if live.record.state == "pending" and not is_aside and (why := self.delay(state, live)):
                yield Transition(live, self.parked(live, why))

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        if cause.state == "pending":
            self._known = None


class ProviderTrouble(Parks):
    """A spent budget parks all tasks, and a cap or a named wait that two have met those of their agent.

    A task that was parked until some time is taken up then.
    """

    def __init__(self) -> None:
        super().__init__()
        self._of_group: dict[object, causes.Parked] = {}
        self._met: defaultdict[object, set[str]] = defaultdict(set)
        self._waiting: dict[str, causes.Parked] = {}

    def group_of(self, task: Task) -> object:
        """A shell command may ask no model at all, so only the items of one map are taken to be alike."""
        agent = task.agent
        if agent and agent.reads_prompts:
            return agent.preset, agent.model, agent.acp
        return task.item.map if task.item else agent.command if agent else task.id

    def parked(self, task: LiveTask, why: str) -> causes.Parked:
        cause = self._of_group.get(self.group_of(task.task)) if task.task else None
        return cause if cause and cause.detail == why else causes.Parked(why)

    def delay(self, state: MachineState, task: LiveTask) -> str | None:
        cause = self._of_group.get(self.group_of(task.task)) if self._of_group and task.task else None
        is_over = cause and cause.until is not None and cause.until <= state.now
        return state.budget_spent or (None if is_over else super().delay(state, task))

    def due(self, state: MachineState) -> Iterator[Transition]:
        over = [name for name, cause in self._waiting.items() if (cause.until or 0) <= state.now]
        for name in over:
            yield Transition(state.tasks[name], causes.WaitOver())
        if not over:
            yield from super().due(state)

    def wake_at(self, state: MachineState) -> float | None:
        stays = state.schedule.running or any(it.keeps_run(state.stays) for it in self._waiting.values())
        return min((it.until or 0 for it in self._waiting.values()), default=None) if stays else None

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        super().moved(state, task, cause)
        self._waiting.pop(task.name, None)
        if task.task and self._met and isinstance(cause, causes.Accepted):
            self._met.pop(self.group_of(task.task), None)
        if not isinstance(cause, causes.Parked) or not task.task:
            return
        if cause.until is not None:
            self._waiting[task.name] = cause
        # One request may be at fault. Nor does a task count twice, or it would stop each --resume.
        parked = [it.cause for it in task.record.attempts if isinstance(it.cause, causes.Parked)]
        if len(parked) == 1 and parked[0] is cause and not isinstance(cause, causes.ProviderDown):
            self._met[group := self.group_of(task.task)].add(task.name)
            if len(self._met[group]) > 1:
                self._of_group[group], self.reasons[group] = cause, cause.detail
