"""The keys of `tasks.yaml`, as written."""

from typing import Literal

import msgspec

from boundary.patterns import Pattern
from supervisor.config.units import Dollars, Duration, Tokens

GatewayMode = Literal["pace", "record", "off"]


class Budget(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Whichever is reached first."""

    usd: Dollars | None = None
    tokens: Tokens | None = None


class AgentSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    preset: str | None = None
    model: str | None = None
    tools: tuple[str, ...] | None = None
    command: tuple[str, ...] = ()


class Defaults(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    agent: str | None = None
    timeout: Duration | None = None
    retries: int = 0
    budget: Budget | None = None
    protect: tuple[Pattern, ...] = ()


class TaskSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str = ""
    owner: tuple[str, ...] = ()
    paths: tuple[Pattern, ...] = ()
    exclusive: bool = False
    protect: tuple[Pattern, ...] = ()
    prompt: str = ""
    agent: str | None = None
    run: str | None = None
    command: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    timeout: Duration | None = None
    retries: int | None = None
    budget: Budget | None = None


class TasksSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1] = 1
    jobs: int | Literal["auto"] = "auto"
    gateway: GatewayMode = "pace"
    budget: Budget | None = None
    defaults: Defaults = Defaults()
    agents: dict[str, AgentSpec] = {}
    tasks: tuple[TaskSpec, ...] = ()
