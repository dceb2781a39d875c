"""What the run needs to know about an agent program."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from supervisor.agents.writes import Writes
from supervisor.journal.measurements import ModelUsage


class Options(msgspec.Struct, frozen=True):
    """What the task file says about an agent."""

    model: str | None = None
    #: None for the preset's own choice.
    tools: Sequence[str] | None = None

    @property
    def model_flag(self) -> list[str]:
        return [f"--model={self.model}"] if self.model else []


class KeptConversation(msgspec.Struct, frozen=True):
    """A conversation that is to outlast its child, so that a later attempt can resume it."""

    #: For a new one, a UUID, which a program that makes its own ids ignores.
    id: str
    #: What `put_away` left of it, which must stay as it is. None for a new one.
    earlier: Path | None = None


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
    #: The script that judges an edit before it is made.
    hook: Path | None = None
    #: The folder in which it leaves a question, and its hook finds messages.
    mailbox: Path | None = None
    #: None if nothing of the conversation is to be stored.
    conversation: KeptConversation | None = None
    #: The user's checkout, of which the workspace may be a copy.
    checkout: Path | None = None
    #: Filled in by a preset, as its program runs.
    writes: Writes = msgspec.field(default_factory=Writes)

    @property
    def places(self) -> list[Path]:
        """The paths by which the user's settings may name this project."""
        return [self.root, *filter(None, [self.checkout])]


class Route(msgspec.Struct, frozen=True):
    """How a program would reach its model without us."""

    #: The variables that it goes by, those of its own settings included.
    environ: Mapping[str, str]
    #: Why it must not be given the gateway's URLs, though it would use them.
    obstacle: str | None = None
    #: The login or setting by which it takes another way in any case.
    elsewhere: str | None = None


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


class PresetTranscript(Transcript, Protocol):
    #: The id that the program gave its conversation, once it has said so.
    conversation: str | None
    #: Whether the model has replied at all.
    answered: bool
    writes: Writes

    def usage(self) -> Mapping[str, ModelUsage]:
        """By model: what the program says that it has used so far, less what a resumed conversation had."""


class Preset(Protocol):
    """What each module of this package provides for its agent program."""

    #: The program that must be on PATH, and how to get it.
    PROGRAM: str
    INSTALL: str
    #: The version of it that tests/agents/real runs.
    TESTED: str
    #: Whether a hook can give the model a message after a tool call.
    TAKES_MESSAGES: bool
    #: Whether it says what its tokens cost.
    TELLS_COST: bool

    @property
    def TOOLS(self) -> Sequence[str] | None:
        """What `tools` may list: None for anything, and empty if the key cannot be honoured."""

    def launch(self, options: Options, site: Site) -> Launch: ...

    def route(self, options: Options, root: Path) -> Route: ...

    def barrier(self, options: Options, site: Site) -> str | None:
        """The setting of the user's that may keep the program from writing at all, in words."""

    def interactive(self, options: Options, site: Site) -> Launch:
        """For a person at a terminal, to go on with the site's earlier conversation."""

    def transcript(self, options: Options, site: Site) -> PresetTranscript: ...

    def put_away(self, conversation: str, scratch: Path, kept: Path) -> None:
        """Moves an ended child's conversation into the folder `kept`, and out of the user's own list.

        It may be called again after a kill. The conversation, or the site's `scratch`, may be missing.
        """
