"""The facts about the repository and the machine that tasks are checked against."""

from collections.abc import Callable, Collection, Iterable

import msgspec

from boundary.ownership import Ownership
from boundary.patterns import Pattern
from boundary.problems import BadValue
from supervisor.config.spec import AgentSpec


class Surroundings(msgspec.Struct, frozen=True):
    #: None if ownership.yaml could not be read at all; owners' names then go unchecked.
    ownership: Ownership | None
    presets: Collection[str]
    #: Why the agent cannot be started here, if it cannot.
    obstacle: Callable[[AgentSpec], BadValue | None]
    #: Whether a path exists in the checkout.
    exists: Callable[[str], bool]
    #: The files on disk that match.
    files: Callable[[Pattern], Iterable[str]] = lambda pattern: ()
    #: Those of some paths that git ignores, and those that it does not track.
    ignored: Callable[[list[str]], list[str]] = lambda paths: []
    untracked: Callable[[list[str]], list[str]] = lambda paths: []

    def unusable(self, pattern: Pattern) -> str | None:
        """Why listing `pattern` under a task's `paths` grants nothing."""
        if self.ownership and any(reserved.covers(pattern) for reserved in self.ownership.reserved):
            return (
                f"'{pattern}' is reserved, so a task may change it only under 'allow', or if it is exclusive"
            )
        return None
