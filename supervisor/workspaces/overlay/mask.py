"""The layer that lends the user's ignored files and hides the rest of their checkout.

Small ignored entries are copied into it, so that their directories need show nothing of the checkout.
A large one shows through, which leaves the directories above it open: there each other name needs a
whiteout, also those that the user creates later.
"""

import contextlib
import os
import stat
import tempfile
import threading
import time
from collections.abc import Iterable, KeysView, Sequence
from pathlib import Path

from supervisor.git.tracked import join, parents
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.overlay.layers import copy_entry, make_opaque, walk, white_out
from supervisor.workspaces.overlay.probe import is_unmapped

ENTRY_FILES, TOTAL_FILES, TOTAL_BYTES = 100, 1000, 16 << 20
_WATCH_EVERY = 0.02

Listing = list[tuple[str, os.stat_result]]


class Mask:
    def __init__(self, checkout: Path, directory: Path, ignored: Sequence[str]) -> None:
        self._checkout, self.directory = checkout, directory
        #: The contents of each ignored entry that was copied.
        self.copied: dict[str, Listing] = {}
        #: The ignored entries that show through.
        self.shown: list[str] = []
        #: Some of their files that an ordinary user's workspace cannot change.
        self.unwritable: list[str] = []
        self._known: dict[str, set[str]] = {}  # by open directory, the names that need no new whiteout
        self._settled: dict[str, int] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="mask", daemon=True)
        self._veils: dict[tuple[str, ...], Path] = {}
        self._veils_folder = directory.with_name("veils")
        for folder in (directory, self._veils_folder):
            remove_tree(folder)
            folder.mkdir()
        self._sort_out(ignored)
        self._build()
        if self.shown:
            self._watcher.start()

    def layers(self, withheld: tuple[str, ...] = ()) -> list[Path]:
        """The layers, topmost first, that lend every ignored entry but those that are `withheld`."""
        veil = [self._veil(withheld)] if withheld else []
        return [*veil, self.directory, *([self._checkout] if self.shown else [])]

    def _veil(self, paths: tuple[str, ...]) -> Path:
        with self._lock:
            if paths not in self._veils:
                veil = Path(tempfile.mkdtemp(dir=self._veils_folder))
                for path in paths:
                    (veil / path).parent.mkdir(parents=True, exist_ok=True)
                    white_out(veil / path)
                self._veils[paths] = veil
            return self._veils[paths]

    @property
    def open_folders(self) -> KeysView[str]:
        return self._known.keys()

    def refresh(self) -> None:
        """Hides what has appeared in the open directories."""
        with self._lock:
            for folder, known in self._known.items():
                try:
                    changed = os.lstat(f"{self._checkout}/{folder}").st_ctime_ns
                    if changed == self._settled.get(folder):
                        continue
                    # Within one tick of the disk's clock, a directory can change and keep its time.
                    is_settled = time.time_ns() - changed > 2e9
                    names = os.listdir(f"{self._checkout}/{folder}")
                except (FileNotFoundError, NotADirectoryError):
                    continue
                for name in set(names) - known:
                    white_out(f"{self.directory}/{join(folder, name)}")
                    known.add(name)
                if is_settled:
                    self._settled[folder] = changed

    def hide(self, paths: Iterable[str]) -> None:
        """Hides these before they appear, which leaves no moment in which they show."""
        with self._lock:
            for way in {inner for path in paths for inner in (path, *parents(path))}:
                folder, _, name = way.rpartition("/")
                if name and name not in (known := self._known.get(folder, {name})):
                    white_out(f"{self.directory}/{way}")
                    known.add(name)

    def close(self) -> None:
        self._closing.set()
        if self._watcher.is_alive():
            self._watcher.join()

    def _sort_out(self, ignored: Sequence[str]) -> None:
        files, size = TOTAL_FILES, TOTAL_BYTES
        # Plain files first: the likes of .env are the cheapest to copy, and the most often edited.
        for path in sorted(ignored, key=lambda path: os.path.isdir(f"{self._checkout}/{path}")):
            listing: Listing = []
            weight, fits = 0, True
            try:
                for item in walk(self._checkout, path):
                    listing.append(item)
                    weight += 0 if stat.S_ISDIR(item[1].st_mode) else item[1].st_size
                    if len(listing) > min(ENTRY_FILES, files) or weight > size:
                        fits = False
                        break
            except OSError:
                fits = False  # unreadable or changing, which the child may as well see for itself
            if fits:
                self.copied[path] = listing
                files, size = files - len(listing), size - weight
            else:
                self.shown.append(path)
                self.unwritable += [name for name, status in listing if is_unmapped(status)][:1]

    def _build(self) -> None:
        for path, listing in list(self.copied.items()):
            (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
            try:
                for name, status in listing:
                    copy_entry(f"{self._checkout}/{name}", f"{self.directory}/{name}", status)
            except (PermissionError, FileNotFoundError):
                remove_tree(self.directory / path)
                del self.copied[path]
                self.shown.append(path)
        if not self.shown:
            return
        for path in self.shown:
            (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
            for inner in (path, *parents(path)):
                folder, _, name = inner.rpartition("/")
                self._known.setdefault(folder, set()).add(name)
        for folder, known in self._known.items():
            for entry in list(os.scandir(self.directory / folder)):
                if entry.name not in known and entry.is_dir(follow_symlinks=False):
                    make_opaque(Path(entry.path))
                known.add(entry.name)
        self.refresh()

    def _watch(self) -> None:
        pause = _WATCH_EVERY
        while not self._closing.wait(pause):
            started = time.thread_time()
            with contextlib.suppress(OSError):  # the next command's start meets it again, and says so
                self.refresh()
            pause = max(_WATCH_EVERY, 50 * (time.thread_time() - started))
