"""What one child's edits are judged by, and its form as JSON."""

import json
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from boundary.patterns import Pattern
from boundary.territory import Territory
from boundary.verdict import Scope
from supervisor.agents.edit_hook.territory import parts_of, territory_of

if TYPE_CHECKING:
    from boundary.ownership import Ownership


class Rules(NamedTuple):
    #: The workspace, as the child sees it, and the commit that it was given.
    root: str
    base: str | None
    scope: Scope
    ownership: Territory
    config_files: list[str]
    #: Where the user's checkout and other tasks' workspaces lie. `root` and `own_folders` may be within them.
    foreign_folders: list[str]
    own_folders: list[str]

    def encode(self) -> str:
        parts = parts_of(cast("Ownership", self.ownership))  # only the hook holds a bare Territory
        plain = self._asdict() | {"scope": vars(self.scope), "ownership": parts}
        return json.dumps(plain, default=lambda pattern: pattern.segments)

    @classmethod
    def decode(cls, text: str) -> "Rules":
        plain = json.loads(text)
        scope = Scope(**{key: _field(value) for key, value in plain["scope"].items()})
        return cls(**plain | {"scope": scope, "ownership": territory_of(plain["ownership"])})


def _field(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return tuple(Pattern(item) if isinstance(item, list) else item for item in value)
