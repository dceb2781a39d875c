"""What, besides scopes and job slots, may keep a task from starting."""

from supervisor.config.spec import AgentSpec
from supervisor.config.tasks import Task
from supervisor.gateway.front import Gateway
from supervisor.run.results import Fate


class Limit:
    """Called from the loop's thread only."""

    def admits(self, task: Task) -> bool:
        """Asked of a task whose scope and slot are free."""
        return True

    def started(self, task: Task) -> None:
        pass

    def decided(self, task: Task, fate: Fate) -> None:
        """Called for each fate: when the child has ended, and again if that was not the last word."""

    def holds_back_landing(self, children: int) -> bool:
        """Whether results must wait, with that many children not yet heard from."""
        return False

    def parks(self, task: Task) -> str | None:
        """Why the task must wait for `--resume`, if it must."""
        return None


class Parking(Limit):
    """Starts no child that would only meet the same spent budget or failing provider."""

    def __init__(self, gateway: Gateway | None) -> None:
        self._gateway = gateway
        self._reasons: dict[AgentSpec | None, str | None] = {}

    def admits(self, task: Task) -> bool:
        return self.parks(task) is None

    def decided(self, task: Task, fate: Fate) -> None:
        if fate.state == "pending":
            self._reasons[task.agent] = fate.reason

    def parks(self, task: Task) -> str | None:
        spent = self._gateway.exhausted if self._gateway else None
        return f"parked: {spent}" if spent else self._reasons.get(task.agent)
