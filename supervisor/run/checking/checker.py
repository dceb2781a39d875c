"""Running `regenerate` and the check on one commit, so that a pass means what it would in a fresh clone."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from boundary.ownership import NamedCheck, Ownership
from boundary.patterns import PatternSet
from boundary.words import abridged
from supervisor.agents.plain import describe_status
from supervisor.errors import Interrupted
from supervisor.git.entries import Entry
from supervisor.git.objects import TREE, Objects
from supervisor.git.repository import Repository
from supervisor.git.trees import entry_at
from supervisor.journal.records import REGENERATE, WHOLE_CHECK
from supervisor.processes.ports import Ports
from supervisor.processes.protocol import Command, shell
from supervisor.processes.stop_switch import StopSwitch
from supervisor.run.attempts.environment import workspace_variables
from supervisor.run.stopper import Stopper
from supervisor.workspaces.products import build_output
from supervisor.workspaces.protocol import Changes, Request, SetupFailed, Workspaces
from supervisor.workspaces.time_limit import TimedOut, TimeLimit


class StepFailed(Exception):
    """`setup`, `regenerate` or the check did not pass. The message says which, and how."""


class Subject(NamedTuple):
    """The work under test."""

    commit: str
    #: The commit that it is stacked on.
    tip: str
    run: str
    #: The branch that it is meant for.
    branch: str | None = None
    #: The owners that it changes, and those that depend on one.
    affected: Sequence[str] = ()


class Regenerated(NamedTuple):
    #: Its changes to the `discard` paths.
    entries: list[Entry]
    #: Other tracked files that it changed, as when Yarn sorts a manifest. The check runs without that.
    dropped: list[str]


class Checker:
    """Make it before the workspaces are prepared."""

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
        self, script: str, subject: Subject, log: Path, switch: StopSwitch | None = None
    ) -> Regenerated:
        """It is set up for the tip, whose lock files are current."""
        commit, tip, _, branch, _ = subject
        request = Request(commit, log, setup_for=tip, branch=branch, stacked_on=tip, switch=switch)
        changes = self._run(REGENERATE, script, subject, request)
        entries = [entry for entry in changes.entries if entry.path in self._ownership.discard]
        return Regenerated(entries, self._edited(changes))

    def check(
        self,
        name: str,
        script: str,
        subject: Subject,
        log: Path,
        switch: StopSwitch | None = None,
        shares_setup: bool = False,
    ) -> None:
        commit, tip, _, branch, _ = subject
        request = Request(commit, log, branch=branch, stacked_on=tip, fresh=True, switch=switch)
        request = replace(request, withheld=self.withheld(commit, tip), shares_setup=shares_setup)
        if edited := self._edited(self._run(name, script, subject, request)):
            # It passed on a tree other than the one that would land.
            raise StepFailed(f"{title_of(name)} edited tracked files: {abridged(edited)}")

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

    def _run(self, name: str, script: str, subject: Subject, request: Request) -> Changes:
        switch = request.switch or StopSwitch()
        limit = TimeLimit(
            self._repo, "regenerate" if name == REGENERATE else "check", self._ownership.spec.timeout
        )
        try:
            workspace = self.workspaces.lease(request)
        except SetupFailed as error:
            raise StepFailed(error.message) from None
        try:
            with workspace_variables(subject.run, self._ports, workspace) as told:
                told |= {"SUPERVISE_BASE": subject.tip, "SUPERVISE_AFFECTED": "\n".join(subject.affected)}
                switch.check()
                switch.watch(process := workspace.start(Command(shell(script), request.log, told)))
                try:
                    failure = describe_status(limit.wait(process))
                except TimedOut as error:
                    failure = str(error)
            if self._stopper.requested or switch.stopped:  # it may have exited 0, which then proves nothing
                raise Interrupted
            if failure:
                raise StepFailed(f"{title_of(name)} {failure}")
            return workspace.collect()
        finally:
            switch.watch(None)
            workspace.release()

    def _edited(self, changes: Changes) -> list[str]:
        discard = self._ownership.discard
        edited = [entry.path for entry in changes.entries if entry.old and entry.path not in discard]
        return edited + [change.path for change, _ in changes.unlandable if change.change != "added"]


def scripts_of(whole: str | None, named: Mapping[str, NamedCheck]) -> dict[str, str]:
    """The command of each check, by its name."""
    return ({WHOLE_CHECK: whole} if whole else {}) | {name: check.run for name, check in named.items()}


def title_of(name: str) -> str:
    return {WHOLE_CHECK: "the check", REGENERATE: "`regenerate`"}.get(name, f"the check '{name}'")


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
