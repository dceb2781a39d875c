"""The trailers by which a commit names its run, its task and the scope that it was judged by."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from boundary.patterns import Pattern
from boundary.problems import BadValue
from boundary.verdict import Scope

#: A `git log` format for the lines that `parse_stamp` reads.
TRAILERS_FORMAT = "%(trailers:only,unfold)"
_TRAILERS = re.compile(r"([A-Za-z0-9-]+ *: .*(\n[ \t].*)*(\n|\Z))+")
#: A line that could pass for one of our trailers, and the one after which git reads no more.
_MISLEADING = re.compile(r"^(supervise-[a-z0-9-]+[ \t]*:|.+ -{24} >8 -{24}).*\n?", re.I | re.M)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Stamp(NamedTuple):
    run: str | None
    task: str | None
    #: None without scope trailers. The commit of `regenerate` has an empty scope: `discard` paths only.
    scope: Scope | None


def format_stamp(run: str, task: str | None, scope: Scope) -> str:
    """The trailers of a task's commit, or without a task, of the run's `regenerate` commit."""
    lines = [("Run", run), ("Task", _quoted(task)) if task else ("Regenerated", "true")]
    lines += [("Owner", owner) for owner in scope.owners]
    for key, paths in (("Path", scope.paths), ("Allow", scope.allow)):
        # './' keeps a leading space, which git would trim.
        lines += [(key, f"./{path}/" if path.text != path.text.strip() else path.text) for path in paths]
    lines += [("Exclusive", "true")] if scope.exclusive else []
    return "".join(f"Supervise-{key}: {value}\n" for key, value in lines)


def as_message(text: str) -> str:
    """Somebody's words, fit to stand above our trailers. Empty if nothing is left of them."""
    lines = _MISLEADING.sub("", _CONTROLS.sub("", text)).split("\n")
    return "\n".join(line.rstrip() for line in lines).strip()


def with_stamp(message: str, stamp: str) -> str:
    """Git reads only the last paragraph as trailers, so ours join any that the message ends with."""
    body, _, last = message.rpartition("\n\n")
    return message + ("\n" if body and _TRAILERS.fullmatch(last) else "\n\n") + stamp


def parse_stamp(lines: Iterable[str]) -> Stamp:
    values: dict[str, list[str]] = {}
    for line in lines:
        key, _, value = line.partition(":")
        if key.lower().startswith("supervise-"):
            values.setdefault(key.lower().removeprefix("supervise-"), []).append(value.strip(" \t\r"))
    scope = None
    if values.keys() & {"owner", "path", "allow", "exclusive", "regenerated"}:
        paths, allow = (tuple(filter(None, map(_pattern, values.get(key, ())))) for key in ("path", "allow"))
        scope = Scope(tuple(values.get("owner", ())), paths, (), "true" in values.get("exclusive", ()), allow)
    return Stamp(
        next(iter(values.get("run", ())), None), next(map(_unquoted, values.get("task", ())), None), scope
    )


def _quoted(task: str) -> str:
    """A task's id as a trailer's value. An item's id holds a file's name, which could add a line."""
    return task if task.isprintable() and task == task.strip().lstrip('"') else json.dumps(task)


def _unquoted(value: str) -> str:
    try:
        return str(json.loads(value)) if value.startswith('"') else value
    except ValueError:
        return value


def _pattern(text: str) -> Pattern | None:
    try:
        return Pattern.parse(text)
    except BadValue:
        return None  # grants nothing
