"""The tokens of Groovy, Kotlin and Java, nested by their brackets and without comments."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from boundary.manifests.sources import odd_space
from boundary.problems import InvalidInput, Problem

_TOKEN = re.compile(
    r"""[ \t\f]*+(?:(?P<newline>\n\s*+(?<![^\n \t\f\v])|\n)
    |(?P<name>(?:[^\W\d]|\$(?![$/"]))[\w$\u0300-\u036f]*+|`[^`\n]+`)
    |(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<quote>\$*+\"\"\"|'''|\$*+"|'|\$/)
    |(?P<skip>//[^\n]*|\\\n|\A\#![^\n]*)
    |(?P<comment>/\*)|(?P<number>\d\w*(?:\.\d\w*)?)|(?P<end>\Z)
    |(?P<operator>\.\.[.<]?|[?*]\.|\?:|::|->|[=!]==?|==?~|&&|\|\||<<|\+\+|--|!!|[-+*<]=|\$+|.))""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_PLAIN_TEXT = re.compile(r"""[^"'/\\$\n]+""")
_PLACEHOLDER = {"kotlin": re.compile(r"[^\W\d]\w*"), "groovy": re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)*")}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "": ""}
_ESCAPES = {"n": "\n", "t": "\t", "\n": ""}


class Token(NamedTuple):
    #: name, number, string, text (a string's literal part), operator, or an opening bracket.
    kind: str
    text: str
    line: int
    starts_line: bool = False
    #: What the brackets hold, or the parts of the string.
    items: Sequence["Token"] = ()


class Lexer:
    def __init__(self, text: str, file: str, language: str) -> None:
        self._text, self._file, self._language = text, file, language
        self._at, self._line = 0, 1

    def _fault(self, line: int, message: str) -> InvalidInput:
        return InvalidInput([Problem(self._file, line, f"not valid {self._language.title()}: {message}")])

    def tokens(self, opener: str = "") -> list[Token]:
        """The tokens up to the bracket that closes `opener`, or else to the end."""
        found: list[Token] = []
        opened_at, starts_line = self._line, False
        while match := _TOKEN.match(self._text, self._at):
            kind, line, self._at = str(match.lastgroup), self._line, match.end()
            text = match[kind]
            if kind in ("newline", "skip"):
                self._line += text.count("\n")
                starts_line = starts_line or kind == "newline"
                continue
            if kind == "name":
                token = Token(kind, text.strip("`"), line, starts_line)
            elif kind == "open":
                token = Token(text, text, line, starts_line, self.tokens(text))
            elif kind in ("close", "end"):
                if text == _CLOSERS[opener]:
                    break
                if text:
                    raise self._fault(line, f"this '{text}' closes nothing")
                raise self._fault(opened_at, f"this '{opener}' is not closed")
            elif kind == "comment":
                self._skip_comment()
                starts_line = starts_line or self._line > line
                continue
            elif kind == "quote" or (text == "/" and self._expects_value(found)):
                token = Token("string", "", line, starts_line, self._string(text))
            elif not text.isascii():
                cause = odd_space(text, 0) or f" (U+{ord(text[0]):04X})"
                raise self._fault(line, f"an unexpected character{cause}")
            else:
                token = Token(kind, text, line, starts_line)
            found.append(token)
            starts_line = False
        return found

    def _expects_value(self, before: list[Token]) -> bool:
        """Whether a slash starts one of Groovy's slashy strings, and is no division."""
        if self._language != "groovy":
            return False
        return not before or before[-1].kind == "operator" or before[-1].text in ("return", "case")

    def _skip_comment(self) -> None:
        depth, start = 1, self._at
        while depth:
            if not (mark := _COMMENT_MARK.search(self._text, self._at)):
                raise self._fault(self._line, "a comment is not closed")
            if mark[0] == "*/":
                depth, self._at = depth - 1, mark.end()
            elif self._language == "kotlin":  # only there do comments nest
                depth, self._at = depth + 1, mark.end()
            else:
                self._at = mark.start() + 1
        self._line += self._text.count("\n", start, self._at)

    def _string(self, opener: str) -> list[Token]:
        text, first_line = self._text, self._line
        closer = "/$" if opener == "$/" else opener.lstrip("$")
        marker = "$" * max(1, opener.count("$"))
        interpolates = self._language != "java" and "'" not in closer
        raw = closer == "/$" or (closer == '"""' and self._language == "kotlin")
        parts: list[Token] = []
        literal: list[str] = []
        while not text.startswith(closer, self._at) or (raw and text.startswith('""""', self._at)):
            plain = _PLAIN_TEXT.match(text, self._at)
            piece = plain[0] if plain else text[self._at : self._at + 1]
            if not piece or (piece == "\n" and closer in ("'", '"')):
                raise self._fault(first_line, "a string is not closed")
            if interpolates and text.startswith(marker, self._at) and (inner := self._placeholder(marker)):
                parts += [Token("text", "".join(literal), first_line), inner]
                literal = []
                continue
            self._at += len(piece)
            following = text[self._at : self._at + 1]
            if piece == "\\" and not raw and (closer != "/" or following == "/"):
                self._at += 1
                self._line += following == "\n"
                piece = _ESCAPES.get(following, following)
            elif piece == "\n":
                self._line += 1
            literal.append(piece)
        self._at += len(closer)
        return [*parts, Token("text", "".join(literal), first_line)]

    def _placeholder(self, marker: str) -> Token | None:
        """Reads a string's `${expression}` or `$name`."""
        start, line = self._at + len(marker), self._line
        if self._text.startswith("{", start):
            self._at = start + 1
            return Token("(", "(", line, False, self.tokens("{"))
        if not (name := _PLACEHOLDER[self._language].match(self._text, start)):
            return None
        self._at = name.end()
        words = re.split(r"(\.)", name[0])
        return Token(
            "(", "(", line, False, [Token("operator" if w == "." else "name", w, line) for w in words]
        )
