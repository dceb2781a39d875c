"""Workspaces for `open` and `draft`. They have a folder of their own, and so work beside any run."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from boundary.ownership import OwnershipSpec
from supervisor.git.repository import Repository
from supervisor.workspaces.choose import held_in, open_workspaces
from supervisor.workspaces.files import remove_tree, try_lock
from supervisor.workspaces.places import Place, scratch_dir, workspaces_dir
from supervisor.workspaces.protocol import Leftover, Workspaces


class Spare(NamedTuple):
    workspaces: Workspaces
    #: An empty folder that commands there can write.
    scratch: Path
    #: What the user should know. More is added on leaving.
    warnings: list[str]
    #: What earlier uses of this folder left unsaved.
    leftovers: list[Leftover]


@contextlib.contextmanager
def spare_workspaces(
    repo: Repository, isolation: Literal["auto", "overlay", "copy"], spec: OwnershipSpec, base: str
) -> Iterator[Spare]:
    """Takes the first spare folder that is free. Like a run's, it is kept for the next use."""
    for number in itertools.count(1):
        repo = repo._replace(spare=number)
        if (lock := try_lock(workspaces_dir(repo))) is not None:
            break
    with contextlib.ExitStack() as closing:
        closing.callback(os.close, lock or 0)
        remove_tree(scratch_dir(repo))  # of a command that was killed
        closing.callback(remove_tree, scratch := scratch_dir(repo))
        workspaces, _ = open_workspaces(repo, isolation, spec.setup, spec.timeout)
        spare = Spare(
            workspaces, scratch, [], held_in(repo, Place(scratch.parent, repo.root, repo.common_dir))
        )
        closing.callback(lambda: spare.warnings.extend(workspaces.close()))
        spare.warnings.extend(workspaces.prepare(base))
        yield spare
