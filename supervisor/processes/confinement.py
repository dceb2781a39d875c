"""What a command may see and write, beyond the user's own rights."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from supervisor.errors import SuperviseError


class ConfinementFailed(SuperviseError):
    """The command never ran, because it could not be confined as asked."""

    def __init__(self, cause: str) -> None:
        hint = "`supervise doctor` says which isolation works here"
        super().__init__(f"cannot start a command in its workspace ({cause})", hint)
        self.cause = cause


class Overlay(NamedTuple):
    """A union of directories. Without `upper` it is read-only."""

    target: Path
    #: Topmost first.
    lower: Sequence[Path]
    upper: Path | None = None
    #: Scratch space on the same disk as `upper`, which no earlier mount has used.
    work: Path | None = None


class Bind(NamedTuple):
    source: Path
    target: Path
    writable: bool = False


class Confinement(msgspec.Struct, frozen=True):
    #: Made in this order, in namespaces that end with the command.
    mounts: Sequence[Overlay | Bind] = ()
    #: Directories to make unwritable, where `Launcher.protection` says that they can be.
    protect: Sequence[Path] = ()
