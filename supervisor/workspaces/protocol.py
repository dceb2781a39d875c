"""What every kind of workspace provides."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import msgspec

from boundary.patterns import Pattern
from boundary.verdict import Change, Scope
from supervisor.errors import SuperviseError
from supervisor.git.entries import Entry
from supervisor.processes.protocol import Command, Process
from supervisor.processes.stop_switch import StopSwitch


class SetupFailed(SuperviseError):
    """The `setup` command failed. Its output is in the request's log."""

    #: The cluster's worker on which it failed.
    worker: str | None = None


class WorkspaceGone(SuperviseError):
    """Something removed a workspace's files, so there is nothing to save."""

    def __init__(self, files: Path) -> None:
        super().__init__(f"its workspace was removed, with any work in it ({files})")


class WorkerLost(SuperviseError):
    """The machine that has a workspace is gone, or cannot be reached. Nothing runs in it any more."""

    def __init__(self, worker: str) -> None:
        super().__init__(f"the worker {worker} was lost")
        self.worker = worker


class UndoFailed(SuperviseError):
    """The work is saved, but the user's checkout still has some of it, so the run cannot go on."""


@dataclass(frozen=True)
class Request:
    """What a workspace is asked to hold."""

    commit: str
    #: Where the output of `setup` goes, should it have to run.
    log: Path
    #: Names work worth saving. A labelled workspace that is never released becomes a leftover.
    label: str | None = None
    #: Where the changes are expected. No limit: it only lets a workspace prepare those directories.
    scope: Sequence[Pattern] = ()
    #: What the changes will be judged by, for a workspace that several tasks share.
    judged_by: Scope | None = None
    #: Have dependencies installed for this commit instead, as when lock files are yet to be regenerated.
    setup_for: str | None = None
    #: The branch that the work is meant for, if not the user's current one.
    branch: str | None = None
    #: Where that branch points, if not at `commit`: so a check can tell what the work changed.
    stacked_on: str | None = None
    #: For the check: trust nothing that we kept, and run `setup` on this very commit.
    fresh: bool = False
    #: Those of the user's ignored paths that the workspace is to lack.
    withheld: tuple[str, ...] = ()
    #: Whether one run of `setup` may serve other fresh workspaces of this very commit too.
    shares_setup: bool = False
    #: Stops `setup`, or the wait for a place. `lease` then raises Interrupted.
    switch: StopSwitch | None = None
    #: A tree that commands there will read, though the commit does not reach it.
    also_reads: str | None = None
    #: Added to the environment of `setup`.
    variables: Mapping[str, str] = field(default_factory=dict)


class Changes(msgspec.Struct):
    """How a workspace differs from its commit. Every object named here is in the real repository."""

    entries: list[Entry] = msgspec.field(default_factory=list)
    #: Changes that no commit of this repository can hold, such as edits inside a submodule, with why.
    unlandable: list[tuple[Change, str]] = msgspec.field(default_factory=list)
    #: A commit of those changes alone, outside the repository's history.
    salvage: str | None = None
    #: Commits that hold work which is not in the files, by a name fit for a ref: 'stash', a side branch.
    aside: dict[str, str] = msgspec.field(default_factory=dict)
    #: Things to tell the user, a sentence each.
    notes: list[str] = msgspec.field(default_factory=list)
    #: Why none of it may land, whatever the verdict on its paths.
    rejection: str | None = None
    #: Whether the workspace still holds these changes.
    in_place: bool = True
    #: Like `salvage`, a commit of the new source files that git ignores.
    ignored: str | None = None
    #: The user's ignored files that were found at other paths, and left out: each with its own path.
    private: dict[str, str] = msgspec.field(default_factory=dict)
    #: The message of the last commit that was made there.
    message: str | None = None

    @property
    def apart(self) -> dict[str, str]:
        """The commits of all that is not in `entries`, each with a name for its ref."""
        commits = {"unlandable": self.salvage, "ignored": self.ignored, **self.aside}
        return {name: commit for name, commit in commits.items() if commit}


class Workspace(Protocol):
    """A place that holds one commit, in which commands run. Used by one thread at a time."""

    #: The root as its commands see it.
    root: Path

    def start(self, command: Command) -> Process:
        """Starts a command at the root. Commands may follow one another, and see each other's files."""

    def collect(self) -> Changes:
        """How the workspace differs from its commit. Call it with nothing running.

        Raises, and deletes nothing, if the answer is in any doubt.
        """

    def release(self) -> None:
        """Gives the workspace up to be wiped and used again, once its work is saved or unwanted."""


class Workspaces(Protocol):
    """The workspaces of one run. Safe from any thread."""

    name: str

    @property
    def lent(self) -> Sequence[str]:
        """The topmost of the user's ignored paths that workspaces hold, and can do without."""

    def prepare(self, base: str) -> list[str]:
        """Gets ready for commits near `base`, before any child starts. Returns warnings."""

    def lease(self, request: Request) -> Workspace:
        """A workspace that holds the commit and the user's ignored files, just after `setup`."""

    def hide(self, paths: Iterable[str]) -> None:
        """These are about to appear in the checkout, and must not show in any workspace."""

    def interrupt(self) -> None:
        """Stops every command. From now on `lease` and `start` raise Interrupted; `collect` still works."""

    def close(self) -> list[str]:
        """Ends every process and mount. Returns warnings, such as writes that may have escaped."""


class Leftover(Protocol):
    """A labelled workspace that was never released, because its run was killed or could not save it."""

    label: str
    commit: str

    @property
    def files(self) -> Path:
        """Where a person can find the work."""

    def collect(self) -> Changes: ...

    def release(self) -> None: ...


def work_label(run: str, attempt: int, task: str) -> str:
    """Names a workspace by the work that it holds."""
    return f"{run} {attempt} {task}"


def parse_label(text: str) -> tuple[str, int, str]:
    run, attempt, task = text.split(" ", 2)
    return run, int(attempt), task
