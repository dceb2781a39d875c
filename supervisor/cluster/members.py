"""The workers of a cluster as they come and go, and which of them has a slot free."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import wait
from dataclasses import dataclass

from supervisor.cluster.link import Link
from supervisor.cluster.member import Member
from supervisor.config.addresses import is_private
from supervisor.config.units import format_duration
from supervisor.errors import SuperviseError

_GLANCE, _BETWEEN_LISTINGS, _AFTER_REFUSAL = 0.1, 0.5, 0.5  # seconds
#: Mid-run, the wait for a new worker is so many times that for a silent one.
_LONG_WAIT = 6


@dataclass(eq=False)
class Claim:
    """The wish for a slot, and then the slot."""

    #: Checks go first, since all work waits to land behind them.
    is_check: bool
    commit: str
    #: The names of workers to do without, while there is any other.
    avoided: Collection[str] = ()
    #: The only worker that will do.
    pinned: Member | None = None
    member: Member | None = None
    #: Whether its machine had a check of another commit meanwhile.
    met_other_work: bool = False


class Members:
    """Safe from any thread. `checkout` is a name that no other supervisor uses."""

    def __init__(self, address: str, patience: float, checkout: str, note: Callable[[str], None]) -> None:
        self.address, self._patience, self._checkout, self._note = address, patience, checkout, note
        self._link = Link(address, patience)
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._members: dict[str, Member] = {}
        self._claims: list[Claim] = []
        #: When each last turned us away for other supervisors' sake.
        self._refused_at: dict[Member, float] = {}
        self._is_under_way = False
        #: Set once a check has served on a fixed port, where that of another commit could reach it and pass.
        self.keeps_commits_apart = False

    def join(self, check: Callable[[], None]) -> list[Member]:
        """Connects, and returns the workers once each has answered or failed to. `check` may interrupt."""
        connecting = self._link.connect()
        while not wait([connecting], _GLANCE).done:
            check()
        if not is_private(listening := connecting.result()):
            self._note(
                f"the scheduler also listens at {listening}, where anybody can run code on its workers; "
                "start it with `--host 127.0.0.1`, or with TLS"
            )
        threading.Thread(target=self._watch, daemon=True).start()
        deadline, seen = time.monotonic() + self._patience, dict[str, Member]()
        with self._changed:
            while not seen or not all(it.is_greeted or it.ended.done() for it in seen.values()):
                if not seen and time.monotonic() > deadline:
                    raise self._lack(self._patience)
                check()
                self._changed.wait(_GLANCE)
                seen = seen or dict(self._members)
            self._is_under_way = True
        return list(seen.values())

    @property
    def slots(self) -> int:
        return sum(member.slots for member in self.usable)

    @property
    def slots_for_checks(self) -> int:
        with self._changed:
            return self.slots - sum(1 for it in self._claims if it.member and not it.is_check)

    @property
    def greeted(self) -> list[Member]:
        with self._changed:
            return [
                member for member in self._members.values() if member.is_greeted and not member.ended.done()
            ]

    @property
    def usable(self) -> list[Member]:
        return [member for member in self.greeted if member.is_usable]

    def take(self, claim: Claim, check: Callable[[], None]) -> Member:
        """Waits for a slot. Give it back, whether or not this raises."""
        with self._changed:
            self._claims.append(claim)
            self._claims.sort(key=lambda other: not other.is_check)
            seen_at, has_said = time.monotonic(), False
            while True:
                check()
                self._share_out()
                if claim.member:
                    return claim.member
                candidates = [claim.pinned] if claim.pinned else list(self._members.values())
                if any(member.is_usable for member in candidates):
                    seen_at = time.monotonic()
                elif candidates and all(member.fault for member in candidates):
                    raise candidates[0].fault or AssertionError
                elif claim.pinned:
                    raise SuperviseError(f"the worker {claim.pinned.name} was lost")
                elif (waited := time.monotonic() - seen_at) > _LONG_WAIT * self._patience:
                    raise self._lack(waited)
                elif waited > self._patience / 2 and not has_said:
                    self._note(f"the cluster at {self.address} has no worker, so work waits for one")
                    has_said = True
                self._changed.wait(_GLANCE)

    def give_back(self, claim: Claim, was_refused: bool = False) -> None:
        with self._changed:
            if claim in self._claims:
                self._claims.remove(claim)
            if was_refused and claim.member:
                self._refused_at[claim.member] = time.monotonic()
            claim.member = None
            self._changed.notify_all()

    def saw_port(self, claim: Claim, port: int) -> None:
        if claim.member and not self.keeps_commits_apart:
            self.keeps_commits_apart = True
            self._note(
                f"port {port} opened during a check on the worker {claim.member.name}, so checks of "
                "different commits now take turns on each machine; have servers listen on $SUPERVISE_PORT"
            )

    def set_aside(self, member: Member, fault: SuperviseError) -> None:
        """It gets no more work."""
        member.fault = fault
        self._tell(member)

    def close(self) -> list[str]:
        """Returns warnings, once nothing of ours runs on any worker."""
        with self._changed:
            self._closed.set()
            members = list(self._members.values())
        for member in members:
            member.give_up()
        wait([member.ended for member in members if member.is_greeted])
        self._link.close()
        return [f"on the worker {it.name}: {warning}" for it in members for warning in it.warnings]

    def _share_out(self) -> None:
        usable, now = self.usable, time.monotonic()
        taken = Counter(claim.member for claim in self._claims)
        for claim in self._claims:
            if claim.member:
                continue
            fit = [member for member in usable if claim.pinned in (None, member)]
            fit = [member for member in fit if member.name not in claim.avoided] or fit
            free = [it for it in fit if taken[it] < it.slots]
            if self.keeps_commits_apart:
                free = [it for it in free if not self._other_work(claim, it)]
            willing = [it for it in free if now - self._refused_at.get(it, -_AFTER_REFUSAL) > _AFTER_REFUSAL]
            if willing:  # of equals the first, so that a small run keeps to the workers that are ready
                claim.member = min(willing, key=lambda member: taken[member] / member.slots)
                taken[claim.member] += 1
                for other in self._other_work(claim, claim.member):
                    other.met_other_work = claim.met_other_work = True
                self._changed.notify_all()

    def _other_work(self, claim: Claim, member: Member) -> list[Claim]:
        """For a check: the checks of other commits on that worker's machine."""
        there = (it for it in self._claims if it.member and it.member.host == member.host)
        return [it for it in there if claim.is_check and it.is_check and it.commit != claim.commit]

    def _watch(self) -> None:
        while not self._closed.is_set():
            listing = self._link.workers()
            with contextlib.suppress(Exception):  # without a scheduler, each member finds itself lost
                self._update(listing.result(self._patience))
            listing.cancel()
            self._closed.wait(_BETWEEN_LISTINGS)

    def _update(self, listed: dict[str, int]) -> None:
        with self._changed:
            for address in self._members.keys() - listed.keys():
                self._members.pop(address).give_up()
            for address, slots in () if self._closed.is_set() else sorted(listed.items()):
                earlier = self._members.get(address)
                if not earlier or (earlier.ended.done() and not earlier.fault):
                    member = self._members[address] = Member(self._link, address, slots, self._patience)
                    threading.Thread(target=self._attend, args=[member], daemon=True).start()

    def _attend(self, member: Member) -> None:
        member.attend(self._checkout, self._wake)
        if self._is_under_way and not self._closed.is_set():
            self._tell(member)

    def _tell(self, member: Member) -> None:
        if member.fault:
            self._note(f"{member.fault.message}, so it gets no work")
        elif member.is_greeted:
            self._note(f"the worker {member.name} was lost")

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _lack(self, seconds: float) -> SuperviseError:
        return SuperviseError(
            f"the cluster at {self.address} has had no worker for {format_duration(round(seconds))}",
            f"start one with `dask worker {self.address}`, or keep all here with `--workers ''`",
        )
