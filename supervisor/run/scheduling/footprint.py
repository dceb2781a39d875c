"""Which scopes may not be worked on at the same time, and why."""

from boundary.ownership import Ownership
from boundary.verdict import Scope


class Footprint:
    def __init__(self, scope: Scope, ownership: Ownership, dependencies: bool = True) -> None:
        self._scope = scope
        self._ownership = ownership
        # Merged paths are reconciled at landing, so any number of tasks may have them.
        self._paths = [
            path for path in scope.paths if not any(merged.covers(path) for merged in ownership.merge)
        ]
        # A path stands for an owner only if it covers it: a hundred files of one package can run together.
        covered = (
            name
            for path in self._paths
            for name, owner in ownership.owners.items()
            if any(path.covers(own) for own in owner.paths)
        )
        self.owners = frozenset((*scope.owners, *covered))
        self.upstream = frozenset().union(*map(ownership.dependencies, self.owners if dependencies else ()))

    def follows(self, other: "Footprint") -> bool:
        """Whether this depends on the other, and not the other way round too."""
        return not self.upstream.isdisjoint(other.owners) and other.upstream.isdisjoint(self.owners)

    def clash(self, other: "Footprint") -> str | None:
        if self._scope.exclusive or other._scope.exclusive:
            return "an exclusive task runs alone"
        if shared := self.owners & other.owners:
            return f"both have {min(shared)}"
        for user, used in ((self, other), (other, self)):
            if names := user.upstream & used.owners:
                name = min(names)
                dependant = min(own for own in user.owners if name in self._ownership.dependencies(own))
                return f"{dependant} depends on {name}"
            for path in user._paths:
                owned = any(self._ownership.could_own(name, path) for name in used._scope.owners)
                if owned or any(map(path.overlaps, used._paths)):
                    return f"both may change {path}"
        return None
