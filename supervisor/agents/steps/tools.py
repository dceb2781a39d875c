"""Words for a tool call: the same for the same work, whichever program's tool it is."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from supervisor.agents.edit_hook.calls import named_paths
from supervisor.agents.steps.values import headline, objects, string

_NAMES = {
    "Run": ("bash", "run_shell_command"),
    "Read": ("read", "read_file"),
    "Write": ("write", "write_file"),
    "Edit": ("edit", "multiedit", "notebookedit", "replace", "apply_patch"),
    "List": ("list", "ls", "list_directory"),
    "Find": ("glob",),
    "Search for": ("grep", "grep_search", "search_file_content"),
    "Search the web for": ("websearch", "web_search", "google_web_search"),
    "Fetch": ("webfetch", "web_fetch"),
    "Plan": ("todowrite", "write_todos"),
}
#: By the tool's name in lower case.
VERBS = {name: verb for verb, names in _NAMES.items() for name in names}
_SUBJECTS = ("command", "pattern", "query", "url", "path", "dir_path", "skill", "name", "prompt")
_NAMED_FILES = 3
_LONGEST_PATH = 40


class Call(NamedTuple):
    title: str
    #: Its input, where the title does not hold it all.
    text: str = ""


def describe(name: str, arguments: object, root: str) -> Call:
    given = arguments if isinstance(arguments, dict) else {}
    verb, subject = VERBS.get(name.lower()), string(given, *_SUBJECTS)
    if verb == "Run" and subject:
        return Call(f"Run {subject}", "" if headline(f"Run {subject}") == f"Run {subject}" else subject)
    if verb == "Plan":
        return Call("Update the plan", "\n".join(map(_todo, objects(given.get("todos")))))
    if verb in ("Read", "Write", "Edit") and (paths := named_paths(given)):
        return on_files(verb, paths, root, _change(given))
    fields = (f"{key}: {string(it) or json.dumps(it, ensure_ascii=False)}" for key, it in given.items())
    if verb == "List":
        subject = short_path(subject, root)
    return Call(f"{verb or name.removeprefix('mcp__') or 'A tool call'} {subject}", "\n".join(fields))


def on_files(verb: str, paths: Sequence[str], root: str, change: str = "") -> Call:
    names = [short_path(path, root) for path in paths[:_NAMED_FILES]]
    more = f" and {len(paths) - len(names):,} more" if len(paths) > len(names) else ""
    in_full = paths if more or any(name.startswith("…") for name in names) else []
    return Call(f"{verb} {', '.join(names)}{more}", "\n".join([*in_full, change]))


def short_path(path: str, root: str) -> str:
    """From the workspace's root. Of any other long path, the end says the most."""
    if root and path.startswith(inside := root.rstrip("/") + "/"):
        return path.removeprefix(inside) or "."
    start, *end = path.rsplit("/", 3)
    return "/".join(["…", *end]) if start.startswith("/") and len(path) > _LONGEST_PATH else path


def _change(arguments: dict[str, object]) -> str:
    """Old lines and new ones. Matching them up would take more than linear time."""
    lines = [string(arguments, "patchText")]
    for edit in objects(arguments.get("edits")) or [arguments]:
        lines += (f"-{line}" for line in string(edit, "old_string", "oldString").splitlines())
        new = string(edit, "new_string", "newString", "new_source", "content")
        lines += (f"+{line}" for line in new.splitlines())
    return "\n".join(filter(None, lines))


def _todo(item: dict[str, object]) -> str:
    is_done = item.get("status") == "completed" or item.get("completed") is True
    return f"[{'x' if is_done else ' '}] {string(item, 'content', 'description', 'text')}"
