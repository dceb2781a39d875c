"""MSBuild's `$(...)`: properties, and the functions of paths and strings that are commonly called on them.

A text may mean different things in different builds, so it expands to all that it may be. Where a part of
one is not known, a mark stands in for that part.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple
from urllib.parse import unquote

from boundary.manifests.dotnet.msbuild_files import Files, absolute, full_path, inside
from boundary.tree import join

#: Marks what whoever starts the build chooses, such as the configuration.
CHOSEN = "\x02"
#: Marks what is computed in a way that we do not follow.
COMPUTED = "\x03"
_MAX_VALUES = 32
_MAX_LENGTH = 100_000
_QUOTES = "'\"`"

Values = tuple[str, ...]


class Scope(NamedTuple):
    """What a text can see from where it is written."""

    files: Files
    #: The directory that relative paths start from.
    directory: str
    #: Takes a property's name in lower case.
    lookup: Callable[[str], Values]


def is_known(value: str) -> bool:
    return CHOSEN not in value and COMPUTED not in value


def known_start(value: str) -> str:
    return value.replace(CHOSEN, COMPUTED).partition(COMPUTED)[0]


def known_end(value: str) -> str:
    return value.replace(CHOSEN, COMPUTED).rpartition(COMPUTED)[2]


def bounded(values: Iterable[str]) -> Values:
    """The distinct values, unless they are too many or too long to follow."""
    kept: dict[str, None] = {}
    for count, value in enumerate(values):
        kept[value] = None
        if len(kept) > _MAX_VALUES or len(value) > _MAX_LENGTH or count > _MAX_VALUES**2:
            return (COMPUTED,)
    return tuple(kept)


def entries(value: str) -> list[str]:
    """The entries of a list such as 'a; b%20c'."""
    return [unquote(entry) for written in value.split(";") if (entry := written.strip())]


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` is closed, or -1."""
    depth, quote = 0, ""
    for at in range(start, len(text)):
        if quote:
            quote = "" if text[at] == quote else quote
        elif text[at] in _QUOTES:
            quote = text[at]
        elif not (depth := depth + (text[at] == "(") - (text[at] == ")")):
            return at
    return -1


def expand(text: str, scope: Scope) -> Values:
    if "$(" not in text:
        return (text,)
    if len(text) > _MAX_LENGTH:
        return (COMPUTED,)
    values: Values = ("",)
    for at, piece in enumerate(_pieces(text)):
        ends = _evaluate(piece, scope) if at % 2 else (piece,)
        values = bounded(start + end for start in values for end in ends)
    return values


@lru_cache(maxsize=4096)
def _pieces(text: str) -> list[str]:
    """Plain text and the insides of each `$(...)`, in turns."""
    pieces, at = [], 0
    while (start := text.find("$(", at)) >= 0 and (end := closing(text, start + 1)) >= 0:
        pieces += [text[at:start], text[start + 2 : end].strip()]
        at = end + 1
    return [*pieces, text[at:]]


_HEAD = re.compile(r"\[[\w.]+\]|[\w-]+")
_MEMBER = re.compile(r"\s*(?:::|\.)\s*(\w+)\s*")


def _evaluate(expression: str, scope: Scope) -> Values:
    if not (head := _HEAD.match(expression)):
        return (COMPUTED,)
    name, at = head[0].lower(), head.end()
    owner = name if name[0] == "[" else ""
    values = ("",) if owner else scope.lookup(name)
    while at < len(expression):
        if not (member := _MEMBER.match(expression, at)):
            return (COMPUTED,)
        at, arguments = member.end(), []
        if expression[at : at + 1] == "(":
            if (end := closing(expression, at)) < 0:
                return (COMPUTED,)
            arguments = [expand(argument, scope) for argument in _arguments(expression[at + 1 : end])]
            at = end + 1
        calls = islice(product(*([] if owner else [values]), *arguments), _MAX_VALUES**2 + 2)
        values, owner = bounded(_call(owner + member[1].lower(), call, scope) for call in calls), ""
    return values


def _arguments(text: str) -> Iterator[str]:
    start = at = 0
    while text.strip() and at <= len(text):
        if at == len(text) or text[at] == ",":
            argument = text[start:at].strip()
            yield argument[1:-1] if argument[1:] and argument[0] in _QUOTES else argument
            start = at + 1
        elif text[at] == "(":
            at = max(at, closing(text, at))
        elif text[at] in _QUOTES:
            at = max(at, text.find(text[at], at + 1))
        at += 1


def _call(name: str, arguments: Values, scope: Scope) -> str:
    if name.startswith(_OF_THE_MACHINE):
        return CHOSEN
    if not is_known(together := "".join(arguments)) and name not in _JOINING:
        return COMPUTED if COMPUTED in together else CHOSEN
    try:
        if name in _ON_FILES:
            return str(_ON_FILES[name](scope, *arguments))
        return str(_PLAIN[name](*arguments)) if name in _PLAIN else COMPUTED
    except (TypeError, ValueError, re.error):  # an overload or a form that we do not know
        return COMPUTED


def _slashed(path: str) -> str:
    return path.replace("\\", "/")


def _combine(*paths: str) -> str:
    return posixpath.join(*map(_slashed, paths))


def _normalize(scope: Scope, *paths: str) -> str:
    path = _combine(*paths)
    if not is_known(path):
        return path
    return full_path(scope.directory, path) + "/" * path.endswith("/")


def _directory_above(scope: Scope, start: str, name: str) -> str:
    directory = inside(scope.directory, start)
    found = None if directory is None else scope.files.above(directory, _slashed(name))
    return "" if found is None else absolute(found)


def _file_above(scope: Scope, name: str, start: str | None = None) -> str:
    found = _directory_above(scope, start or scope.lookup("msbuildthisfiledirectory")[0], name)
    return found and join(found, name)


def exists(scope: Scope, written: str) -> str:
    if not is_known(written):
        return COMPUTED if COMPUTED in written else CHOSEN
    if not written.strip():
        return "False"
    path = inside(scope.directory, unquote(written))
    return CHOSEN if path is None or scope.files.is_beyond_git(path) else str(scope.files.exists(path))


def _ignoring_case(test: Callable[[str, str], object]) -> Callable[..., object]:
    def call(text: str, part: str, comparison: str = "") -> object:
        return test(text.lower(), part.lower()) if "ignorecase" in comparison.lower() else test(text, part)

    return call


def _is_match(text: str, expression: str) -> object:
    """Only an expression that cannot backtrack for long is tried."""
    repeats = len(re.findall(r"(?<![\\(])[*+?{]", expression))
    if len(text) > 200 or len(expression) > 80 or repeats > 2 or re.search(r"\)[*+{]|\[[^]]*\[", expression):
        return COMPUTED
    return re.search(expression, text) is not None


def _replace(text: str, old: str, new: str) -> str:
    return text.replace(old, new) if old and text.count(old) * len(new) < _MAX_LENGTH else COMPUTED


def framework_family(framework: str) -> str:
    """The TargetFrameworkIdentifier of a name such as 'net8.0'."""
    if not is_known(framework) or not framework:
        return framework
    families = {
        r"netstandard": ".NETStandard",
        r"netcoreapp|net\d+\.": ".NETCoreApp",
        r"net\d": ".NETFramework",
    }
    return next((name for start, name in families.items() if re.match(start, framework.lower())), COMPUTED)


def _is_compatible(framework: str, wanted: str) -> object:
    if framework_family(framework) != framework_family(wanted):
        return CHOSEN if framework_family(wanted) == ".NETStandard" else False
    digits = r"\d" if framework_family(wanted) == ".NETFramework" else r"\d+"
    have, need = ([*map(int, re.findall(digits, name.partition("-")[0]))] for name in (framework, wanted))
    return have >= need


_OF_THE_MACHINE = ("[msbuild]isos", "[system.environment]", "[system.operatingsystem]", "[system.runtime.")
#: These keep the marks in their arguments, so that the known end of a path stays known.
_JOINING = frozenset(
    {
        *("[system.io.path]combine", "[system.io.path]getfullpath", "[msbuild]normalizepath"),
        *("[msbuild]normalizedirectory", "[msbuild]ensuretrailingslash"),
    }
)
_ON_FILES: dict[str, Callable[..., object]] = {
    "[msbuild]getdirectorynameoffileabove": _directory_above,
    "[msbuild]getpathoffileabove": _file_above,
    "[msbuild]normalizepath": _normalize,
    "[msbuild]normalizedirectory": lambda scope, *paths: _normalize(scope, *paths, ""),
    "[system.io.path]getfullpath": lambda scope, path, start="": _normalize(scope, start, path),
    "[system.io.directory]getparent": lambda scope, path: posixpath.dirname(_normalize(scope, path)),
    "[system.io.directory]exists": exists,
    "[system.io.file]exists": exists,
}
_PLAIN: dict[str, Callable[..., object]] = {
    "[msbuild]ensuretrailingslash": lambda path: _combine(path, ""),
    "[msbuild]valueordefault": lambda value, default: value or default,
    "[msbuild]gettargetframeworkidentifier": framework_family,
    "[msbuild]gettargetplatformidentifier": lambda name: name.partition("-")[2].rstrip("0123456789."),
    "[msbuild]istargetframeworkcompatible": _is_compatible,
    "[system.io.path]combine": _combine,
    "[system.io.path]directoryseparatorchar": lambda: "/",
    "[system.io.path]getdirectoryname": lambda path: posixpath.dirname(_slashed(path)),
    "[system.io.path]getfilename": lambda path: posixpath.basename(_slashed(path)),
    "[system.io.path]getfilenamewithoutextension": lambda path: posixpath.splitext(
        posixpath.basename(_slashed(path))
    )[0],
    "[system.string]copy": lambda text: text,
    "[system.string]new": lambda text: text,
    "[system.string]isnullorempty": lambda text="": not text,
    "[system.string]isnullorwhitespace": lambda text="": not text.strip(),
    "[system.text.regularexpressions.regex]ismatch": _is_match,
    "contains": _ignoring_case(str.__contains__),
    "startswith": _ignoring_case(str.startswith),
    "endswith": _ignoring_case(str.endswith),
    "equals": _ignoring_case(str.__eq__),
    "indexof": _ignoring_case(str.find),
    "lastindexof": _ignoring_case(str.rfind),
    "substring": lambda text, start, length=_MAX_LENGTH: text[int(start) :][: int(length)],
    "replace": _replace,
    "length": len,
    "parent": posixpath.dirname,
    "name": posixpath.basename,
    "trim": str.strip,
    "trimstart": str.lstrip,
    "trimend": lambda text, ends=None: text.rstrip(ends and ends.replace("\\", "\\/")),
    **dict.fromkeys(("tolower", "tolowerinvariant"), str.lower),
    **dict.fromkeys(("toupper", "toupperinvariant"), str.upper),
    **dict.fromkeys(("tostring", "fullname"), str),
}
