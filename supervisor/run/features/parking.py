"""Putting tasks off until `--resume`, where they would only meet the same trouble as others have."""

from collections.abc import Iterator

from supervisor.config.tasks import Task
from supervisor.journal import causes
from supervisor.run.machine.state import Feature, LiveTask, MachineState, Transition


class Parks(Feature):
    """A reason, once given, stands for the rest of the run."""

    def __init__(self) -> None:
        self.reasons: dict[object, str] = {}
        #: The reasons when the pending tasks were last gone through, unless one has joined them since.
        self._known: tuple[int, str | None] | None = None

    def group_of(self, task: Task) -> object:
        """The tasks of one group are parked together."""
        raise NotImplementedError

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
                yield Transition(live, causes.Parked(why))

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        if cause.state == "pending":
            self._known = None


class ProviderTrouble(Parks):
    """A spent budget parks all tasks, and a failing provider those of the same program and model."""

    def group_of(self, task: Task) -> object:
        """Its arguments are left out, as they differ from one item of a map to the next."""
        agent = task.agent
        return (agent.preset, agent.model, agent.command[:1], agent.acp[:1]) if agent else ()

    def delay(self, state: MachineState, task: LiveTask) -> str | None:
        return state.budget_spent or super().delay(state, task)

    def moved(self, state: MachineState, task: LiveTask, cause: causes.AnyCause) -> None:
        super().moved(state, task, cause)
        last = task.record.last
        if isinstance(cause, causes.Parked) and task.task and last and last.cause is cause:  # its own child's
            self.reasons[self.group_of(task.task)] = cause.detail
