"""The settings of a file that is given to `add`, laid over those of the repository's tasks.yaml."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from boundary.schema import Document
from supervisor.config.spec import TasksSpec

T = TypeVar("T", bound=msgspec.Struct)

_OF_A_RUN = ("jobs", "gateway", "budget", "dependencies", "workers", "cluster")
_OF_A_TASK = ("timeout", "retries", "again", "budget", "pool", "review")


def laid_over(under: TasksSpec, own: TasksSpec, document: Document) -> TasksSpec:
    """`allow`, `protect` and `gates` add up. A scope, an agent and `overlap` are never taken from under."""

    def filled(ours: T, theirs: T, keys: Iterable[str], *at: str) -> T:
        return replace(ours, **{key: getattr(theirs, key) for key in keys if not document.has(*at, key)})

    lists = {
        key: tuple(dict.fromkeys((*getattr(under.defaults, key), *getattr(own.defaults, key))))
        for key in ("allow", "protect", "gates")
    }
    return replace(
        filled(own, under, _OF_A_RUN),
        defaults=replace(filled(own.defaults, under.defaults, _OF_A_TASK, "defaults"), **lists),
        review=filled(own.review, under.review, own.review.__struct_fields__, "review"),
        notify=filled(own.notify, under.notify, own.notify.__struct_fields__, "notify"),
        prices=under.prices | own.prices,
        agents=under.agents | own.agents,
        pools=under.pools | own.pools,
    )
