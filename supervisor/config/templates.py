"""Commands that hold a map's placeholders: filling them in, and where a name might not stay text.

Where the shell expands variables, a placeholder becomes one, so that the name is no part of the script.
Each other place is a `Risk`, which admits only the names that cannot do harm there.
"""

import re
import shlex
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from supervisor.config import shell
from supervisor.config.interpreters import Code, code_among, prints_its_arguments, runs_its_input
from supervisor.config.placeholders import PLACEHOLDER, in_text, variable
from supervisor.config.shell import Script, ShellCommand, Word

Names = Mapping[str, str]

_STRING = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""", re.DOTALL)
_RUNS_A_STRING = re.compile(r"\b(system|popen|exec\w*|eval|shell|getline)\b|sh -\w*c")
_SLASHED_PATTERN = re.compile(r"(^|[\s;{,!~(\d$])[smy]?/")  # as in sed's s/a/b/ and awk's /a/
_OPENS_A_GROUP = ("{", "while", "until", "if", "for")
_NUMBER = re.compile("[0-9]+")


class Risk(NamedTuple):
    key: str
    #: Completes "{item} …".
    place: str
    allows: Callable[[Names], bool]
    hint: str


class ScriptTemplate:
    """A script for `sh -c`."""

    def __init__(self, text: str) -> None:
        self._script = script = Script(text)
        found = [each for each in PLACEHOLDER.finditer(text) if script.quoting[each.start()] != shell.INERT]
        #: The words that a program interprets.
        self._code = list(_interpreted(script))
        self._printed = [word for command in script.commands for word in _printed_by(command)]
        self._assignments = list(_assignments(script))
        self._arithmetic = script.arithmetic + list(_subscripts(script))
        #: The parts of the text to replace, and how.
        self._gaps: list[tuple[int, int, Callable[[Names], str]]] = []
        self.risks: list[Risk] = []
        for word, code in list(self._code):
            inside = [each for each in found if each.start() in _span(word)]
            is_whole = not word.is_computed and len(inside) == len(PLACEHOLDER.findall(word.text))
            if code.kind == "script" and inside and is_whole:
                inner = ScriptTemplate(word.text)
                self._code.remove((word, code))
                self._gaps.append((word.start, word.end, partial(_quoted, inner)))
                self.risks += inner.risks
        nested = [range(start, end) for start, end, _ in self._gaps]
        for each in found:
            key, at = each[1], each.start()
            self.risks += self._risks_of_use(key, at, set())
            if not any(at in span for span in nested):
                takes_variable = script.quoting[at] != shell.OTHER and not self._is_calculated_with(at)
                quoting = script.quoting[at] if takes_variable else None
                self._gaps.append((at, each.end(), partial(_spelled, key, quoting)))
                self.risks += self._risks_of_quoting(key, at)
        self._gaps.sort(key=lambda gap: gap[0])

    def fill(self, names: Names) -> str:
        text, done = self._script.text, 0
        pieces: list[str] = []
        for start, end, spell in self._gaps:
            pieces += text[done:start], spell(names)
            done = end
        return "".join(pieces) + text[done:]

    def _is_calculated_with(self, at: int) -> bool:
        return any(at in span and not self._is_substituted(at, span) for span in self._arithmetic)

    def _is_substituted(self, at: int, span: range) -> bool:
        return any(inner.start in span and at in inner for inner in self._script.substitutions)

    def _reaches(self, at: int, span: range) -> bool:
        """Whether the text at this position becomes part of the value of that span."""
        if at not in span or not self._is_substituted(at, span):
            return at in span
        return any(word.start > span.start and at in _span(word) for word in self._printed)

    def _risks_of_quoting(self, key: str, at: int) -> Iterator[Risk]:
        name = variable(key)
        if self._is_calculated_with(at):
            hint = f'test that "${name}" is a number, and calculate with that'
            yield Risk(key, "stands in arithmetic", lambda names: bool(_NUMBER.fullmatch(names[key])), hint)
        elif self._script.quoting[at] == shell.OTHER:
            hint = f'write "${name}" where the shell expands it, such as outside these quotes'
            yield Risk(key, "stands in quotes that take no variable", partial(_is_plain, key, "", ""), hint)
            for delimiter, document in self._script.documents:
                if at in _span(document):
                    allows = partial(_lacks_line, delimiter, document.text)
                    yield Risk(key, "could end its here-document", allows, hint)

    def _risks_of_use(self, key: str, at: int, followed: set[str]) -> Iterator[Risk]:
        """The risks at a position that holds the name, or a variable that was set from it."""
        script = self._script
        if any(self._reaches(at, span) for span in self._arithmetic):
            hint = f'test that "${variable(key)}" is a number, and calculate with that'
            yield Risk(key, "reaches arithmetic", partial(_is_plain, key, "", ""), hint)
        for word, code in self._code:
            if self._reaches(at, _span(word)):
                yield _risk_of_code(key, word.text, code)
        for name in sorted({name for name, span in self._assignments if self._reaches(at, span)} - followed):
            followed.add(name)
            for use in re.finditer(rf"(\$\{{?)?\b{re.escape(name)}\b", script.text):
                expands = use[1] and script.quoting[use.end() - 1] not in (shell.SINGLE, shell.INERT)
                if expands or self._is_calculated_with(use.start()):
                    yield from self._risks_of_use(key, use.start(), followed)


class ArgumentsTemplate:
    """A program and its arguments, which no shell reads unless the program is one."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._scripts: dict[int, ScriptTemplate] = {}
        self.risks: list[Risk] = []
        for code in code_among(words):
            text = words[code.position]
            if code.kind == "script":
                self._scripts[code.position] = ScriptTemplate(text)
                self.risks += self._scripts[code.position].risks
            else:
                self.risks += (_risk_of_code(key, text, code) for key in PLACEHOLDER.findall(text))

    def fill(self, names: Names) -> tuple[str, ...]:
        values = {key: _not_an_option(key, name) + name for key, name in names.items()}
        arguments = (
            self._scripts[at].fill(names) if at in self._scripts else in_text(word, values)
            for at, word in enumerate(self._words[1:], 1)
        )
        return (*self._words[:1], *arguments)


def _interpreted(script: Script) -> Iterator[tuple[Word, Code]]:
    for command in script.commands:
        words = _texts(command)
        yield from ((command.words[code.position], code) for code in code_among(words))
        if program := runs_its_input(words):
            yield from ((word, Code(0, program)) for word in _input_of(command, script))


def _input_of(command: ShellCommand, script: Script) -> Iterator[Word]:
    """The words whose text may reach the command's standard input."""
    yield from command.inputs
    # A pipe into `(`, `{` or `while` feeds the commands inside too.
    before = script.commands[: script.commands.index(command)]
    groups = (other for other in before if not other.words or other.words[0].text in _OPENS_A_GROUP)
    feeds = [each.piped_from for each in ([command] if command.piped_from else groups) if each.piped_from]
    for earlier in script.commands:
        if earlier.words and any(earlier.words[0].start in feed for feed in feeds):
            yield from _printed_by(earlier)


def _printed_by(command: ShellCommand) -> list[Word]:
    return command.inputs + (command.words if prints_its_arguments(_texts(command)) else [])


def _assignments(script: Script) -> Iterator[tuple[str, range]]:
    """Each variable that the script sets, with the place of its value."""
    for command in script.commands:
        words = _texts(command)
        if "for" in words[:-2]:
            yield words[words.index("for") + 1], range(command.words[0].start, command.words[-1].end)
        for word in command.words:
            if assigned := re.match(r"(\w+)\+?=", word.text):
                yield assigned[1], _span(word)


def _subscripts(script: Script) -> Iterator[range]:
    """The spans of assignments to an array's element, as in bash's `x[1]=y`."""
    for command in script.commands:
        for word in command.words:
            if found := re.match(r"\w+\[.*?\]\+?=", script.text[word.start : word.end]):
                yield range(word.start, word.start + found.end())


def _span(word: Word) -> range:
    return range(word.start, word.end)


def _texts(command: ShellCommand) -> list[str]:
    return [word.text for word in command.words]


def _risk_of_code(key: str, text: str, code: Code) -> Risk:
    name = variable(key)
    if code.kind == "format":
        special = {"%", "\\"} if code.program == "printf" else {"\\"}
        how = f"printf '%s' \"${name}\"" if code.program == "printf" else f'ENVIRON["{name}"]'
        place = f"is in a text whose escapes {code.program} reads"
        return Risk(key, place, lambda names: special.isdisjoint(names[key]), f"write {how}")
    placeholder, also, never = f"{{{key}}}", "", ""
    in_strings = placeholder in text and placeholder not in _STRING.sub("", text)
    if in_strings and not _RUNS_A_STRING.search(text):
        also = " ()," if "'" in text else " (),'"
    elif code.program.endswith("sed"):
        also = " "
    if code.program.endswith(("sed", "awk", "perl")) and not in_strings and _SLASHED_PATTERN.search(text):
        never = "/"
    hint = f'hand it "${name}" as data: let the code read that variable itself, or pass it as an argument'
    place = f"is in what {code.program} may run as code"
    return Risk(key, place, partial(_is_plain, key, also, never), hint)


def _is_plain(key: str, also: str, never: str, names: Names) -> bool:
    """Whether the name has only characters that end no word or string, and start no command, anywhere."""
    return all(
        char not in never and (char in "_./+-" or char in also or unicodedata.category(char)[0] in "LMN")
        for char in names[key]
    )


def _lacks_line(line: str, document: str, names: Names) -> bool:
    return line not in (each.lstrip("\t") for each in in_text(document, names).split("\n"))


def _quoted(script: ScriptTemplate, names: Names) -> str:
    return shlex.quote(script.fill(names))


def _spelled(key: str, quoting: str | None, names: Names) -> str:
    """The text that replaces a placeholder: a reference to its variable, or with no `quoting` the name."""
    prefix = _not_an_option(key, names[key])
    if quoting is None:
        return prefix + names[key]
    # This form is one word both inside double quotes and outside.
    word = f'{prefix}${{{variable(key)}+"${variable(key)}"}}'
    return f"'{word}'" if quoting == shell.SINGLE else word


def _not_an_option(key: str, name: str) -> str:
    return "./" if name.startswith("-") and key in ("item", "output", "dir") else ""
