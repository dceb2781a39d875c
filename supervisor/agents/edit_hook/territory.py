"""An ownership as plain lists, which a hook loads much faster than it could parse the file."""

from typing import TYPE_CHECKING, Any

from boundary.patterns import Pattern
from boundary.territory import Territory

if TYPE_CHECKING:
    from boundary.ownership import Ownership


def parts_of(ownership: "Ownership") -> list[Any]:
    excepted = {name: owner.excepted for name, owner in ownership.owners.items()}
    by_owner = (
        {name: [pattern.segments for pattern in patterns] for name, patterns in owned.items()}
        for owned in (ownership.paths, excepted)
    )
    sets = ownership.reserved, ownership.discard, ownership.merge
    return [*by_owner, *([pattern.segments for pattern in patterns] for patterns in sets)]


def territory_of(parts: list[Any]) -> Territory:
    paths, excepted, *sets = parts
    return Territory(_by_owner(paths), _by_owner(excepted), *(map(Pattern, listed) for listed in sets))


def _by_owner(lists: dict[str, list[list[str]]]) -> dict[str, list[Pattern]]:
    return {name: list(map(Pattern, patterns)) for name, patterns in lists.items()}
