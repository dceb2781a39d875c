"""What, besides scopes and job slots, may keep a task from starting."""

from collections.abc import Iterable

from supervisor.config.tasks import Task
from supervisor.gateway.front import Gateway
from supervisor.run.results import Fate


class Limit:
    """Called from the loop's thread only."""

    def admits(self, task: Task) -> bool:
        """Asked of a task whose scope and slot are free."""
        return True

    def would_admit(self, task: Task) -> bool:
        """The same question, when the task is not about to start. It must change nothing."""
        return self.admits(task)

    def started(self, task: Task) -> None:
        pass

    def amend(self, task: Task, fate: Fate) -> Fate:
        """May put another fate in its place, before any limit hears of it."""
        return fate

    def decided(self, task: Task, fate: Fate) -> None:
        """Called for each fate: when the child has ended, and again if that was not the last word."""

    def fates(self, now: float) -> Iterable[Fate]:
        """Fates to settle, for tasks that no thread has. Asked after each event and about once a second."""
        return ()

    def wake_at(self, now: float) -> float | None:
        """When to be asked again, by the monotonic clock. The run does not end while there is such a time.

        Name it until the limit has acted on it: it may have passed since `admits` was asked.
        """
        return None

    def holds_back_landing(self, children: int) -> bool:
        """Whether results must wait, with that many children not yet heard from."""
        return False

    def parks(self, task: Task) -> str | None:
        """Why the task must wait for `--resume`, if it must. The answer stands for the rest of the run."""
        return None


class Parking(Limit):
    """Starts no child that would only meet the same spent budget or failing provider."""

    def __init__(self, gateway: Gateway | None) -> None:
        self._gateway = gateway
        self._reasons: dict[tuple[object, ...], str | None] = {}

    def admits(self, task: Task) -> bool:
        return self.parks(task) is None

    def decided(self, task: Task, fate: Fate) -> None:
        if fate.state == "pending":
            self._reasons[_program(task)] = fate.reason

    def parks(self, task: Task) -> str | None:
        spent = self._gateway.exhausted if self._gateway else None
        return f"parked: {spent}" if spent else self._reasons.get(_program(task))


def _program(task: Task) -> tuple[object, ...]:
    """Without its arguments, which differ from one item of a map to the next."""
    agent = task.agent
    return (agent.preset, agent.model, agent.command[:1], agent.acp[:1]) if agent else ()
