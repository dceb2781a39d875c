"""Running `regenerate` and the check on one commit, so that a pass means what it would in a fresh clone."""

import time
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from boundary.ownership import Ownership
from boundary.patterns import PatternSet
from boundary.words import abridged
from supervisor.agents.plain import describe_status
from supervisor.errors import Interrupted
from supervisor.git.entries import Entry
from supervisor.git.objects import TREE, Objects
from supervisor.git.repository import Repository
from supervisor.git.trees import entry_at
from supervisor.processes.ports import Ports
from supervisor.processes.protocol import Command, shell
from supervisor.run.attempts.environment import workspace_variables
from supervisor.run.stopper import Stopper
from supervisor.workspaces.products import build_output
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, Workspaces
from supervisor.workspaces.time_limit import TimedOut, TimeLimit


class StepFailed(Exception):
    """`setup`, `regenerate` or the check did not pass. The message says which, and how."""


class Regenerated(NamedTuple):
    #: Its changes to the `discard` paths.
    entries: list[Entry]
    #: Other tracked files that it changed, as when Yarn sorts a manifest. The check runs without that.
    dropped: list[str]


class Checker:
    """Make it before the workspaces are prepared. `tip` is always the commit that the work is stacked on."""

    def __init__(
        self,
        repo: Repository,
        objects: Objects,
        workspaces: Workspaces,
        ownership: Ownership,
        ports: Ports,
        stopper: Stopper,
    ) -> None:
        self._repo, self._objects, self.workspaces = repo, objects, workspaces
        self._ownership, self._ports, self._stopper = ownership, ports, stopper
        #: What the user has built from. Its output is no less stale for a source that has gone since.
        self._users_commit = repo.lookup("HEAD")
        self._began = time.time_ns()
        self._declared = cache(partial(_declared_outputs, repo))

    def regenerate(
        self, script: str, commit: str, tip: str, log: Path, run: str, branch: str | None
    ) -> Regenerated:
        """It is set up for `tip`, whose lock files are current."""
        request = Request(commit, log, setup_for=tip, branch=branch, stacked_on=tip)
        changes = self._run("regenerate", "`regenerate`", script, request, run)
        entries = [entry for entry in changes.entries if entry.path in self._ownership.discard]
        return Regenerated(entries, self._edited(changes))

    def check(self, script: str, commit: str, tip: str, log: Path, run: str, branch: str | None) -> None:
        withheld = self.withheld(commit, tip)
        request = Request(commit, log, branch=branch, stacked_on=tip, fresh=True, withheld=withheld)
        if edited := self._edited(self._run("check", "the check", script, request, run)):
            # It passed on a tree other than the one that would land.
            raise StepFailed(f"the check edited tracked files: {abridged(edited)}")

    def withheld(self, commit: str, tip: str) -> tuple[str, ...]:
        """The user's build output, which was made from other sources than these."""

        def tracks(revision: str, path: str) -> bool:
            found = entry_at(self._objects, self._objects.tree_of(revision), path)
            if found and found.mode == TREE:  # a .gitkeep or a README does not make `dist` source
                return any(not name.startswith((".", "README")) for name in self._objects.listing(found.id))
            return found is not None

        def is_source(path: str) -> bool:
            return any(tracks(revision, path) for revision in (commit, tip, self._users_commit) if revision)

        lend = PatternSet(self._ownership.spec.lend)
        ignored = (path for path in self.workspaces.lent if path not in lend)
        built = build_output(self._repo.root, ignored, is_source, self._declared, self._began)
        return tuple(sorted(built))

    def _run(self, step: str, name: str, script: str, request: Request, run: str) -> Changes:
        try:
            workspace = self.workspaces.lease(request)
        except SetupFailed as error:
            raise StepFailed(error.message) from None
        try:
            with workspace_variables(run, self._ports, workspace) as told:
                told["SUPERVISE_BASE"] = request.stacked_on or request.commit
                process = workspace.start(Command(shell(script), request.log, told))
                try:
                    limit = TimeLimit(self._repo, step, self._ownership.spec.timeout)
                    failure = describe_status(limit.wait(process))
                except TimedOut as error:
                    failure = str(error)
            if self._stopper.requested:  # a command that was told to stop proves nothing by exiting 0
                raise Interrupted
            if failure:
                raise StepFailed(f"{name} {failure}")
            return workspace.collect()
        finally:
            workspace.release()

    def _edited(self, changes: Changes) -> list[str]:
        discard = self._ownership.discard
        edited = [entry.path for entry in changes.entries if entry.old and entry.path not in discard]
        return edited + [change.path for change, _ in changes.unlandable if change.change != "added"]


def explain_withheld(paths: Collection[str]) -> str | None:
    """For when the check fails on a commit that the user believes in."""
    if not (named := [path for path in paths if not path.endswith(("__pycache__", ".pyc"))]):
        return None
    return (
        f"as in a fresh clone, the check does not see your build output ({abridged(named, 3)}): "
        "have it build first, or list what it needs under 'lend' in ownership.yaml"
    )


def _declared_outputs(repo: Repository) -> set[str]:
    # Imported here, since they bring the manifest readers.
    from boundary.graph import read_graph
    from supervisor.planning.trees import working_tree

    return set(read_graph(working_tree(repo)).outputs)
