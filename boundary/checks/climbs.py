"""The paths in a text that climb out of a directory: spelled out, or put together step by step.

One reading serves all languages. It starts at a `..`, or at a name for a known directory, and follows the
steps after it while they are literal. Whatever lies below the place where it stops may be meant.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

#: Beside the file, where the package's commands run, whichever fits the tree better, or both.
Start = Literal["file", "package", "either", "both"]


class Climb(NamedTuple):
    start: Start
    #: Begins with `..`. A `*` stands for what is not literal.
    path: str


#: Where each leads from its start. Each has a pattern of its own, since a literal is found fastest.
_ANCHORS: list[tuple[re.Pattern[bytes], Start, str]] = [
    (re.compile(rb"__file(?:__|name)"), "file", "file"),
    (re.compile(rb"__dirname"), "file", "."),
    (re.compile(rb"import\.meta\.(?:url|filename)"), "file", "file"),
    (re.compile(rb"import\.meta\.dir(?:name)?"), "file", "."),
    (re.compile(rb"CARGO_MANIFEST_DIR[\"']"), "package", "."),
    (re.compile(rb"cwd\(\)"), "package", "."),
    (re.compile(rb"current_dir\(\)"), "package", "."),
]
_LITERAL = rb"(?P<text>[\w.@+*/\\\x80-\xff-]*)(?P<open>[$%{\[?]|[\"'`]\s*\+)?"
_DOTS = re.compile(rb"\.\.(?<![\w.]\.\.)(?![\w.])")
_SPELLED = re.compile(_LITERAL)
_STEP = re.compile(
    rb"\}(?=/)|[\"'`]?\s*(?:"
    rb"(?P<up>\.(?:parent\b(?:\(\))?|pop\(\)|and_then\(Path::parent\)))"
    rb"|\.parents\[(?P<parents>\d\d?)\]|\.ancestors\(\)\s*\.nth\((?P<ancestors>\d\d?)\)"
    rb"|\?|\.(?:resolve|absolute|unwrap|expect|canonicalize|to_path_buf|to_owned|clone)\([^()]*\)"
    rb"|(?P<close>,?\s*\))"
    rb"|(?:(?P<comma>,)|[/+]|(?P<call>\.(?:join|joinpath|push)\())\s*[rf]?(?P<quote>[\"'`]))"
)
_BRACKET = re.compile(rb"[()\[\]]")
_CALLED = re.compile(rb"[\w!:.]*\Z")
_JOINS = re.compile(rb"(?i)(join|joinpath|resolve|path|combine|concat!)\Z")
_GOES_UP = re.compile(rb"(dirname|\.Dir)\Z")
_FROM_WORKING_DIRECTORY = re.compile(
    rb"(?:(?:\b(?:cd|pushd|-C)\s+[\"']?)"
    rb"|(?:(?<!require)\.resolve|Path|Path::new|PathBuf::from|chdir|current_dir|abspath|glob)\([\"'`]"
    rb"|\bcwd\s*[:=]\s*[\"'`])\Z"
)
# Code that guards against `..` opens nothing, and what `baseUrl` leads to is seen as imports.
_ONLY_COMPARED = re.compile(
    rb"(?i)([=!]=|\b(case|baseUrl\":)|(starts_?with|ends_?with|includes|contains|prefix)\((\w+,)?)\s*[\"'`]\Z"
)
_ASSIGNED = re.compile(rb"\b(\w+)\s*(?::[\w :&]+)?=\s*(?:[\w.:!&]+\(\s*)*[\w.]*[\"']?\Z")
#: How many bytes before a path may say what it is part of.
_CONTEXT = 160
#: Each is another pass over the text.
_MOST_VARIABLES = 64


def climbs(text: bytes, is_program: bool) -> set[Climb]:
    """In a program, a bare `..` is an operator. Elsewhere it may be an argument of a command."""
    reading = _Reading(text)
    found = {*reading.from_anchors(), *reading.from_dots(is_program)}
    return {climb for climb in found if climb.path.partition("/")[0] == ".."}


class _Reading:
    def __init__(self, text: bytes) -> None:
        self._text = text
        #: The offsets of the `..` that are part of a path already.
        self._taken: set[int] = set()

    def _before(self, offset: int, width: int = _CONTEXT) -> bytes:
        return self._text[max(0, offset - width) : offset]

    def from_anchors(self) -> Iterator[Climb]:
        """A variable that is given such a path is an anchor too."""
        anchors = list(_ANCHORS)
        for pattern, start, place in anchors:  # grows
            for match in pattern.finditer(self._text):
                path = self._follow(match.start(), match.end(), place)
                yield Climb(start, path)
                if len(anchors) < _MOST_VARIABLES and (
                    assigned := _ASSIGNED.search(self._before(match.start()))
                ):
                    variable = re.compile(rb"%b(?<!\w%b)\b" % (assigned[1], assigned[1]))
                    if (variable, start, path) not in anchors:
                        anchors.append((variable, start, path))

    def from_dots(self, is_program: bool) -> Iterator[Climb]:
        for match in _DOTS.finditer(self._text):
            if (offset := match.start()) in self._taken:
                continue
            before, after = self._before(offset, 32), self._text[match.end() : match.end() + 1]
            is_bare = after not in b"/\\" and not before.endswith((b"/", b'"', b"'", b"`"))
            if is_bare and is_program and not before.endswith((b"cd ", b"-C ")):
                continue
            spelled, end = self._literal(offset)
            if spelled.strip("./") or not _ONLY_COMPARED.search(before):
                start: Start = "either"
                if not spelled.strip("./*") and _FROM_WORKING_DIRECTORY.search(before):
                    start = "both"  # no name in it could tell which
                path = self._follow(offset, end, spelled)
                yield Climb("either" if path.strip("./*") else start, path)

    def _literal(self, offset: int) -> tuple[str, int]:
        match = _SPELLED.match(self._text, offset)
        assert match  # it may be empty
        end = match.end("text")
        self._taken.update(dots.start() for dots in _DOTS.finditer(self._text, offset, end))
        text = match["text"].decode(errors="replace").replace("\\", "/")
        return text + "*" * bool(match["open"] and not text.endswith("..")), end

    def _open_calls(self, offset: int) -> list[bytes]:
        """The names of the calls around an offset, the innermost last. A list has no name."""
        before, opened = self._before(offset), list[int]()
        for bracket in _BRACKET.finditer(before):
            if bracket[0] in b"([":
                opened.append(bracket.start())
            elif opened:
                opened.pop()
        names = (_CALLED.search(before, max(0, at - 16), at) for at in opened)
        return [name[0] if name else b"" for name in names]

    def _follow(self, begin: int, offset: int, path: str) -> str:
        """Where the steps after `offset` lead from `path`, which is written at `begin`."""
        calls = None
        while step := _STEP.match(self._text, offset):
            calls = self._open_calls(begin) if calls is None else calls
            offset = step.end()
            if step["comma"] and not (calls and _JOINS.search(calls[-1])):
                break  # another argument, or another entry of a list
            if step["call"]:
                calls.append(b"join")
            if step["quote"] or step[0] == b"}":
                text, offset = self._literal(offset)
                path += f"/{text}"
            elif step["close"]:
                if not calls:
                    break
                path += "/.." * bool(_GOES_UP.search(calls.pop()))
            elif step["parents"]:
                path += "/.." * (int(step["parents"]) + 1)
            else:
                path += "/.." * int(step["ancestors"] or bool(step["up"]))
        return posixpath.normpath(path)
