"""Keeping a preset's conversation from one attempt of a task to the next.

Between attempts it lies in a folder of ours, where the user's own agent does not find it. Each attempt's
folder is made, as open, before its child starts: so what a killed supervisor left is put away later.
"""

import contextlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from supervisor.agents.registry import PRESETS
from supervisor.git.refs import ref_safe
from supervisor.git.repository import Repository
from supervisor.journal.records import AttemptRecord
from supervisor.journal.store import Journal
from supervisor.workspaces.places import scratch_dir

_FOLDER = "conversations"
#: Within an attempt's scratch folder, the one that its agent program is given.
AGENT_SCRATCH = "agent"


def scratch_name(run: str, task: str, attempt: int) -> str:
    """An attempt's scratch folder has a fixed name, so that it is found after a kill."""
    return f"{run}.{ref_safe(task)}.{attempt}"


class Conversations:
    """The conversations of one task. Only the newest is kept, since it holds those that it resumed."""

    def __init__(self, repo: Repository, run: str, task: str) -> None:
        self._repo, self._run, self._task = repo, run, task
        self._folder = repo.state_dir / _FOLDER / run / ref_safe(task)

    def open(self, attempt: AttemptRecord) -> None:
        (self._repo.state_dir / _FOLDER).mkdir(mode=0o700, exist_ok=True)
        self._open_folder(attempt).mkdir(parents=True, exist_ok=True)

    def put_away(self, attempt: AttemptRecord, keep: bool = True) -> None:
        """Does nothing unless it is open. If this raises OSError, what could be had of it is still kept."""
        opened, conversation = self._open_folder(attempt), attempt.conversation
        if not opened.exists():
            return
        try:
            if conversation and (preset := PRESETS.get(conversation.preset)):
                scratch = scratch_dir(self._repo) / scratch_name(self._run, self._task, attempt.number)
                preset.put_away(conversation.id, scratch / AGENT_SCRATCH, opened)
        finally:
            if keep and any(opened.iterdir()):
                for older in self._folder.iterdir():
                    if older.name.isdecimal():
                        shutil.rmtree(older)
                opened.rename(self._folder / str(attempt.number))
            else:
                shutil.rmtree(opened)

    def newest(self, earlier: Sequence[AttemptRecord]) -> tuple[AttemptRecord, Path] | None:
        """The last attempt whose conversation is kept, and where. None from before a fresh start counts."""
        for attempt in reversed(earlier):
            if attempt.conversation and (folder := self._folder / str(attempt.number)).exists():
                return attempt, folder
            if attempt.continues is None:
                break
        return None

    def forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _open_folder(self, attempt: AttemptRecord) -> Path:
        return self._folder / f"{attempt.number}.open"


def tidy(repo: Repository, journal: Journal) -> None:
    """Puts away what killed runs left open, and removes what no task can need again. It needs the lock."""
    for folder in list((repo.state_dir / _FOLDER).glob("*")):
        tasks, names = journal.tasks(folder.name), {path.name for path in folder.glob("*")}
        for task in (task for task in tasks if ref_safe(task.id) in names):
            conversations = Conversations(repo, folder.name, task.id)
            for attempt in task.attempts:
                with contextlib.suppress(OSError):  # then the next attempt starts a new one, and says so
                    conversations.put_away(attempt)
            if task.state == "landed":
                conversations.forget()
        if not tasks or not any(folder.glob("*/*")):
            shutil.rmtree(folder, ignore_errors=True)
