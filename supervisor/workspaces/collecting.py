"""Reading a child's work out of a workspace's files, with every object put in the real repository."""

import os
from collections.abc import Collection, Container
from pathlib import Path

import msgspec

from boundary.verdict import Change
from boundary.words import abridged, count
from supervisor.git.aside import force_added, last_message, rescue_aside
from supervisor.git.entries import GITLINK
from supervisor.git.salvage import salvage
from supervisor.git.status import Status, StatusReader
from supervisor.git.tracked import parents, within
from supervisor.workspaces import ignored_source
from supervisor.workspaces.private_files import PrivateFiles
from supervisor.workspaces.protocol import Changes
from supervisor.workspaces.touched import look_through


class ChangeCollector(msgspec.Struct, frozen=True):
    """Turns what was touched in one workspace into `Changes`."""

    reader: StatusReader
    #: None where no child was at work: what `regenerate` writes may equal any file.
    private: PrivateFiles | None
    touched: frozenset[str]
    #: What the workspace was given besides its commit. It lands only if the commit tracks it.
    foreign: Container[str]
    #: The child's repository.
    git_dir: Path | None

    def collect(self, leased_ns: int | None) -> Changes:
        """The workspace's changes, with all their content stored.

        Ignored source is looked for only with `leased_ns`, the time at which a child got the workspace.
        """
        reader = self.reader
        if self.git_dir and not os.access(self.git_dir / "HEAD", os.R_OK):
            look_through(reader.files, [".git"])  # which gives us back the right to read it
        found = look_through(reader.files, self.touched)
        status = reader.status(self.touched, self.foreign, found.unreadable, self._private)
        changes = self._sort_out(status)
        if leased_ns is not None:
            self._save_ignored_source(changes, status, found.files, leased_ns)
        if self.git_dir:
            self._rescue_aside(changes, self.git_dir)
            changes.message = last_message(reader.repo, self.git_dir, reader.commit)
        if any(name.startswith("stash") for name in changes.aside):
            changes.notes.append("It left work in a stash, which does not land.")
        if branches := [name.removeprefix("branch-") for name in changes.aside if name.startswith("branch-")]:
            changes.notes.append(f"It left commits that do not land on a branch: {', '.join(branches)}.")
        return changes

    def _private(self, paths: Collection[str], deleted: Collection[str]) -> dict[str, str]:
        commit, files = self.reader.commit, self.reader.files
        return self.private.among(paths, deleted, commit, files, self.touched) if self.private else {}

    def _deliberate_copies(self, status: Status) -> dict[str, str]:
        """The private files that were not merely carried along. The work is not whole without them."""
        private, commit, files = self.private, self.reader.commit, self.reader.files
        added = {entry.path for entry in status.entries if not entry.old}
        return {
            path: f"it has the bytes of your ignored {original}, which is never committed"
            for path, original in status.private.items()
            if private
            and not private.is_gone(files, self.touched, original)
            and not private.went_along(path, original, commit, added)
        }

    def _rescue_aside(self, changes: Changes, git_dir: Path) -> None:
        """Saves the child's stashes and side branches. A broken repository costs only a note."""
        changes.aside, lost = rescue_aside(self.reader.repo, git_dir, self.reader.commit)
        changes.notes += (f"Its {name} could not be saved: {why}" for name, why in lost.items())

    def _sort_out(self, status: Status) -> Changes:
        repo, tracked, commit = self.reader.repo, self.reader.tracked, self.reader.commit
        changes, in_submodules = Changes(private=status.private), []
        removed = {entry.path for entry in status.entries if entry.old and entry.old.mode == GITLINK}
        for entry in status.entries:
            submodule = tracked.submodule_of(commit, entry.path)
            if submodule is None:
                changes.entries.append(entry)
            elif submodule not in removed:
                in_submodules.append(entry)
                changes.unlandable.append((entry.change, f"it lies inside the submodule {submodule}"))
        if in_submodules or status.refused:
            olds = {
                path: tracked.get(commit, path) if tracked.is_file(commit, path) else None
                for path in status.refused
            }
            changes.salvage = salvage(repo, tracked, self.reader.files, in_submodules, olds)
        copies = self._deliberate_copies(status)
        unsaved = {path: f"{why}, so it is not saved" for path, why in status.unreadable.items()}
        changes.unlandable += [
            (Change(path, "modified" if tracked.get(commit, path) else "added"), why)
            for path, why in sorted((status.refused | unsaved | copies).items())
        ]
        changes.notes += [
            f"It made a repository in {path}: the files there count, and its history does not."
            for path in status.nested
        ]
        if carried := sorted(status.private.keys() - copies.keys()):
            pairs = (f"{path} (your {status.private[path]})" for path in carried)
            changes.notes.append(f"Your ignored files are never committed, so it lacks {abridged(pairs, 3)}.")
        return changes

    def _save_ignored_source(
        self, changes: Changes, status: Status, files: list[str], leased_ns: int
    ) -> None:
        reader, tracked, commit = self.reader, self.reader.tracked, self.reader.commit
        added = [entry.path for entry in status.entries if entry.new]
        seen = {*added, *status.refused, *status.private}

        def is_new(path: str) -> bool:
            if path in seen or path in self.foreign or tracked.get(commit, path):
                return False
            return not within(path, self.foreign) or (
                not os.path.lexists(reader.repo.root / path)
                and os.lstat(reader.files / path).st_mtime_ns >= leased_ns
            )

        if not (ignored := set(filter(is_new, files))):
            return
        deleted = [entry.path for entry in status.entries if not entry.new]
        ignored -= self._private([*ignored, *added], deleted).keys()
        forced = force_added(reader.repo, self.git_dir, commit) if self.git_dir else set()
        folders = {above for path in added for above in parents(path)}
        places, chosen, left_out = ignored_source.select(
            reader.files, ignored, forced, lambda path: path in folders or bool(tracked.get(commit, path))
        )
        if places:
            bound = f"{ignored_source.MOST_FILES} files and {ignored_source.MOST_BYTES >> 20} MB"
            more = f" Only {bound} are saved, which leaves out {count(left_out, 'file')}." if left_out else ""
            changes.notes.append(
                f"git ignores what it added as {abridged(places, 3)}, so that does not land.{more}"
            )
        if chosen:
            changes.ignored = salvage(reader.repo, tracked, reader.files, [], dict.fromkeys(chosen))
