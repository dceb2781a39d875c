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
      | compile_commands\.json | project\.assets\.json | \.env[^/]* | \.pdm-python
      | \.pnp\.(cjs|js|data\.json)
    )$""",
    re.VERBOSE,
)
_PNP_LOCATION = re.compile(rb'(?<="packageLocation": ")\.\./[^"]*')
_LARGEST = 32 << 20


def mention_of(root: Path) -> re.Pattern[bytes]:
    """A pattern for the checkout's path as a whole, and not as part of a longer one."""
    before = rb"(?:(?<![\w./-])|(?<=file://)|(?<=\s-[IL]))"
    spellings = {str(root), *_aliases(root)}
    either = b"|".join(re.escape(os.fsencode(text)) for text in sorted(spellings, key=len, reverse=True))
    return re.compile(before + b"(?:" + either + rb")(?![\w.+@~-])")


def _aliases(root: Path) -> list[str]:
    """The checkout's other spellings. Tools record the shell's path, which may lead through a link."""
    here = Path(os.environ.get("PWD", "/"))
    short = Path(str(root).removeprefix("/private"))  # on macOS, /tmp and /var lead there
    return [str(p) for p in (short, here, *here.parents) if p.is_absolute() and p.resolve() == root]


def text_with_paths(root: Path, path: str, size: int) -> bytes | None:
    """The file's bytes, if it is text of a kind in which tools record where things lie."""
    if size > _LARGEST or not _HOLDS_PATHS.search(path):
        return None
    with open(root / path, "rb") as file:
        start = file.read(4096)
        return None if b"\0" in start else start + file.read()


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
        text = text_with_paths(self._checkout, path, size)
        if text is None:
            return None
        repaired = self._mention.sub(lambda _: os.fsencode(self._workspace), text)
        if os.path.basename(path).startswith(".pnp."):
            repaired = _PNP_LOCATION.sub(lambda match: self._location(path, match[0]), repaired)
        return None if repaired == text else repaired

    def _location(self, path: str, relative: bytes) -> bytes:
        """The path from the workspace to Yarn's global cache, given the one from the checkout."""
        target = self.link(path, os.fsdecode(relative))
        start = (self._workspace / path).parent
        return os.fsencode(os.path.relpath(target, start)) + b"/" if os.path.isabs(target) else relative
