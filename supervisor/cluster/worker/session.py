"""All that a worker does for one supervisor. The public methods are the calls that it answers."""

import contextlib
import itertools
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from supervisor.cluster.messages import (
    LONGEST_POLL,
    Checkout,
    FileStamp,
    Holdings,
    Lease,
    Leasing,
    News,
    Order,
    Preparation,
    Prepared,
    SessionOver,
    as_answer,
)
from supervisor.cluster.worker.command import Running
from supervisor.cluster.worker.slots import Slots
from supervisor.cluster.worker.store import Store
from supervisor.errors import SuperviseError
from supervisor.git.commits import make_commit
from supervisor.git.objects import Objects
from supervisor.git.packs import pack, present
from supervisor.git.trees import apply
from supervisor.processes.dead_man import DeadMan
from supervisor.processes.output import HEAD_BYTES
from supervisor.processes.stop_switch import StopSwitch
from supervisor.workspaces.choose import leftovers, open_workspaces
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.places import scratch_dir
from supervisor.workspaces.protocol import Changes, Leftover, Request, Workspace, Workspaces

#: Before each label, or a supervisor on the same machine would take the workspace for one of its own.
_SENT = "sent:"


@dataclass(eq=False)
class _Place:
    """A workspace, from when it is asked for; or one that an earlier session left."""

    commit: str
    log: Path
    switch: StopSwitch = field(default_factory=StopSwitch)
    ready: Future[Workspace] = field(default_factory=Future)
    leasing: threading.Thread | None = None
    leftover: Leftover | None = None
    running: Running | None = None
    download: Generator[bytes, None, None] | None = None

    @property
    def files(self) -> Workspace | Leftover:
        return self.leftover or self.ready.result()

    def end_command(self) -> None:
        running, self.running = self.running, None
        if running:
            running.process.stop()
            with contextlib.suppress(SuperviseError):  # whoever waited for it has been told
                running.process.wait()
            running.close()


class Session:
    """Safe from any thread, if one at a time works on the store, and one on each workspace."""

    _store: Store
    _objects: Objects
    _workspaces: Workspaces

    def __init__(self, slots: Slots, patience: float) -> None:
        self._slots, self._patience, self._is_prepared = slots, patience, False
        self._expires, self._is_ended = time.monotonic() + patience, False
        self._dead_man: DeadMan | None = None
        self._changed, self._ending, self._calls = threading.Condition(), threading.Lock(), 0
        self._places: dict[str, _Place] = {}
        self._serial = itertools.count()
        #: What ends its processes, and what is left to do once no call is under way.
        self._killing, self._closing = contextlib.ExitStack(), contextlib.ExitStack()
        self._warnings: list[str] = []

    @property
    def is_over(self) -> bool:
        return self._is_ended or time.monotonic() > self._expires

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        with self._changed:
            if self.is_over:
                raise SessionOver
            self._calls += 1
        try:
            yield
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()
            if self.is_over:  # or a command that `end` has killed would seem to have failed
                raise SessionOver

    def end(self) -> list[str]:
        """Returns warnings. Work that was never released stays, for the next session."""
        with self._ending:
            with self._changed:
                self._is_ended = True
            self._killing.close()
            with self._changed:
                self._changed.wait_for(lambda: not self._calls)
            with self._closing:
                self._killing.close()  # for what was being prepared meanwhile
                for name in list(self._places):
                    self.vacate(name)
        return self._warnings

    def renew(self) -> None:
        self._expires = time.monotonic() + self._patience
        self._postpone_the_kill()

    def open_store(self, name: str, object_format: str, roots: list[str]) -> Holdings:
        """A second call starts from nothing, for when what was kept has proved damaged."""
        if hasattr(self, "_store"):
            self._store.wipe()
        else:
            self._store = Store(name, object_format)
            self._closing.callback(self._store.close)
        return self._store.open(roots)

    def lacking(self, ids: list[str]) -> list[str]:
        return sorted(set(ids).difference(present(self._store.git, ids)))

    def receive(self, chunk: bytes, is_first: bool) -> None:
        self._store.receive(chunk, is_first)

    def add_objects(self, chunk: bytes, is_first: bool, held: list[str], commits: list[bytes]) -> None:
        self._store.receive(chunk, is_first)
        self._store.add_objects(held, commits)

    def check_out(self, checkout: Checkout) -> list[str]:
        self._checkout = checkout
        return self._store.check_out(checkout)

    def add_files(self, chunk: bytes, is_first: bool, files: Mapping[str, FileStamp]) -> None:
        self._store.receive(chunk, is_first)
        self._store.add_files(files)

    def prepare(self, asked: Preparation) -> Prepared:
        repo, labels = self._store.repository(self._checkout.files), {}
        self._objects, self._variables = Objects(repo.git), asked.variables
        self._closing.callback(self._objects.close)
        for leftover in leftovers(repo):
            name = self._add(leftover.commit)
            labels[name] = leftover.label.removeprefix(_SENT), leftover.commit
            self._places[name].leftover = leftover
        self._dead_man = DeadMan(repo.marker)
        self._closing.callback(self._dead_man.close)
        self._postpone_the_kill()
        remove_tree(scratch_dir(repo))
        self._scratch = scratch_dir(repo)
        self._closing.callback(remove_tree, self._scratch)
        self._workspaces, _ = open_workspaces(repo, asked.isolation, asked.setup, asked.timeout)
        self._killing.callback(lambda: self._warnings.extend(self._workspaces.close()))
        self._is_prepared = True
        return Prepared(self._workspaces.name, self._workspaces.prepare(self._checkout.commit), labels)

    def lease(self, lease: Lease) -> str:
        """Takes a slot, and returns the id of the workspace. Nothing runs before `await_lease`."""
        place = self._places[name := self._add(lease.commit)]
        try:
            self._slots.take(place)
        except Exception:
            del self._places[name]
            raise
        # A task's `setup` may serve others too, so only a check's can be stopped.
        given = lease._replace(label=lease.label and _SENT + lease.label)._asdict()
        request = Request(
            **given, log=place.log, switch=place.switch if lease.fresh else None, variables=self._variables
        )
        place.leasing = threading.Thread(target=self._lease, args=[place, request], daemon=True)
        return name

    def await_lease(self, name: str, seen: int, stop: bool) -> Leasing:
        """`seen` is how many bytes of the output of `setup` have come."""
        place, outcome = self._places[name], None
        if place.leasing and not place.leasing.ident:
            place.leasing.start()
        if stop:
            place.switch.stop()
        if wait([place.ready], LONGEST_POLL / 2).done:
            error = place.ready.exception()
            outcome = as_answer(error) if isinstance(error, Exception) else str(place.ready.result().root)
        with place.log.open("rb") as log:
            log.seek(seen)
            output = log.read(None if outcome else max(0, HEAD_BYTES - seen))  # the rest may be rewritten
        if isinstance(outcome, Exception):
            self.vacate(name)
        return Leasing(output, outcome)

    def start(self, name: str, order: Order) -> None:
        (place := self._places[name]).end_command()
        place.running = Running(
            place.ready.result(), order, self._variables, self._slots.ports, self._scratch
        )

    def news(self, name: str) -> News:
        running = self._places[name].running
        assert running
        return running.news()

    def stop(self, name: str) -> None:
        if (place := self._places.get(name)) and (running := place.running):
            running.process.stop()

    def interrupt(self) -> None:
        if self._is_prepared:
            self._workspaces.interrupt()

    def collect(self, name: str) -> tuple[str, Changes, bytes]:
        """A commit of its files, its other changes, and the first chunk of their objects."""
        place, objects = self._places[name], self._objects
        commit, changes = place.commit, place.files.collect()
        if changes.entries:
            tree = apply(objects, objects.tree_of(commit), changes.entries)
            commit = make_commit(objects.git, tree, commit, "Work from a worker\n")
        if commits := list({commit, *changes.apart.values()} - {place.commit}):
            place.download = pack(objects.git, commits, [place.commit])
        return commit, replace(changes, entries=[]), self.download(name)

    def download(self, name: str) -> bytes:
        """The next chunk. One that is not full is the last."""
        return next(chunks, b"") if (chunks := self._places[name].download) else b""

    def release(self, name: str) -> None:
        (place := self._places[name]).end_command()
        try:
            place.files.release()
        finally:
            self.vacate(name)

    def vacate(self, name: str) -> None:
        """Frees the slot, and leaves the files to a later session."""
        place = self._places.pop(name)
        self._slots.give_back(place)
        place.end_command()
        place.log.unlink(missing_ok=True)
        if place.download:
            place.download.close()

    def _postpone_the_kill(self) -> None:
        """It comes just after the session's end, so that a killed command is never taken to have failed."""
        if self._dead_man:
            self._dead_man.postpone(self._expires - time.monotonic() + 0.1)

    def _add(self, commit: str) -> str:
        name = str(next(self._serial))
        self._places[name] = place = _Place(commit, self._store.temporary / f"setup-{name}.log")
        place.log.touch()
        return name

    def _lease(self, place: _Place, request: Request) -> None:
        try:
            with self.in_use():
                workspace = self._workspaces.lease(request)
        except Exception as error:
            place.ready.set_exception(error)
        else:
            place.ready.set_result(workspace)
