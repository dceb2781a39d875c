"""The git commands that children ran, from the trace that git itself writes (its "trace2" events)."""

import contextlib
import json
import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from supervisor.git.repository import Repository


@dataclass
class GitCommand:
    #: Seconds since the epoch.
    started: float
    name: str = ""
    #: What follows the name.
    arguments: list[str] = field(default_factory=list)
    worktree: Path | None = None
    succeeded: bool = False
    #: False if it was killed outright, and so could not take its locks away.
    cleaned_up: bool = False

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]


class Trace:
    def __init__(self, repo: Repository) -> None:
        self._root = repo.root
        self._file = repo.git_dir / "supervise-shared.trace"
        #: Under these, every git adds to the trace.
        self.variables = {
            "GIT_TRACE2_EVENT": str(self._file),
            "GIT_TRACE2_EVENT_BRIEF": "1",
            "GIT_TRACE2_EVENT_NESTING": "1",
        }

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)

    def commands(self) -> list[GitCommand]:
        """The traced git commands that ran in this checkout."""
        found: dict[str, GitCommand] = {}
        with contextlib.suppress(FileNotFoundError), self._file.open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValueError, KeyError):  # a killed git may leave half a line
                    _record(json.loads(os.fsdecode(line), strict=False), found)
        return [command for command in found.values() if command.worktree == self._root]


def _record(event: dict[str, Any], commands: dict[str, GitCommand]) -> None:
    if event["event"] == "version":
        commands[event["sid"]] = GitCommand(datetime.fromisoformat(event["time"]).timestamp())
    command = commands[event["sid"]]
    match event["event"]:
        case "start":
            command.arguments = event["argv"][1:]
        case "def_repo":
            command.worktree = command.worktree or Path(event["worktree"]).resolve()
        case "cmd_name" if event["name"] in command.arguments:  # an alias starts a git of its own
            command.name = event["name"]
            command.arguments = command.arguments[command.arguments.index(command.name) + 1 :]
        case "atexit" | "signal":
            command.cleaned_up, command.succeeded = True, event.get("code") == 0
