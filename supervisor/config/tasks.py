"""Tasks as the run sees them: checked, and with their defaults filled in."""

from dataclasses import dataclass
from typing import Literal

from boundary.verdict import Scope
from supervisor.config.spec import AgentSpec, Budget, GatewayMode


@dataclass(frozen=True)
class Task:
    id: str
    scope: Scope
    prompt: str = ""
    #: Exactly one of `agent` and `run` is set.
    agent: AgentSpec | None = None
    run: str | None = None
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    timeout: float | None = None
    retries: int = 0
    budget: Budget | None = None

    @property
    def title(self) -> str:
        text = self.prompt or self.run or " ".join(self.agent.command if self.agent else ())
        return text.strip().partition("\n")[0]


@dataclass(frozen=True)
class Workload:
    tasks: tuple[Task, ...]
    jobs: int | Literal["auto"] = "auto"
    warnings: tuple[str, ...] = ()
    gateway: GatewayMode = "pace"
    budget: Budget | None = None
