"""Where a manifest lies that no workspace lists, and the usual rule for whether it is a package."""

from typing import TYPE_CHECKING, NamedTuple

from boundary.folders import DATA_DIRECTORIES, is_only_tests, words
from boundary.tree import Tree

if TYPE_CHECKING:
    from boundary.discovery import Package

#: In a package, these hold what it ships or is tested with.
_CONTENT = frozenset({"dist", "resources"})
_FIXTURE_WORDS = frozenset({"test", "tests", "testing", "e2e", "fixture", "fixtures"})
_SOURCE = frozenset({"src", "lib"})


class Place(NamedTuple):
    """A directory with a manifest that no workspace lists. It is not below a hidden or a data directory."""

    tree: Tree
    directory: str
    ecosystem: str
    #: The innermost package around it.
    outer: "Package | None"
    #: The directories on the way from there, or else from the root. Its own is the last.
    names: list[str]
    #: Whether a workspace of its own ecosystem lies above it.
    left_out: bool
    #: Whether any package or workspace lies above it.
    enclosed: bool
    #: Whether it lies in the `src` or `lib` that holds the outer package's own source.
    in_source: bool

    @property
    def below_tests(self) -> bool:
        """Whether it lies below a tests folder. A manifest at the top of one describes the suite itself."""
        names = self.names[:-1]
        if any(is_only_tests(name) or name in ("spec", "specs") for name in names):
            return True
        # Where a workspace passed it over, a looser name will do.
        return self.left_out and any(name == "integration" or words(name) & _FIXTURE_WORDS for name in names)


def source_folder(names: list[str]) -> str | None:
    """The way to the first `src` or `lib` that lies above the last of the names."""
    return next(("/".join(names[: at + 1]) for at, name in enumerate(names[:-1]) if name in _SOURCE), None)


def may_nest(place: Place) -> bool:
    """Whether the manifest is more than a fixture, or a part of what the package around it ships."""
    if place.enclosed and place.below_tests:
        return False
    if place.outer is None:
        return True
    return not (
        place.names[-1] in DATA_DIRECTORIES or place.in_source or _CONTENT.intersection(place.names[:-1])
    )


def stands_alone(place: Place) -> bool:
    """The usual rule. The root package holds everything, so only lying inside another one says something."""
    return may_nest(place) and not (place.outer and place.outer.path)
