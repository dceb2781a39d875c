"""The values of a Gradle script, and what its language does with texts, lists, maps and files.

Texts, numbers, truth values, null, lists and maps are Python's own. Whatever is not certain is `Unknown`.
"""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from boundary.tree import Tree

if TYPE_CHECKING:
    from boundary.manifests.gradle.model import Project

#: The answer of whatever does not know a name, so that the next in line is asked.
MISSING: Any = object()
#: Stands for the computed part of a text. No file's text holds it.
HOLE = "\0"
#: Where scripts are told that the repository lies.
_TOP = "/<checkout>/<repository>"
_LONGEST_TEXT, _LONGEST_LIST = 2000, 20_000


@dataclass(frozen=True)
class Mention:
    """A project as a value, and where the script got hold of it."""

    project: "Project"
    file: str = field(compare=False)
    line: int = field(compare=False)
    #: Whether it was asked for by its path, and not met in a list.
    is_named: bool = field(default=False, compare=False)
    #: Whether it is a step of a type-safe accessor, whose members are the projects below it.
    is_accessor: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Maybe:
    """A member of a list that may not be there."""

    value: Any


@dataclass(frozen=True, eq=False)
class Unknown:
    #: The projects that it was made from, each a `Mention` or a `Maybe` of one.
    origins: tuple[Any, ...] = ()
    #: What is known of it as a text.
    text: str = HOLE


UNKNOWN = Unknown()
_MAY_HOLD_PROJECTS = (list, Mention, Maybe, Unknown)


@dataclass(frozen=True)
class File:
    absolute: str

    @staticmethod
    def at(path: str) -> "File":
        return File(posixpath.normpath(f"{_TOP}/{path}"))

    @property
    def path(self) -> str | None:
        """Its path in the repository, if it lies there."""
        return self.absolute[len(_TOP) + 1 :] if f"{self.absolute}/".startswith(f"{_TOP}/") else None

    def child(self, name: Any) -> "File | Unknown":
        if isinstance(name, str):
            return File(posixpath.normpath(posixpath.join(self.absolute, name.replace("\\", "/"))))
        return name if isinstance(name, File) else UNKNOWN


def flat(value: Any) -> Iterator[Any]:
    """The members of a list, and of the lists in it, however they refer to each other."""
    waiting, seen = [value], set()
    while waiting:
        if not isinstance(item := waiting.pop(), list):
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            waiting.extend(reversed(item))


def perhaps(value: Any) -> Maybe:
    return value if isinstance(value, Maybe) else Maybe(value)


def made_from(values: list[Any], sure: bool = True) -> Unknown:
    """An unknown value that remembers the projects among those that it was made from."""
    origins: list[Any] = []
    holders = [v for v in values if v and v is not UNKNOWN and isinstance(v, _MAY_HOLD_PROJECTS)]
    for item in flat(holders) if holders else ():
        inner = item.value if isinstance(item, Maybe) else item
        found = (
            inner.origins if isinstance(inner, Unknown) else (inner,) if isinstance(inner, Mention) else ()
        )
        origins += found if sure and inner is item else map(perhaps, found)
    return Unknown(tuple(dict.fromkeys(origins))) if origins else UNKNOWN


def truth(value: Any) -> bool | None:
    if isinstance(value, list):
        return True if any(not isinstance(item, Maybe) for item in value) else None if value else False
    if isinstance(value, Mention):
        return True if value.project.is_known else None
    return bool(value) if value is None or isinstance(value, str | int | dict) else None


def joined(parts: Sequence[Any]) -> str | Unknown:
    pieces = []
    for part in parts:
        if isinstance(part, File | Unknown):
            pieces.append(part.absolute if isinstance(part, File) else part.text)
        else:
            pieces.append(str(part) if type(part) in (str, int) else HOLE)
    if sum(map(len, pieces)) > _LONGEST_TEXT:
        return UNKNOWN
    text = "".join(pieces)
    return Unknown(text=text) if HOLE in text else text


def _equal(left: Any, right: Any) -> bool | None:
    for value in (left, right):
        if not (
            value is None
            or isinstance(value, str | int | File)
            or (isinstance(value, Mention) and truth(value))
        ):
            return None
    return bool(left == right)


def _holds(items: Any, value: Any) -> bool | None:
    if isinstance(items, str) and isinstance(value, str):
        return value in items
    if not isinstance(items, list | dict):
        return None
    answers = {_equal(item, value) for item in items}
    return True if True in answers else None if None in answers else False


def bounded(items: list[Any]) -> list[Any] | Unknown:
    return items if len(items) <= _LONGEST_LIST else made_from(items, sure=False)


def operate(operator: str, left: Any, right: Any) -> Any:
    if operator in ("==", "!=", "===", "!==", "in"):
        answer = _holds(right, left) if operator == "in" else _equal(left, right)
        return UNKNOWN if answer is None else answer != operator.startswith("!")
    others = right if isinstance(right, list) else [right]
    if operator == "+" and isinstance(left, list):
        return bounded(left + others)
    if operator == "+" and isinstance(left, dict) and isinstance(right, dict):
        return left | right
    if operator == "+" and (isinstance(left, str) or isinstance(right, str)):
        return joined([left, right])
    if operator == "-" and isinstance(left, list) and len(left) * len(others) <= _LONGEST_LIST * 5:
        found = ((item, _holds(others, item)) for item in left)
        return [item if gone is False else perhaps(item) for item, gone in found if not gone]
    if operator == "-" and isinstance(left, str) and isinstance(right, str):
        return left.replace(right, "", 1)
    return made_from([left, right], sure=operator == "+")


def _replace_pattern(text: str, pattern: str, new: str, count: int = -1) -> Any:
    """Replaces a regular expression that is no more than a plain text, perhaps tied to the start or end."""
    plain = pattern.removeprefix("^").removesuffix("$").replace("\\.", HOLE)
    if not plain or not set(plain).isdisjoint(r".^$*+?()[]{}|\\") or not set(new).isdisjoint("$\\"):
        return UNKNOWN
    plain = plain.replace(HOLE, ".")
    if pattern[0] == "^":
        fits = text == plain if pattern[-1] == "$" else text.startswith(plain)
        return new + text[len(plain) :] if fits else text
    if pattern[-1] == "$":
        return text[: -len(plain)] + new if text.endswith(plain) else text
    return text.replace(plain, new, count)


#: By name and number of arguments.
_TEXT_METHODS: dict[tuple[str, int], Callable[..., Any]] = {
    ("startsWith", 1): str.startswith,
    ("endsWith", 1): str.endswith,
    ("removePrefix", 1): str.removeprefix,
    ("removeSuffix", 1): str.removesuffix,
    ("replace", 2): str.replace,
    ("replaceAll", 2): _replace_pattern,
    ("replaceFirst", 2): lambda text, old, new: _replace_pattern(text, old, new, 1),
    ("trim", 0): str.strip,
    ("lowercase", 0): str.lower,
    ("toLowerCase", 0): str.lower,
    ("length", 0): len,
    ("isEmpty", 0): lambda text: not text,
    ("isNotEmpty", 0): bool,
    ("indexOf", 1): str.find,
    ("lastIndexOf", 1): str.rfind,
    ("drop", 1): lambda text, start: text[start:],
    ("substring", 1): lambda text, start: text[start:],
    ("substring", 2): lambda text, start, end: text[start:end],
    ("substringAfter", 1): lambda text, mark: text.split(mark, 1)[-1],
    ("substringAfterLast", 1): lambda text, mark: text.rsplit(mark, 1)[-1],
    ("substringBefore", 1): lambda text, mark: text.split(mark, 1)[0],
    ("substringBeforeLast", 1): lambda text, mark: text.rsplit(mark, 1)[0],
    ("split", 1): lambda text, mark: text.split(mark) if mark in (":", "/", ",", "-") else UNKNOWN,
    ("tokenize", 1): lambda text, mark: [w for w in text.split(mark) if w] if len(mark) == 1 else UNKNOWN,
}
_SAME_LIST = ("toList", "toSet", "toTypedArray", "toMutableList", "toArray", "asSequence", "stream", "sorted")
_SAME_FILE = ("absoluteFile", "canonicalFile", "asFile", "toFile", "toPath", "normalize", "get")
_OPERATORS = {"equals": "==", "plus": "+", "minus": "-"}


def method(value: Any, name: str, arguments: list[Any], tree: Tree) -> Any:
    """What a property or a method gives that takes no closure and changes nothing."""
    if len(arguments) == 1:
        if name in _OPERATORS:
            return operate(_OPERATORS[name], value, arguments[0])
        if name in ("contains", "containsKey"):
            return operate("in", arguments[0], value)
        if name == "to":
            return [value, arguments[0]]
    if name == "toString":
        return joined([value])
    if isinstance(value, str):
        known = _TEXT_METHODS.get((name, len(arguments)))
        if not known or not all(isinstance(argument, str | int) for argument in arguments):
            return value if name in ("get", "orNull") else MISSING
        try:
            result = known(value, *arguments)
        except (TypeError, ValueError):
            return UNKNOWN
        return joined([result]) if isinstance(result, str) else result
    if isinstance(value, File):
        return _of_file(value, name, arguments, tree)
    if isinstance(value, dict):
        key = arguments[0] if name == "get" and arguments else name
        if name in ("keys", "keySet", "values"):
            return list(value.values() if name == "values" else value)
        return (
            value.get(key, UNKNOWN) if isinstance(key, str) else made_from(list(value.values()), sure=False)
        )
    return _of_list(value, name, arguments) if isinstance(value, list) else MISSING


def _of_list(items: list[Any], name: str, arguments: list[Any]) -> Any:
    if name in _SAME_LIST or name == "flatten":
        return list(flat(items) if name == "flatten" else items)
    if any(isinstance(item, Maybe) for item in items):
        return MISSING
    index = {"first": 0, "key": 0, "second": 1, "value": 1, "last": -1}.get(name)
    index = arguments[0] if name == "get" and arguments else None if arguments else index
    if isinstance(index, int) and -len(items) <= index < len(items):
        return items[index]
    if name in ("join", "joinToString") and len(arguments) == 1:
        return joined([part for item in items for part in (arguments[0], item)][1:])
    return MISSING


def _of_file(file: File, name: str, arguments: list[Any], tree: Tree) -> Any:
    if name in _SAME_FILE:
        return file
    if name in ("resolve", "dir", "file") and arguments:
        return file.child(arguments[0])
    if name in ("path", "absolutePath", "canonicalPath"):
        return file.absolute
    if name in ("parent", "parentFile"):
        return file.child("..")
    path = file.path
    if name == "listFiles" and not arguments and path is not None:  # as in a fresh clone
        return bounded([file.child(entry) for entry in tree.names_in(path)])
    if not path:
        return MISSING
    if name == "name":
        return posixpath.basename(path)
    if name in ("exists", "isFile", "isDirectory", "directory"):
        if path in tree or tree.has_directory(path):
            return name == "exists" or (name == "isFile") == (path in tree)
        # Any other file may be there, and ignored by git.
        return False if path.endswith((".gradle", ".kts", "/src")) or "/src/" in path else UNKNOWN
    return MISSING
