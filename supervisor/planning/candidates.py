"""Single files that might go under `merge`: no code, and changed along with many different owners.

A recent change of at most 30 files counts for a file if it also changed exactly one owner besides the file's
own. A candidate needs three different such owners. Code, manifests and lock files are never candidates.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from boundary.filekinds import is_code_or_manifest
from boundary.history import PastChange
from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE, Ownership

_LARGEST_COMMIT = 30  # files; a sweep over the repository says nothing of features
_FEWEST_OWNERS = 3


class Candidate(NamedTuple):
    path: str
    #: The commits that changed it along with exactly one owner besides its own, and those owners.
    commits: int
    owners: int


def suggest(changes: Iterable[PastChange], ownership: Ownership) -> list[Candidate]:
    """The best first. Those that `merge` lists already come last."""
    company: dict[str, Counter[str]] = defaultdict(Counter)
    for _, _, paths in changes:
        if len(paths) > _LARGEST_COMMIT:
            continue
        owner_of = {
            path: None if path in ownership.reserved else ownership.owner_of(path)
            for path in paths
            if path not in ownership.discard
        }
        owners = set(filter(None, owner_of.values()))
        for path, own in owner_of.items():
            if len(others := owners - {own}) == 1:
                company[path].update(others)
    found = [
        Candidate(path, seen.total(), len(seen))
        for path, seen in company.items()
        if len(seen) >= _FEWEST_OWNERS
        and path not in (OWNERSHIP_FILE, TASKS_FILE)
        and not is_code_or_manifest(path)
    ]
    return sorted(found, key=lambda c: (c.path in ownership.merge, -c.owners, -c.commits, c.path))
