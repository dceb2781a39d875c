"""Files that the history suggests for `merge`: those that change along with many different owners."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boundary.manifests import ECOSYSTEMS
from boundary.ownership import OWNERSHIP_FILE, TASKS_FILE, Ownership
from supervisor.git.command import Git, split_z

_COMMITS = 500
_PATIENCE = 2.0  # seconds
_LARGEST_COMMIT = 30  # files; a sweep over the repository says nothing of features
_FEWEST_OWNERS = 3


class Candidate(NamedTuple):
    path: str
    #: The commits that changed it along with exactly one owner besides its own, and those owners.
    commits: int
    owners: int


def recent_changes(git: Git) -> list[list[str]]:
    """The files that each recent commit changed. Only advice hangs on it, so a failure gives none."""
    shape = ("--format=%x00", "--name-only", "-z", "--no-renames", "--no-merges", "--no-show-signature")
    # A partial clone would fetch its missing trees one by one.
    offline = git.using("log.showRoot=false", GIT_ALLOW_PROTOCOL="", GIT_NO_LAZY_FETCH="1")
    try:
        result = offline.attempt("log", f"-{_COMMITS}", *shape, "HEAD", "--", timeout=_PATIENCE)
    except TimeoutError:
        return []
    commits: list[list[str]] = [[]]
    for field in split_z(result.stdout) if result.status == 0 else ():
        if field:
            commits[-1].append(field if commits[-1] else field.removeprefix("\n"))
        else:
            commits.append([])
    return [paths for paths in commits if paths]


def suggest(commits: Iterable[Sequence[str]], ownership: Ownership) -> list[Candidate]:
    manifests = {name for e in ECOSYSTEMS.values() for name in (e.manifest, *e.workspace_files)}
    company: dict[str, Counter[str]] = defaultdict(Counter)
    for paths in commits:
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
        and path.rpartition("/")[2] not in manifests
    ]
    return sorted(found, key=lambda candidate: (-candidate.owners, -candidate.commits, candidate.path))
