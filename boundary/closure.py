"""Following uses to their end."""

from collections.abc import Callable, Iterable


def reachable(start: Iterable[str], uses: Callable[[str], Iterable[str]]) -> set[str]:
    """The start, and all that it uses, directly or not."""
    found = set(frontier := list(start))
    while frontier:
        frontier += (new := set(uses(frontier.pop())) - found)
        found |= new
    return found
