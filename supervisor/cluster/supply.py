"""Sending one worker what it lacks."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from supervisor.cluster.freight import Freight
from supervisor.cluster.member import Member
from supervisor.cluster.messages import FileStamp, Preparation, Prepared, WorkerFault
from supervisor.git.packs import pack, present

_GLANCE = 0.1  # seconds
#: git reads all the trees of each commit that it is told the worker holds.
_MOST_NAMED = 32


class Supply:
    """Hold `lock` for each use. `check` raises if the run is stopping."""

    def __init__(self, member: Member, freight: Freight, check: Callable[[], None]) -> None:
        self._member, self._freight, self._check = member, freight, check
        self.lock = threading.Lock()
        self.prepared: Prepared | None = None
        #: What the worker holds, the latest last; what it had for the base; and where its history ends.
        self._held: dict[str, None] = {}
        self._first: list[str] = []
        self._roots: list[str] = []

    def prepare(self, asked: Preparation) -> Prepared:
        try:
            self._fill_store()
        except WorkerFault:
            self._fill_store()  # from nothing, as a purge of old files may have damaged it
        prepared: Prepared = self._call("prepare", asked)
        self.prepared = prepared
        return prepared

    def _fill_store(self) -> None:
        freight, checkout = self._freight, self._freight.checkout
        held, roots = self._call("open_store", freight.name, freight.repo.object_format, freight.roots)
        self._held, self._roots = dict.fromkeys(present(freight.git, held)), present(freight.git, roots)
        self._first = list(self._held)
        tags = [name for ref, name in checkout.refs.items() if ref.startswith("refs/tags/")]
        self._first = self._send([freight.base], self._call("lacking", tags) if tags else [])
        if paths := self._call("check_out", checkout):
            stamps: dict[str, FileStamp] = {}
            self._upload(freight.contents(paths, stamps), "add_files", stamps)

    def send(self, ids: Iterable[str | None]) -> None:
        """Commits or trees, with all that they need."""
        if lacking := [name for name in dict.fromkeys(ids) if name and name not in self._held]:
            self._send(lacking, [])

    def _send(self, ids: list[str], tags: list[str]) -> list[str]:
        """Returns all that now stands for `ids` there."""
        freight = self._freight
        submodules = {tree: text for name in ids for tree, text in freight.submodules(name).items()}
        wanted, held = [*ids, *submodules], {*self._first, *list(self._held)[-_MOST_NAMED:]}
        with contextlib.closing(pack(freight.git, [*wanted, *tags], held, self._roots)) as chunks:
            self._upload(chunks, "add_objects", wanted, list(submodules.values()))
        self._held |= dict.fromkeys(wanted)
        return wanted

    def _upload(self, chunks: Iterator[bytes], method: str, *args: object) -> None:
        """The last chunk goes with the call that uses them all."""
        chunk, is_first = next(chunks), True
        for following in chunks:
            self._call("receive", chunk, is_first)
            chunk, is_first = following, False
        self._call(method, chunk, is_first, *args)

    def _call(self, method: str, *args: object) -> Any:
        self._check()
        call = self._member.begin(method, *args)
        while not self._member.is_answered(call, _GLANCE):
            self._check()
        return self._member.answer(call)
