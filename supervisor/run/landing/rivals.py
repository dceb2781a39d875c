"""Which conflicted results would conflict with each other too, were their tasks to run again at once."""

from collections.abc import Sequence
from functools import cache

from boundary.patterns import PatternSet
from boundary.weave import Weave
from supervisor.git.entries import Blob, Entry
from supervisor.git.merging import REGULAR, merge_text, text_of
from supervisor.git.objects import Objects
from supervisor.git.trees import file_at
from supervisor.run.machine.events import Key, Result

#: Of those that share a file with one result, so many are compared with it. The rest count as its rivals.
_MOST_COMPARED = 16


class Rivals:
    """A guess, which takes each change to be redone on the tip: merged, or with its own lines winning."""

    def __init__(self, objects: Objects, merge_paths: PatternSet, tip: str) -> None:
        self._objects, self._merge_paths, self._tree = objects, merge_paths, objects.tree_of(tip)
        self._redone = cache(self._redo)

    def among(self, earlier: Sequence[Result], result: Result) -> tuple[Key, ...]:
        own, found, compared = {entry.path: entry for entry in result.entries}, [], 0
        for other in reversed(earlier):
            pairs = [(own[entry.path], entry) for entry in other.entries if entry.path in own]
            if pairs and other.key != result.key:
                compared += 1
                if compared > _MOST_COMPARED or any(self._conflict(*pair) for pair in pairs):
                    found.append(other.key)
        return tuple(found)

    def _conflict(self, one: Entry, other: Entry) -> bool:
        if one.new == other.new:
            return False
        there = file_at(self._objects, self._tree, one.path)
        if not there and one.path not in self._merge_paths:
            return True
        first, second = self._redone(one, there), self._redone(other, there)
        if first is None or second is None:
            return True
        return Weave().merge(text_of(self._objects, there), first, second, rank=0) is None

    def _redo(self, entry: Entry, there: Blob | None) -> bytes | None:
        """None for a change that cannot be merged line by line."""
        if not entry.new or entry.new.mode not in REGULAR:
            return None
        base, ours, theirs = (text_of(self._objects, blob) for blob in (entry.old, there, entry.new))
        if base == ours:
            return theirs
        if (woven := Weave().merge(base, ours, theirs, rank=0)) is not None:
            return woven
        merged = merge_text(self._objects.git, base, ours, theirs, "--theirs")
        return merged.data if merged else None
