"""Which words of a command its program reads as code, as `sh -c` and `sed` do, rather than as plain text."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash"}
_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
#: These run the rest of their arguments as they are, and hand on the environment.
_TRANSPARENT = {"timeout", "nice", "ionice", "nohup", "setsid", "stdbuf", "time", "exec", "command"}
_WRAPPERS = _TRANSPARENT | {"env", "builtin", "sudo", "doas", "xargs", "find", "flock", "busybox"}
#: Any argument of these may end up in a script.
_JOINING = {"eval", "ssh", "su", "watch", "parallel", "trap", "alias", "let", "make", "just", "hyperfine"}
#: With these options, bash reads their arguments as arithmetic, which can run commands.
_CALCULATING = {
    "[[": re.compile("-(eq|ne|[lg][te]|v)"),
    **dict.fromkeys(("declare", "typeset", "local"), re.compile(r"-\w*[in]\w*")),
}
#: The first operand of these is a program, unless an option names a file that holds it.
_FIRST_OPERAND = re.compile(r"g?sed|[gmn]?awk|[jy]q")
#: The options of those that take values, and how many.
_VALUES = {"-v": 1, "-F": 1, "--arg": 2, "--argjson": 2, "--rawfile": 2, "--slurpfile": 2}
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|php|lua)[\d.]*|node|bun|fish|pwsh|psql|mysql|osascript")
_DATABASES = {"sqlite3", "duckdb"}
_CODE_OPTION = re.compile(r"-[A-Za-z]{0,4}c|-[A-Za-z]?e|--(command|eval|exec|execute|expression|run)")
_OWN_CODE_OPTIONS = {
    "node": "-p|--print",
    "perl": r"-\w*[eE]",
    "ruby": r"-\w*e",
    "php": "-r",
    "env": "-S",
    "pwsh": "-Command",
}
#: A word that says where an interpreter's code comes from: standard input, an option or a file.
_CODE_SOURCE = re.compile(r"-s?|-[A-Za-z]*c|-[A-Za-z]{0,2}[emE]|--eval|[^-]*[./$].*")
#: Programs whose output holds their arguments.
_PRINTERS = {"echo", "printf", "basename", "dirname", "realpath", "ls", "find", *_SHELLS}
_PATH = re.compile(r"(?:[\w./=:,@+-]|\{\w+\})*")
_LIKE_CODE = re.compile(r"""\s[|<>]\s|&&|`|\$\(|["'][^"'\s]*\{\w+\}[^"'\s]*["']""")


class Code(NamedTuple):
    """A word that a program interprets."""

    position: int
    program: str
    #: "script" is that of a shell which has our environment; "format" has only % and \\ as special.
    kind: Literal["script", "format", "code"] = "code"


def code_among(words: Sequence[str]) -> list[Code]:
    start = program_position(words)
    if start is None:
        return []
    program = _name(words[start])
    if program == "printf":
        return [Code(at, program, "format") for at in _operands(words, start)[:1]]
    if program == "echo":
        return []
    found = {code.position: code for code in _by_appearance(words, start)}
    for at in _programs(words, start):
        found |= {code.position: code for code in _by_program(words, start, at)}
    return list(found.values())


def runs_its_input(words: Sequence[str]) -> str | None:
    """The command's program, if it takes code or arguments from its standard input."""
    start = program_position(words)
    if start is None:
        return None
    interpreters = (at for at in range(start, len(words)) if _INTERPRETER.fullmatch(_name(words[at])))
    for at in sorted({*_programs(words, start), *interpreters}):
        program, rest = _name(words[at]), words[at + 1 :]
        if program == "xargs" and {"-0", "--null"} & set(rest) and not code_among(words):
            continue
        if program in {"xargs", "parallel", "ssh", ".", "source", *_DATABASES}:
            return program
        if program in _SHELLS or _INTERPRETER.fullmatch(program):
            # A bare word may be an option's value, as in `bash -o pipefail`, so it names no script.
            given = (word for word in rest if program not in _SHELLS or not re.fullmatch("-[^cs]+", word))
            first = next(filter(_CODE_SOURCE.fullmatch, given), "-")
            if first in ("-", "-s", "/dev/stdin") or program in ("psql", "mysql"):
                return program
    return None


def prints_its_arguments(words: Sequence[str]) -> bool:
    start = program_position(words)
    return start is not None and _name(words[start]) in _PRINTERS


def program_position(words: Sequence[str]) -> int | None:
    """The position of the word that names the program, after any keywords and assignments."""
    places = (at for at, word in enumerate(words) if word not in _KEYWORDS and not re.match(r"\w+\+?=", word))
    return next(places, None)


def _programs(words: Sequence[str], start: int) -> list[int]:
    """The positions of the words that may name a program.

    A wrapper's own options are unknown, so any later word may be the program that it starts.
    """
    if _name(words[start]) in _WRAPPERS:
        return [start, *(at for at in range(start + 1, len(words)) if words[at] != ".")]
    return [start, *(at for at in range(start + 1, len(words)) if _name(words[at]) in {"ssh", *_SHELLS})]


def _by_program(words: Sequence[str], start: int, at: int) -> Iterator[Code]:
    program, rest = _name(words[at]), range(at + 1, len(words))
    if program in _JOINING or (program in _CALCULATING and any(map(_CALCULATING[program].fullmatch, words))):
        yield from (Code(each, program) for each in rest)
    elif program in _SHELLS:
        script = _shell_script(words, at)
        if script is not None:
            before = (_name(word) for word in words[start:at] if not re.fullmatch(r"-.*|[\d.]+[smh]?", word))
            yield Code(script, program, "script" if _TRANSPARENT.issuperset(before) else "code")
    elif _FIRST_OPERAND.fullmatch(program):
        if not any(re.fullmatch(r"-[a-zA-Z]*f|--(from-)?file(=.*)?", words[each]) for each in rest):
            yield from (Code(each, program) for each in _operands(words, at)[:1])
        if "sed" in program:
            yield from (Code(each, program) for each in rest if _CODE_OPTION.fullmatch(words[each - 1]))
        if "awk" in program:  # it reads escapes in an assignment
            assignments = (each for each in rest if re.match(r"(-v)?\w+=", words[each]))
            yield from (Code(each, program, "format") for each in assignments if _PATH.fullmatch(words[each]))
    elif program in _DATABASES:
        yield from (Code(each, program) for each in _operands(words, at)[1:])
    elif options := _OWN_CODE_OPTIONS.get(program):
        after = (each for each in rest if re.fullmatch(options, words[each - 1]))
        yield from (Code(each, program) for each in after if not _PATH.fullmatch(words[each]))


def _shell_script(words: Sequence[str], shell: int) -> int | None:
    """The position of the script that goes with -c."""
    has_c = False
    for at in range(shell + 1, len(words)):
        if words[at].startswith(("-", "+")):
            has_c |= bool(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", words[at]))
        elif not re.fullmatch(r"[-+][a-zA-Z]*[oO]|--rcfile|--init-file", words[at - 1]):
            return at if has_c else None
    return None


def _by_appearance(words: Sequence[str], start: int) -> Iterator[Code]:
    """The words that look like code, since any program may be an interpreter or a wrapper of one."""
    for at in range(start + 1, len(words)):
        word = words[at]
        is_introduced = _CODE_OPTION.fullmatch(words[at - 1]) or _CODE_OPTION.match(word)
        if not _PATH.fullmatch(word) and (is_introduced or _LIKE_CODE.search(word)):
            known = (name for name in map(_name, reversed(words[start:at])) if _INTERPRETER.fullmatch(name))
            yield Code(at, next(known, _name(words[start])))


def _operands(words: Sequence[str], after: int) -> list[int]:
    found, at = [], after + 1
    while at < len(words):
        if words[at] and not words[at].startswith("-"):
            found.append(at)
        at += 1 + _VALUES.get(words[at], 0)
    return found


def _name(program: str) -> str:
    return posixpath.basename(program)
