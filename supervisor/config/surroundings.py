"""The facts about the repository and the machine that tasks are checked against."""

from collections.abc import Callable, Collection, Iterable

import msgspec

from boundary.ownership import OWNERSHIP_FILE, Ownership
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
    #: Those of some paths that lie beyond a link or in a submodule, each with that link or submodule.
    out_of_reach: Callable[[list[str]], dict[str, str]] = lambda paths: {}

    def unallowable(self, pattern: Pattern) -> str | None:
        """Why listing `pattern` under a task's `allow` grants nothing."""
        if pattern.text == OWNERSHIP_FILE:
            return f"'{pattern}' is the supervisor's own configuration, which no task may change"
        if self.ownership and any(discarded.covers(pattern) for discarded in self.ownership.discard):
            return f"'{pattern}' is under 'discard', so a change to it lands only if the task is exclusive"
        return None

    def unusable(self, pattern: Pattern) -> str | None:
        """Why listing `pattern` under a task's `paths` grants nothing."""
        if self.ownership and any(reserved.covers(pattern) for reserved in self.ownership.reserved):
            return (
                f"'{pattern}' is reserved, so a task may change it only under 'allow', or if it is exclusive"
            )
        return None
