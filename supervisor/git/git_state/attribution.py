"""Which changes to `.git` are a wave's doing.

This checkout's HEAD, branch and index are. The rest is shared with the user, who may be at work in another
worktree, so a change there counts only if this HEAD's log or the trace of the wave's git commands shows it.
What an agent does there with a git library or an editor leaves no trace, and is only named in a note.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import TypeVar

from supervisor.git.git_state.snapshot import GitState, LogEntry
from supervisor.git.trace import GitCommand

_Key = TypeVar("_Key", str, Path)

_OWN_REFS = ("refs/bisect/", "refs/worktree/", "refs/rewritten/")
_SWITCH = re.compile(r"checkout: moving from ([^ ]+) to ([^ ]+)")
_STASHED_ON = re.compile(r"(?:WIP on|On) ([^:]+): ")
_LISTS = re.compile(r"-l|--(list|(no-)?contains|(no-)?merged|points-at|verify)(=.*)?")
_TAKES_MANY_BRANCHES = re.compile(r"-[a-z]*[dDmMcC][a-z]*|--(delete|move|copy)")
_MAKES_A_BRANCH = re.compile(r"-[a-z]*[bBcC]|--(orphan|create|force-create)")


@dataclass(frozen=True)
class Attribution:
    """The changes to `.git`, sorted into the wave's and the others."""

    refs: list[str]
    stashes_added: list[LogEntry]
    stashes_removed: list[LogEntry]
    settings: list[str]
    files: list[Path]
    #: Whether HEAD was reset or switched, perhaps to where it was.
    head_moved: bool
    #: What changed, and may be the user's doing: a few words for each thing.
    unexplained: list[str]


def attribute(before: GitState, after: GitState, commands: list[GitCommand]) -> Attribution:
    evidence = _Evidence(before, after, commands)
    moved = _differing(before.refs, after.refs)
    refs = [ref for ref in moved if evidence.shows_ref(ref)]
    keys = _differing(before.settings, after.settings)
    settings = [key for key in keys if evidence.shows_setting(key, refs)]
    added = [entry for entry in after.stash if entry not in before.stash]
    removed = [entry for entry in before.stash if entry not in after.stash]
    stashes_added = [entry for entry in added if evidence.shows_stashing(entry)]
    stashes_removed = removed if evidence.shows_unstashing() else []
    # No trace tells who wrote a file. With no other worktree these are as any file in this checkout.
    files, unexplained_files = _differing(before.files, after.files), []
    if before.other_worktrees or after.other_worktrees:
        files = _differing(before.own_files, after.own_files)
        unexplained_files = _differing(before.shared_files, after.shared_files)
    unexplained = [
        *(ref.split("/", 2)[-1] for ref in moved if ref not in refs),
        *(["the stash"] if (added, removed) != (stashes_added, stashes_removed) else []),
        *(f"the setting {key}" for key in keys if key not in settings),
        *(f"git's {file.parent.name}/{file.name}" for file in unexplained_files),
    ]
    head_moved = bool(evidence.log) or before.original_head != after.original_head
    return Attribution(refs, stashes_added, stashes_removed, settings, files, head_moved, unexplained)


class _Evidence:
    def __init__(self, before: GitState, after: GitState, commands: list[GitCommand]) -> None:
        self._before, self._after, self._commands = before, after, commands
        #: What this HEAD did meanwhile.
        self.log = _added_to(before.head_log, after.head_log)
        switches = [found for entry in self.log if (found := _SWITCH.fullmatch(entry.message))]
        #: The branches that this HEAD was on.
        self._visited = {before.branch, after.branch, *(name for each in switches for name in each.groups())}
        self._elsewhere = {each.branch for each in (*before.other_worktrees, *after.other_worktrees)}

    def shows_ref(self, ref: str) -> bool:
        if ref.startswith(_OWN_REFS):
            return True
        if ref.startswith("refs/heads/"):
            branch = ref.removeprefix("refs/heads/")
            made_here = {entry.commit for entry in self.log if not _SWITCH.fullmatch(entry.message)}
            was_written_here = self._after.refs.get(ref) in made_here
            if branch in self._elsewhere:  # by force, two worktrees can be on one branch
                return branch == self._before.branch == self._after.branch and was_written_here
            if branch == self._before.branch:
                return True
            if branch in self._visited and (was_written_here or ref not in self._before.refs):
                return True
        is_gone = ref not in self._after.refs  # `git branch -D a b` fails for one, and deletes the other
        return any(_writes_ref(command, ref) for command in self._commands if command.succeeded or is_gone)

    def shows_stashing(self, entry: LogEntry) -> bool:
        stashing = self._operands_of("stash")
        if any(operands[:1] == ["store"] and entry.commit in operands for operands in stashing):
            return True
        if not (found := _STASHED_ON.match(entry.message)):
            return False
        if found[1] == "(no branch)":
            return bool(stashing) and None in self._visited - self._elsewhere
        return found[1] in self._visited - self._elsewhere

    def shows_unstashing(self) -> bool:
        actions = {operands[0] for operands in self._operands_of("stash") if operands}
        return bool(actions & {"pop", "drop", "clear", "branch"})

    def shows_setting(self, key: str, refs: list[str]) -> bool:
        section = key.rpartition(".")[0]
        if section.startswith("branch.") and f"refs/heads/{section.removeprefix('branch.')}" in refs:
            return True
        for action, *names in filter(None, self._operands_of("remote")):
            is_writing = action not in ("show", "get-url", "update", "prune")
            if is_writing and section in (f"remote.{name}" for name in names):
                return True
        writing = (each for each in self._commands if each.name == "config" and each.succeeded)
        return any(_writes_setting(each, key, self._after.settings.get(key, [])) for each in writing)

    def _operands_of(self, name: str) -> list[list[str]]:
        return [command.operands for command in self._commands if command.name == name and command.succeeded]


def _writes_ref(command: GitCommand, ref: str) -> bool:
    arguments, operands = command.arguments, command.operands
    match command.name:
        case "branch" | "tag" if any(map(_LISTS.fullmatch, arguments)):
            return False
        case "branch":
            names = operands if any(map(_TAKES_MANY_BRANCHES.fullmatch, arguments)) else operands[:1]
            return ref in (f"refs/heads/{name}" for name in names)
        case "tag":
            return ref in (f"refs/tags/{name}" for name in operands)
        case "checkout" | "switch":
            names = [name for option, name in pairwise(arguments) if _MAKES_A_BRANCH.fullmatch(option)]
            return ref in (f"refs/heads/{name}" for name in names)
        case "fetch" | "push":
            targets = [word.partition(":")[2] for word in operands]
            is_local = command.name == "fetch" or "." in operands
            return is_local and (ref in targets or ref.removeprefix("refs/heads/") in targets)
        case "update-ref" | "symbolic-ref":
            return ref in operands
        case "notes" | "replace":
            return ref.startswith(f"refs/{command.name}/") and operands[:1] not in ([], ["list"], ["show"])
    return False


def _writes_setting(command: GitCommand, key: str, values: list[str]) -> bool:
    words = {word.lower().removeprefix("--") for word in command.arguments}
    if words & {"remove-section", "rename-section"}:
        return key.rpartition(".")[0].lower() in words
    is_writing = words & {"unset", "unset-all"} or set(values) & set(command.arguments)
    return key.lower() in words and bool(is_writing)


def _differing(before: Mapping[_Key, object], after: Mapping[_Key, object]) -> list[_Key]:
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def _added_to(before: list[LogEntry], after: list[LogEntry]) -> list[LogEntry]:
    """The new entries of a log, from which `git gc` may have dropped old ones meanwhile."""
    known = reversed(before)
    return list(dropwhile(lambda entry: entry in known, reversed(after)))
