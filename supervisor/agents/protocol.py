"""What the run needs to know about an agent program."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import msgspec


class Options(msgspec.Struct, frozen=True):
    """What the task file says about an agent."""

    model: str | None = None
    #: None for the preset's own choice.
    tools: Sequence[str] | None = None


class Site(msgspec.Struct, frozen=True):
    """Where one child is about to run."""

    #: The workspace, as the child sees it.
    root: Path
    #: An empty private directory outside the workspace, deleted afterwards.
    scratch: Path
    prompt_file: Path
    #: The child's base URL variables; empty if the gateway is off. `Launch.env` overrides them.
    gateway: Mapping[str, str]
    #: The task's patterns.
    scope: Sequence[str]


class Launch(msgspec.Struct, frozen=True):
    """How to start an agent's program. The prompt comes on standard input."""

    argv: Sequence[str]
    env: Mapping[str, str] = msgspec.field(default_factory=dict)


class Outcome(msgspec.Struct, frozen=True):
    #: Why the child failed, in a few words; None if it did not. Several agents exit 0 on errors.
    failure: str | None
    summary: str | None


class Transcript(Protocol):
    """Reads one child's standard output as it comes, in bounded memory."""

    def feed(self, line: str) -> None: ...

    def outcome(self, status: int) -> Outcome: ...


class Preset(Protocol):
    """What each module of this package provides for its agent program."""

    #: The program that must be on PATH, and how to get it.
    PROGRAM: str
    INSTALL: str

    @property
    def TOOLS(self) -> Sequence[str] | None:
        """What `tools` may list: None for anything, and empty if the key cannot be honoured."""

    def launch(self, options: Options, site: Site) -> Launch: ...

    def transcript(self) -> Transcript: ...
