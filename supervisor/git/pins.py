"""Refs that keep a run's commits from `git gc` while nothing else reaches them."""

import threading

from supervisor.git.command import Git
from supervisor.git.refs import ROOT, delete_refs, set_ref


class Pins:
    """The refs that pin one run's commits. If the run is killed, they go with its other refs."""

    def __init__(self, git: Git, run: str) -> None:
        self._git, self._prefix = git, f"{ROOT}/{run}/pins"
        self._refs: set[str] = set()
        self._lock = threading.Lock()

    def add(self, commit: str) -> None:
        with self._lock:
            if (ref := f"{self._prefix}/{commit}") not in self._refs:
                self._refs.add(ref)
                set_ref(self._git, ref, commit)

    def drop(self) -> None:
        delete_refs(self._git, self._refs)
        self._refs.clear()
