"""Making one commit of each result, on top of the last, with edits to one file woven together."""

from collections.abc import Callable, Sequence
from functools import partial

import msgspec

from boundary.patterns import PatternSet
from boundary.weave import Weave
from boundary.words import abridged
from supervisor.git.commits import commits_between, make_commit
from supervisor.git.entries import Blob, Entry
from supervisor.git.letter_case import new_twins
from supervisor.git.merging import REGULAR, is_woven, merge_entry, merged_mode, text_of
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.git.trees import Conflict, apply, file_at
from supervisor.journal import causes
from supervisor.journal.causes import AnyCause
from supervisor.run.landing.rivals import Rivals
from supervisor.run.machine.events import Key, Result, Stacked


class Stacker(msgspec.Struct, frozen=True):
    repo: Repository
    objects: Objects
    merge_paths: PatternSet
    sign: bool
    #: The commit that the run began at; and a task's place in the run, which orders lines added at one spot.
    base: str
    rank: Callable[[Key], int]
    note: Callable[[str], None]
    weaves: dict[str, Weave] = {}

    def apart(self, sign: bool = True) -> "Stacker":
        """A stacker for another thread, or for work that may never land."""
        return msgspec.structs.replace(self, sign=self.sign and sign, weaves={}, note=lambda _: None)

    def commit(self, tree: str, parent: str, message: str) -> str:
        return make_commit(self.repo.git, tree, parent, message, self.sign)

    def stack_up(self, parent: str, results: Sequence[Result]) -> tuple[list[Stacked], dict[Key, AnyCause]]:
        """Also gives the results that do not apply or add nothing, each with why."""
        stack, left_out, under = [], {}, parent
        for result in results:
            tree = self._apply(parent, result, under)
            if isinstance(tree, str):
                stack.append(Stacked(result.key, parent := self.commit(tree, parent, result.message)))
            else:
                left_out[result.key] = tree
        return stack, left_out

    def rivals_on(self, tip: str) -> Rivals:
        return Rivals(self.objects, self.merge_paths, tip)

    def _apply(self, parent: str, result: Result, under: str) -> str | AnyCause:
        """The new tree. `under` is the commit under the whole stack."""
        tree = self.objects.tree_of(parent)
        if result.exact and not result.merges:  # a merge would land what the reviewer was not shown
            exact = (entry for entry in result.entries if entry.path not in self.merge_paths)
            if moved := [path for path, *ends in exact if file_at(self.objects, tree, path) not in ends]:
                return causes.Conflicted(abridged(moved))
        for path, old, new in result.entries:
            # Any other file gets its weave when two tasks first meet in it, which in most they never do.
            if path in self.merge_paths or path in self.weaves:
                weave = self._weave(path, under)
                if file_at(self.objects, tree, path) == old:
                    weave.record(self._read(old), self._read(new), self.rank(result.key))
        try:
            edited = apply(self.objects, tree, result.entries, partial(self._resolve, result, parent))
        except Conflict as conflict:
            is_expected = result.merges or any(path in self.merge_paths for path in conflict.paths)
            return (causes.MergeConflicted if is_expected else causes.Conflicted)(abridged(conflict.paths))
        if edited == tree:
            return causes.NothingToLand("its changes are already there")
        added = (entry.path for entry in result.entries if entry.new and not entry.old)
        if twins := new_twins(self.objects, tree, edited, added):
            clash = f"{abridged((' and '.join(pair) for pair in twins), 3)} differ only by case or accents"
            if self.repo.flag("core.ignoreCase"):
                return causes.AttemptFailed(f"{clash}, and your disk cannot hold both")
            self.note(f"with {result.key[1]}, {clash}; a checkout on macOS or Windows cannot hold both")
        return edited

    def _resolve(self, result: Result, parent: str, entry: Entry, ours: Blob) -> Blob | None:
        path, base, theirs = entry
        if not is_woven(entry, result.merges, self.merge_paths):
            return merge_entry(self.objects, entry, ours)
        if not theirs or not {blob.mode for blob in (base, ours, theirs) if blob} <= REGULAR:
            return None
        if not base and ours.mode != theirs.mode:
            return None
        texts = (self._read(base), self._read(ours), self._read(theirs))
        data = self._weave(path, parent).merge(*texts, self.rank(result.key))
        if data is None:
            # A binary file can still take a new mode from one side and new content from the other.
            same = base and len({base.id, ours.id, theirs.id}) < 3
            return merge_entry(self.objects, entry, ours) if same else None
        return Blob(merged_mode(base, ours, theirs), self.objects.write_blob(data))

    def _weave(self, path: str, tip: str) -> Weave:
        """It learns which task wrote what from the run's commits up to `tip`."""
        if path not in self.weaves:
            weave = self.weaves[path] = Weave()
            for commit, parent, (run, task, _) in commits_between(self.repo.git, tip, self.base):
                if run and task:
                    old, new = (
                        file_at(self.objects, self.objects.tree_of(it), path) for it in (parent, commit)
                    )
                    if old != new:
                        weave.record(self._read(old), self._read(new), self.rank((run, task)))
        return self.weaves[path]

    def _read(self, blob: Blob | None) -> bytes:
        return text_of(self.objects, blob)
