"""What an ecosystem tells about dividing a group's check among its packages."""

from typing import NamedTuple


class Part(NamedTuple):
    """A package's share of the check. Its commands run at the repository's root."""

    package: str
    run: str
    #: A check that holds one of these is this part, although it was proposed earlier or has been added to.
    marks: tuple[str, ...]
    #: The other packages that it reads, beside those that its edges and its files lead to.
    uses: frozenset[str] = frozenset()
    #: The packages that the whole check builds first, and this command does not.
    unbuilt: frozenset[str] = frozenset()


class Division(NamedTuple):
    parts: list[Part]
    #: Why the parts may miss what the whole check catches, or fail where it passes.
    doubt: str | None = None
    #: Globs from the group's root, for files of other members that bear on every part.
    shared: tuple[str, ...] = ()
    #: False if the parts are sound, but too few of them have anything to run.
    is_worthwhile: bool = True
