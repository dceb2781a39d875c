"""Sole use of a repository."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.journal.lock import Lock, locked
from supervisor.journal.store import Journal
from supervisor.run.attempts.environment import refuse_children
from supervisor.run.recovery import recover


class Session(NamedTuple):
    repo: Repository
    journal: Journal
    objects: Objects
    lock: Lock
    #: What recovery found, for the user.
    notes: list[str]


@contextlib.contextmanager
def open_session(
    repo: Repository, name: str, adopt: bool = False, inherited: int | None = None
) -> Iterator[Session]:
    """Takes the lock, and saves whatever earlier runs left behind. For `adopt`, see `recover`."""
    refuse_children(repo)
    with (
        locked(repo.state_dir, name, inherited) as lock,
        contextlib.closing(Journal(repo.state_dir, create=True)) as journal,
        contextlib.closing(Objects(repo.git)) as objects,
    ):
        yield Session(repo, journal, objects, lock, recover(repo, objects, journal, adopt))
