"""Which writes an agent's program made, and which it refused. Programs exit 0 either way.

Of a refused shell command, only redirections and the paths of programs such as `cp`, `tee` and `rm` are
known. A command that fails inside a sandbox is not seen as refused.
"""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_MOST_PATHS = 10_000
_CHANGE_EACH = frozenset({"tee", "touch", "mkdir", "rm", "rmdir", "mv"})
_CHANGE_LAST = frozenset({"cp", "ln", "install", "chmod"})
_REDIRECTION, _SEPARATOR = r"[0-9&]?[<>]+[&|]?", r"[();|&\n]"
_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s();<>|&])+"""
_TOKEN = re.compile(f"{_REDIRECTION}|{_SEPARATOR}|{_WORD}", re.DOTALL)
_HEREDOC = re.compile(r"(<<-?\s*(['\"]?)(\w+)\2[^\n]*\n).*?^\s*\3$", re.DOTALL | re.MULTILINE)


class Refusal(NamedTuple):
    #: From the workspace's root.
    path: str
    why: str
    #: Whether the file had been written before, so that a change to it does not make up for this one.
    follows_write: bool


class Writes:
    """Paths are as the program gave them: absolute, or from the workspace's root."""

    def __init__(self) -> None:
        #: The setting of the user's that may keep the program from writing at all, in words.
        self.barrier: str | None = None
        #: In order: each path with whether it was refused, and why.
        self._seen: dict[tuple[str, bool], str] = {}

    def made(self, paths: Iterable[object]) -> None:
        self._add(paths, False, "")

    def refused(self, paths: Iterable[object], why: str) -> None:
        self._add(paths, True, why)

    def _add(self, paths: Iterable[object], is_refused: bool, why: str) -> None:
        for path in paths:
            if isinstance(path, str) and path and "\0" not in path:
                self._seen.pop((path, is_refused), None)
                if len(self._seen) < _MOST_PATHS or is_refused:
                    self._seen[path, is_refused] = why

    def refusals(self, roots: Iterable[str]) -> list[Refusal]:
        """Those within the workspace that no later call made up for. `roots` are its spellings."""
        starts, written, found = [f"{root.rstrip('/')}/" for root in roots], set(), {}
        for (given, is_refused), why in self._seen.items():
            full = posixpath.normpath(posixpath.join(starts[0], given))
            path = next((full.removeprefix(start) for start in starts if full.startswith(start)), None)
            if path and is_refused:
                found[path] = Refusal(path, why, path in written)
            elif path:
                written.add(path)
                found.pop(path, None)
        return list(found.values())


def written_by(command: object) -> list[str]:
    """The paths that a shell command plainly changes: by a redirection, or by one of the usual programs."""
    if not isinstance(command, str):
        return []
    tokens = _TOKEN.findall(_HEREDOC.sub(r"\1", command).replace("\\\n", ""))
    try:
        return [path for path in _targets(iter([*tokens, ";"])) if not re.search(r"[$`*?~]", path)]
    except ValueError:  # a quote is left open
        return []


def _targets(tokens: Iterator[str]) -> Iterator[str]:
    folder, argv = "", list[str]()
    for token in tokens:
        if re.fullmatch(_REDIRECTION, token):
            target = "".join(shlex.split(next(tokens, "")))
            if ">" in token and not token.endswith("&"):
                yield posixpath.join(folder, target)
        elif re.fullmatch(_SEPARATOR, token):
            program, *arguments = argv or [""]
            names = [name for name in arguments if not name.startswith("-")]
            edits_in_place = program == "sed" and any(flag.startswith("-i") for flag in arguments)
            if program == "cd" and names:
                folder = posixpath.join(folder, names[0])
            elif program in _CHANGE_EACH:
                yield from (posixpath.join(folder, name) for name in names)
            elif program in _CHANGE_LAST or edits_in_place:
                yield from (posixpath.join(folder, name) for name in names[-1:])
            argv = []
        else:
            argv += shlex.split(token)
