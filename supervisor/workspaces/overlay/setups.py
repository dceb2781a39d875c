"""The layers that hold what `setup` made, kept from run to run."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from supervisor.git.tracked import Tracked, join, parents
from supervisor.workspaces.files import load_json, remove_tree, save_json
from supervisor.workspaces.overlay.layers import make_transparent
from supervisor.workspaces.survey import Survey

KEPT = 3


@dataclass(frozen=True)
class SetupLayer:
    folder: Path
    #: What it was made from, and when, in nanoseconds.
    commit: str
    time: int
    #: Its topmost paths that the commit does not track.
    made: frozenset[str]

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def survey(self) -> Survey:
        return Survey(self.files, self.folder / "files.survey")

    @cached_property
    def holders(self) -> set[str]:
        return {parent for path in self.made for parent in parents(path)}

    @classmethod
    def load(cls, folder: Path) -> "SetupLayer | None":
        facts = load_json(folder / "facts.json")
        return cls(folder, facts["commit"], facts["time"], frozenset(facts["made"])) if facts else None


class SetupLayers:
    """The store of what `setup` made, by key. Safe from any thread."""

    def __init__(self, folder: Path, tracked: Tracked) -> None:
        self._folder, self._tracked = folder, tracked
        self._locks: dict[Hashable, threading.Lock] = {}
        self._layers: dict[str, SetupLayer] = {}
        #: The layers of fresh workspaces, by purpose; and how many workspaces lie on each.
        self._lent: dict[Hashable, SetupLayer] = {}
        self._users = Counter[SetupLayer]()
        self._lending = threading.Lock()

    def get(self, key: str, commit: str, run: Callable[[Path], None]) -> SetupLayer:
        """The layer with this key, made if need be.

        If there is none yet, `run` must run `setup` and move its upper layer to the path it is given.
        """
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._layers:
                layer = SetupLayer.load(self._folder / key)
                if not layer or not self._tracked.find(layer.commit) or layer.survey.damage() != []:
                    layer = self._make(key, commit, run)
                    layer.survey.record()
                os.utime(layer.folder)
                self._layers[key] = layer
            return self._layers[key]

    def lend(self, purpose: Hashable, key: str, commit: str, run: Callable[[Path], None]) -> SetupLayer:
        """A layer that no later run gets. It is new, unless one was just made for the same purpose."""
        with self._locks.setdefault(purpose, threading.Lock()):
            with self._lending:
                if layer := self._lent.get(purpose):
                    self._users[layer] += 1
                    return layer
            self._discard_idle()
            layer = self._make(key, commit, run)
            with self._lending:
                self._lent[purpose], self._users[layer] = layer, 1
            return layer

    def take_back(self, layer: SetupLayer) -> None:
        with self._lending:
            self._users[layer] -= 1

    def _discard_idle(self) -> None:
        with self._lending:
            unused = [purpose for purpose, layer in self._lent.items() if not self._users[layer]]
            idle = [self._lent.pop(purpose) for purpose in unused]
            self._users = +self._users
        for layer in idle:
            discard(layer.folder)

    def trim(self, needed: Container[str | None]) -> None:
        """Keeps the few that were last used, and those with the `needed` keys."""
        self._discard_idle()
        for folder in sorted(self._folder.glob("*"), key=os.path.getmtime, reverse=True)[KEPT:]:
            if folder.name not in needed:
                discard(folder)

    def _make(self, key: str, commit: str, run: Callable[[Path], None]) -> SetupLayer:
        """A new layer, which is not remembered."""
        discard(folder := self._folder / key)
        files = folder / "files"
        run(files)
        remove_tree(files / ".git")
        made, now = sorted(self._strip(files, commit, "")), time.time_ns()
        save_json(folder / "facts.json", {"commit": commit, "time": now, "made": made})
        return SetupLayer(folder, commit, now, frozenset(made))

    def _strip(self, files: Path, commit: str, folder: str) -> Iterator[str]:
        """Undoes every change to a tracked path, and yields what is left."""
        tracked = self._tracked.children(commit, folder)
        for entry in list(os.scandir(files / folder)):
            path = join(folder, entry.name)
            if entry.name not in tracked:
                yield path
            elif entry.is_dir(follow_symlinks=False) and not self._tracked.is_file(commit, path):
                make_transparent(entry.path)
                yield from self._strip(files, commit, path)
                if not os.listdir(entry.path):
                    os.rmdir(entry.path)
            else:
                remove_tree(entry.path)


def discard(folder: Path) -> None:
    remove_tree(folder / "facts.json")  # first, so that half a layer never passes for a whole one
    remove_tree(folder)
