"""The settings of a file that is given to `add`, laid over those of the repository's tasks.yaml."""

from typing import TypeVar

import msgspec
from msgspec.structs import replace

from supervisor.config.spec import TasksSpec

T = TypeVar("T", bound=msgspec.Struct)

_OF_A_RUN = ("jobs", "gateway", "budget", "review", "dependencies")
_OF_A_TASK = ("timeout", "retries", "again", "budget", "pool", "review")
_EVENTS = ("held", "failed", "landed", "done")


def laid_over(under: TasksSpec, own: TasksSpec) -> TasksSpec:
    """`allow`, `protect` and `gates` add up. A scope, an agent and `overlap` are never taken from under."""
    lists = {
        key: tuple(dict.fromkeys((*getattr(under.defaults, key), *getattr(own.defaults, key))))
        for key in ("allow", "protect", "gates")
    }
    return replace(
        _filled(own, under, _OF_A_RUN),
        defaults=replace(_filled(own.defaults, under.defaults, _OF_A_TASK), **lists),
        notify=_filled(own.notify, under.notify, _EVENTS),
        agents=under.agents | own.agents,
        pools=under.pools | own.pools,
    )


def _filled(own: T, under: T, keys: tuple[str, ...]) -> T:
    unset = type(own)()
    return replace(
        own, **{key: getattr(under, key) for key in keys if getattr(own, key) == getattr(unset, key)}
    )
