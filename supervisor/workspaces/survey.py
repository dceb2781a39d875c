"""Asking the scanner what changed. In a process of its own, it keeps tasks from queueing for the GIL."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec

from supervisor.errors import SuperviseError
from supervisor.git.command import join_z, split_z
from supervisor.processes.plain import run_plain
from supervisor.workspaces import scanner

#: A record of some hundred files. Looking at those takes less time than starting a process, or a watch.
_SMALL = 16_000  # bytes
#: What a damaged record raises.
_DAMAGED = EOFError, TypeError, ValueError, LookupError, AttributeError


class Survey(msgspec.Struct, frozen=True):
    """The state of `root`, less its `.git`, kept in `file`."""

    root: Path
    file: Path

    @property
    def is_small(self) -> bool:
        try:
            return self.file.stat().st_size < _SMALL
        except OSError:
            return False

    def record(self) -> None:
        self._ask("record")

    def record_only(self, paths: Iterable[str]) -> None:
        self._ask("record-only", paths)

    def amend(self, paths: Iterable[str], in_place: bool = False) -> None:
        """Records these paths anew. Nothing else may have changed. `in_place` is for when no task runs."""
        self._ask("amend", paths, in_place or self.is_small)

    def folders(self) -> list[str]:
        """The recorded directories. Raises OSError if the record cannot be read."""
        try:
            return list(scanner.load(str(self.file)))
        except _DAMAGED as error:
            raise OSError(f"{self.file} is damaged") from error

    def touched(self) -> list[str]:
        """What changed since the record. A directory stands for all below it."""
        paths = self._ask("compare", in_place=self.is_small)
        if "" in paths:
            raise SuperviseError(f"cannot read {self.root}")
        return paths

    def damage(self) -> list[str] | None:
        """As `touched`, for files that nothing should have changed. None if there is no telling."""
        try:
            return self.touched()
        except SuperviseError:
            return None

    def _ask(self, action: str, paths: Iterable[str] = (), in_place: bool = False) -> list[str]:
        if in_place:
            try:
                return scanner.carry_out(action, str(self.root), str(self.file), list(paths))
            except (OSError, *_DAMAGED) as error:
                raise SuperviseError(f"cannot survey {self.root}: {error}") from error
        argv = [sys.executable, "-I", "-S", "-X", f"utf8={sys.flags.utf8_mode}", scanner.__file__]
        try:
            result = run_plain([*argv, action, str(self.file)], self.root, os.environ, join_z(paths))
        except OSError as error:
            raise SuperviseError(f"cannot read {self.root}: {error.strerror}") from error
        if result.status != 0:
            raise SuperviseError(f"cannot survey {self.root}: {result.complaint.splitlines()[-1]}")
        return split_z(result.stdout)
