"""Aiming at the workspace whatever a copied file aims at the checkout."""

import os
import re
from pathlib import Path

# By name, not by content: under a root such as /app, many a library has the same string by chance.
_HOLDS_PATHS = re.compile(
    r"""(^|/)(
        (\.?bin|Scripts)/[^/]+ | pyvenv\.cfg | direct_url\.json | [^/]*\.(pth|egg-link)
      | [^/]*editable[^/]*\.py
      | \.modules\.yaml | \.pnpm-workspace-state[^/]*\.json | package_config\.json | \.flutter-plugins[^/]*
      | CMakeCache\.txt | CMakeFiles/.* | [^/]*\.(cmake|ninja) | Makefile | config\.status
      | compile_commands\.json | project\.assets\.json | \.env[^/]*
    )$""",
    re.VERBOSE,
)
_LARGEST = 32 << 20


def mention_of(root: Path) -> re.Pattern[bytes]:
    """The checkout's path as a whole, and not as part of a longer one."""
    before = rb"(?:(?<![\w./-])|(?<=file://)|(?<=\s-[IL]))"
    spellings = {str(root), *_aliases(root)}
    either = b"|".join(re.escape(os.fsencode(text)) for text in sorted(spellings, key=len, reverse=True))
    return re.compile(before + b"(?:" + either + rb")(?![\w.+@~-])")


def _aliases(root: Path) -> list[str]:
    """Tools record the path that the shell gave them, which may lead through a link."""
    here = Path(os.environ.get("PWD", "/"))
    return [str(path) for path in (here, *here.parents) if path.is_absolute() and path.resolve() == root]


class Repair:
    def __init__(self, checkout: Path, workspace: Path) -> None:
        self._checkout, self._workspace = checkout, workspace
        self._mention = mention_of(checkout)

    def link(self, path: str, target: str) -> str:
        """The target for the workspace's link at `path`."""
        reached = os.path.normpath(os.path.join(os.path.dirname(path), target))
        if not reached.startswith(("/", "../")) and reached != "..":
            return target
        absolute = Path(os.path.normpath(self._checkout / reached))
        for candidate in (absolute, Path(os.path.realpath(absolute.parent), absolute.name)):
            if candidate.is_relative_to(self._checkout):
                return str(self._workspace / candidate.relative_to(self._checkout))
        return target if os.path.isabs(target) else str(absolute)

    def content(self, path: str, size: int) -> bytes | None:
        """What the workspace's file must hold instead of the checkout's bytes, if anything."""
        if size > _LARGEST or not _HOLDS_PATHS.search(path):
            return None
        with open(self._checkout / path, "rb") as file:
            if b"\0" in (text := file.read(4096)):
                return None
            text += file.read()
        repaired, count = self._mention.subn(lambda _: os.fsencode(self._workspace), text)
        return repaired if count else None
