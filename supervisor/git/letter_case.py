"""Names that differ only by case, or in how an accent is stored. A Mac's disk takes them for one."""

from collections.abc import Iterable

from supervisor.config.spelling import caseless
from supervisor.git.objects import Objects
from supervisor.git.tracked import join, parents


def new_twins(objects: Objects, before: str, after: str, added: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of paths that differ only by case or accent, and that the `added` files bring into `after`.

    Directories count.
    """
    fresh: dict[str, set[str]] = {}
    for path in {place for file in added for place in (file, *parents(file))}:
        if not objects.get(before, path):
            folder, _, name = path.rpartition("/")
            fresh.setdefault(folder, set()).add(name)
    pairs = []
    for folder, names in sorted(fresh.items()):
        first: dict[str, str] = {}
        for name in objects.inside(objects.get(after, folder)):
            if (other := first.setdefault(caseless(name), name)) != name and names & {name, other}:
                pairs.append((join(folder, other), join(folder, name)))
    return pairs
