"""Parsed manifests. Each is read once, and whatever is wrong with it becomes a warning."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from boundary.manifests.globs import is_plain_path
from boundary.problems import InvalidInput, Problem
from boundary.text import decode
from boundary.tree import Tree, parent, resolve

#: Finds the line of the value at some keys or, given a text, of that list entry there.
Locator = Callable[[Sequence[str], str | None], int]
#: Takes a file's text and name. Raises InvalidInput.
Parser = Callable[[str, str], tuple[Any, Locator]]
#: Takes a file's bytes and name. Raises InvalidInput.
Decoder = Callable[[bytes, str], str]

_CONFLICT = r"(?m)^<{7}( |$)"


def _nowhere(keys: Sequence[str], entry: str | None) -> int:
    return 1


def odd_space(text: str, position: int) -> str:
    """For a syntax error's message: names a character there that only looks like a space."""
    found = text[position : position + 1]
    return f" (U+{ord(found):04X} is no plain space)" if found.isspace() and not found.isascii() else ""


class Source:
    """One parsed manifest. If the file is missing or broken, it reads as empty."""

    def __init__(self, file: str, warnings: list[Problem]) -> None:
        self.file = file
        self.exists = False
        self.broken = False
        #: Whether a part of it was skipped, with a warning.
        self.flawed = False
        #: Whether that was more than one entry of a list.
        self.misshapen = False
        self.data: dict[str, Any] = {}
        self.locate: Locator = _nowhere
        self._warnings = warnings

    def get(self, *keys: str) -> Any:
        value: Any = self.data
        for key in keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

    def text(self, *keys: str) -> str | None:
        value = self.data.get(keys[0]) if len(keys) == 1 else self.get(*keys)
        return value if isinstance(value, str) else None

    def table(self, *keys: str) -> dict[str, Any]:
        value = self.data.get(keys[0]) if len(keys) == 1 else self.get(*keys)
        if isinstance(value, dict):
            return value
        if value:
            self.warn(keys, f"'{'.'.join(keys)}' is not a mapping, so it was skipped")
        return {}

    def strings(self, *keys: str, among_tables: bool = False) -> list[str]:
        value = self.get(*keys)
        if isinstance(value, list):
            if any(isinstance(item, list if among_tables else list | dict) for item in value):
                self.warn(keys, f"an entry of '{'.'.join(keys)}' is not a string, so it was skipped")
            return [item for item in value if isinstance(item, str)]
        if value:
            self.warn(keys, f"'{'.'.join(keys)}' is not a list, so it was skipped")
        return []

    def line(self, *keys: str, entry: str | None = None) -> int:
        return self.locate(keys, entry)

    def warn(self, keys: Sequence[str], message: str, entry: str | None = None) -> None:
        self.flawed = True
        self.misshapen |= entry is None
        self._warnings.append(Problem(self.file, self.locate(keys, entry), message))


class Sources:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.warnings: list[Problem] = []
        self._loaded: dict[str, Source] = {}

    def load(
        self, file: str, parser: Parser, even_ignored: bool = False, decoder: Decoder = decode
    ) -> Source:
        """The parsed file, which is read only once.

        `even_ignored` is for a file that people keep out of git, but that the toolchain obeys.
        """
        source = self._loaded.get(file)
        if source is None:
            source = self._loaded[file] = Source(file, self.warnings)
            if (even_ignored or file in self.tree) and (fault := self._fill(source, parser, decoder)):
                source.exists = source.broken = True
                message = f"{fault.message}; what it declares is missing from the plan"
                self.warnings.append(Problem(file, fault.line, message))
        return source

    def warn_of_missing(self, path: str, file: str, line: int) -> None:
        """No package gets unknown edges by this: what is not there is nobody's to change."""
        self.warnings.append(Problem(file, line, f"this leads to {path}, which git does not list"))

    def expect_members(self, source: Source, keys: Sequence[str], globs: Iterable[str]) -> None:
        """Warns of each entry of a list that names one directory, which is not there."""
        for glob in filter(is_plain_path, globs):
            if (path := resolve(parent(source.file), glob)) and self.tree.lacks(path):
                self.warn_of_missing(path, source.file, source.line(*keys, entry=glob))

    def sorted_warnings(self) -> list[Problem]:
        """The warnings, with broken files first, since those may be the cause of the rest."""
        broken = {file for file, source in self._loaded.items() if source.broken}
        return sorted(
            set(self.warnings), key=lambda p: (p.file not in broken, p.file, p.line or 0, p.message)
        )

    def is_gone(self, file: str) -> bool:
        """Whether loading the file found nothing, as for a tracked file that was deleted."""
        return file in self._loaded and not self._loaded[file].exists

    def is_broken(self, file: str) -> bool:
        """Whether loading the file failed."""
        return file in self._loaded and self._loaded[file].broken

    def is_whole(self, file: str) -> bool:
        """Whether nothing of the file has been missed so far."""
        source = self._loaded.get(file)
        return source is None or not (source.broken or source.flawed)

    def faulty_files(self) -> list[str]:
        """Those that are broken, or of which a whole setting was skipped."""
        return [file for file, source in self._loaded.items() if source.broken or source.misshapen]

    def _fill(self, source: Source, parser: Parser, decoder: Decoder) -> Problem | None:
        try:
            content = self.tree.read(source.file)
            if content is None:
                is_link = source.file in self.tree and source.file in self.tree.links
                return Problem(source.file, None, "it is a link that leads nowhere") if is_link else None
            text = decoder(content, source.file)
            # A lenient parser would read both sides of a conflict, or one.
            if "<<<<<<<" in text and (conflict := re.search(_CONFLICT, text)):
                line = text.count("\n", 0, conflict.start()) + 1
                return Problem(source.file, line, "it holds the markers of a merge conflict")
            data, locate = parser(text, source.file)
        except InvalidInput as error:
            return error.problems[0]
        except OSError as error:
            return Problem(source.file, None, f"cannot be read: {error.strerror or error}")
        except RecursionError:
            return Problem(source.file, None, "nested too deeply")
        if not isinstance(data, dict):
            return Problem(source.file, 1, "the top level is not a mapping")
        source.exists, source.data, source.locate = True, data, locate
        return None
