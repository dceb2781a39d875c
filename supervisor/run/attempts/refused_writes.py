"""A preset's child, whose work is half done if its own program refused a write that the task was allowed."""

import os
from pathlib import Path

from msgspec.structs import replace

from boundary.verdict import Change, judge
from boundary.words import abridged
from supervisor.agents.protocol import Site, Transcript
from supervisor.agents.writes import Refusal, Writes
from supervisor.errors import SuperviseError
from supervisor.git.ignore_rules import check_ignore
from supervisor.journal import causes
from supervisor.journal.causes import AnyCause
from supervisor.journal.records import AttemptRecord
from supervisor.processes.protocol import Process
from supervisor.run.attempts.child import Brief, Child
from supervisor.workspaces.protocol import Changes, Workspace


class PresetChild(Child):
    _writes: Writes | None = None
    _root = Path()

    def _start(
        self, workspace: Workspace, site: Site, variables: dict[str, str], log: Path
    ) -> tuple[Process, Transcript]:
        self._writes, self._root = site.writes, site.root
        return super()._start(workspace, replace(site, checkout=self._tools.repo.root), variables, log)

    def unmade_writes(self, changes: Changes) -> AnyCause | None:
        """Why the work must not land, or count as needing no change."""
        if not self._writes:
            return None
        refusals = self._writes.refusals([str(self._root), os.path.realpath(self._root)])
        changed = [entry.path for entry in changes.entries]
        missing = [it for it in refusals if self._would_land(it.path) and not _is_made(it, changed)]
        barrier = self._writes.barrier
        if missing:
            paths = abridged((it.path for it in missing), 3)
            # No retry: one that went on from this work, and left the path alone, would land half of it.
            return causes.GaveUp(f"its program refused to write {paths}: {barrier or missing[0].why}")
        if barrier and not changed:
            return causes.GaveUp(f"it changed nothing, and may not have been able to: {barrier}")
        return None

    def _would_land(self, path: str) -> bool:
        scope, tools = self._brief.control.scope or self._task.scope, self._tools
        verdict = judge([Change(path, "modified")], scope, tools.ownership, self._job.run.config_files)
        if verdict.violations or verdict.discarded or ".git" in path.split("/"):
            return False
        try:
            return not check_ignore(tools.repo.git, [path])
        except SuperviseError:  # as for a path inside a submodule
            return True


def _is_made(refusal: Refusal, changed: list[str]) -> bool:
    """Whether the path changed by a means that its program does not tell of, such as a script."""
    return not refusal.follows_write and any(f"{path}/".startswith(f"{refusal.path}/") for path in changed)


def minding_refusals(brief: Brief, leased: list[Child]) -> Brief:
    """The brief, with a last word on the child that is last in `leased` by then."""

    def verify(attempt: AttemptRecord, changes: Changes, said: AnyCause | None) -> AnyCause | None:
        # A stray change is the graver fault, and a question explains the missing work.
        if not (said or attempt.violations or attempt.question) and isinstance(leased[-1], PresetChild):
            said = leased[-1].unmade_writes(changes)
        return brief.verify(attempt, changes, said) if brief.verify else said

    return replace(brief, verify=verify)
