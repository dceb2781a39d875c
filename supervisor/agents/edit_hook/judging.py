"""Whether an edit that is yet to be made would get the work rejected."""

import contextlib
import os

from boundary.verdict import Change, Violation, explain, judge
from supervisor.agents.edit_hook.calls import Edit
from supervisor.agents.edit_hook.rules import Rules


def objection(rules: Rules, edit: Edit) -> tuple[str, str] | None:
    """The path that the edit must not change, and why not."""
    found = None
    # A program may fold '..' before following links or after. In doubt, the verdict decides.
    for path in dict.fromkeys((edit.path, os.path.normpath(edit.path))):
        folder, name = os.path.split(path) if edit.removes else (path, "")
        target = _as_on_disk(os.path.normpath(os.path.join(os.path.realpath(folder), name)))
        if not (found := _objection(rules, target)):
            break
    return found


def violation_of(rules: Rules, path: str) -> Violation | None:
    """What the verdict would newly hold against a change to this path of the workspace."""
    found = judge([Change(path, "modified")], rules.scope, rules.ownership, rules.config_files).violations
    return found[0] if found and not _is_harmless(rules, path) else None


def path_in_workspace(rules: Rules, path: str) -> str | None:
    """Where an absolute path leads, from the root, if that is within the workspace."""
    return _within(_as_on_disk(os.path.realpath(path)), rules.root)


def _objection(rules: Rules, target: str) -> tuple[str, str] | None:
    if path := _within(target, rules.root):
        violation = violation_of(rules, path)
        return (path, explain(violation.rule, violation.owner)) if violation else None
    if any(_within(target, folder) for folder in rules.own_folders):
        return None
    # A resumed conversation is full of the paths of an earlier workspace, which may be another task's by now.
    if any(_within(target, folder) for folder in rules.foreign_folders):
        return target, "in another copy of the repository"
    return None


def _within(target: str, folder: str) -> str | None:
    start = _as_on_disk(os.path.realpath(folder)).rstrip("/") + "/"
    return target.removeprefix(start) if target.startswith(start) else None


def _as_on_disk(path: str) -> str:
    """The path as the disk spells it, since some disks take any case of a name."""
    folder, name = os.path.split(path)
    if not name:
        return path
    with contextlib.suppress(OSError):
        if name != name.swapcase() and os.path.lexists(os.path.join(folder, name.swapcase())):
            names = [other for other in os.listdir(folder) if other.casefold() == name.casefold()]
            name = names[0] if len(names) == 1 else name
    return os.path.join(_as_on_disk(folder), name)


def _is_harmless(rules: Rules, path: str) -> bool:
    """Whether the verdict never sees this path, or it has strayed already, so that an edit may undo that."""
    # Slow to import, and most edits are within the scope.
    from pathlib import Path

    from supervisor.git.command import Git, GitError
    from supervisor.git.ignore_rules import check_ignore

    if ".git" in path.split("/"):
        return True
    git = Git(Path(rules.root)).using(GIT_CEILING_DIRECTORIES=os.path.dirname(rules.root))
    with contextlib.suppress(GitError):  # as for a path inside a submodule
        if check_ignore(git, [path]):
            return True
    if git.run("status", "--porcelain", "--untracked-files=all", "--", path):
        return True
    # The child may have committed it.
    return bool(rules.base and git.run("diff-tree", "-r", "--name-only", rules.base, "HEAD", "--", path))
