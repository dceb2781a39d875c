"""One attempt's model traffic: which way it goes, what it used, and what that means for the outcome."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from supervisor.agents.protocol import PresetTranscript
from supervisor.agents.registry import route_of
from supervisor.gateway.accounts import Budget
from supervisor.gateway.front import Gateway, Lane, Rider, expect_traffic
from supervisor.gateway.prices import Prices
from supervisor.gateway.setbacks import Setback
from supervisor.gateway.tally import tally
from supervisor.journal import causes
from supervisor.journal.causes import LONGEST_STAY, AnyCause
from supervisor.journal.measurements import ModelUsage, RequestRecord, TrafficRecord
from supervisor.run.machine.events import RunAttempt

#: Seconds. A child that gives up sooner on a provider that is down has failed at once, and is not parked.
_HELD_OUT = 30.0
#: How often in a row a run stays for one task.
_MOST_STAYS = 3


class Meters(NamedTuple):
    """What the attempts of a run have between them."""

    gateway: Gateway | None
    prices: Prices
    #: Who is to hear of a request, by the name of the task that made it.
    listeners: dict[str, Callable[[RequestRecord], None]]
    #: By program: why the gateway was found unable to reach its provider.
    obstacles: dict[object, str]
    #: When this supervisor began the run, or took it up again.
    began: float


class Traffic:
    def __init__(self, meters: Meters, job: RunAttempt) -> None:
        self.lane: Lane | None = None
        #: The variables that send the child through the gateway; and why it is not, if it would have gone.
        self.routes: Mapping[str, str] = {}
        self.obstacle: str | None = None
        self._meters, self._job, self._attempt = meters, job, job.record.attempts[-1]
        agent = job.task.agent
        self._is_preset = bool(agent and agent.preset)
        self._program = (agent.preset, agent.command[:1], agent.acp[:1]) if agent else None
        self._told: Mapping[str, ModelUsage] = {}

    def open(
        self,
        root: Path,
        shared: Sequence[Budget],
        earlier: Lane | None,
        on_request: Callable[[RequestRecord], None],
        on_halt: Callable[[], None],
    ) -> None:
        """`earlier` is a lane whose URL the child has already."""
        job, gateway = self._job, self._meters.gateway
        if not gateway:
            return
        if job.task.agent and job.task.agent.reads_prompts:
            expect_traffic()  # no sooner, or it would slow the making of the workspace
        route = route_of(job.task.agent, root, job.task.run)
        spent = [attempt.traffic for attempt in job.record.attempts if attempt.traffic]
        rider = Rider(
            job.name,
            self._attempt.number,
            on_halt,
            job.task.budget,
            spent,
            shared,
            route.environ,
            self._is_preset,
        )
        self._meters.listeners[job.name] = on_request
        self.lane = earlier.reopen(rider) if earlier else gateway.open_lane(rider)
        found = self._meters.obstacles.get(self._program) if self._may_go_round(self.lane) else None
        self.obstacle = route.obstacle or found
        self.routes = {} if self.obstacle else self.lane.variables

    @property
    def has_budget(self) -> bool:
        return bool(self.lane and self.lane.has_budget)

    def _may_go_round(self, lane: Lane) -> bool:
        """Not if nothing would then keep its budget."""
        return self._is_preset or not lane.has_budget

    def listen(self, transcript: PresetTranscript) -> None:
        self._told = transcript.usage()
        if self.lane:
            self.lane.tell(self._told)

    def close(self) -> None:
        if self.lane:
            self._attempt.traffic = self.lane.close()
        elif any(used.tokens.total for used in self._told.values()):
            self._attempt.traffic = tally(TrafficRecord(), self._told, self._meters.prices)
        self._meters.listeners.pop(self._job.name, None)

    @property
    def has_setback(self) -> bool:
        """Whether the child's end may be the gateway's doing or the provider's, and not its own."""
        return bool(self.lane and (self.lane.halt or self.lane.setback))

    def outcome(self, failure: AnyCause | None) -> AnyCause | None:
        """Why the attempt failed, given why its child did. Ask once it is closed."""
        lane, traffic = self.lane, self._attempt.traffic
        # A preset knows whether it has finished. Other programs may exit 0 with half an edit made.
        if not lane or (self._is_preset and not failure):
            return failure
        if (halt := lane.halt) and halt.kind == "budget":
            if lane.was_stopped_too_soon:
                return causes.WillRetry("it was stopped on an assumed price, and its budget is not yet spent")
            return causes.GaveUp(lane.exhausted or halt.reason)
        if halt and halt.kind == "unreachable":
            if not self._may_go_round(lane):
                return causes.GaveUp(f"{halt.reason}, and only the gateway could keep its budget")
            self._meters.obstacles[self._program] = halt.reason
            return causes.WillRetry(f"it goes round the gateway, where {halt.reason}")
        said = failure.reason if failure and self._is_preset and not halt else None
        if lane.setback and (parked := self._parked(lane.setback, said)):
            return parked
        if halt:
            return causes.Parked(halt.reason)
        if not traffic or not traffic.failure:
            return failure
        reason = f"its last model request failed: {traffic.failure}"
        kind = causes.GaveUp if traffic.hopeless else causes.AttemptFailed
        return kind(f"{failure.reason}; {reason}" if failure else reason)

    def _parked(self, setback: Setback, said: str | None) -> causes.Parked | None:
        """`said` is how the agent put it, which has the provider's own words in full."""
        now, reason = time.time(), setback.reason + (f"; the agent said: {said.rstrip('.')}" if said else "")
        earlier = [it for it in self._job.record.attempts[:-1] if (it.admitted or 0) >= self._meters.began]
        in_a_row = len(list(takewhile(lambda it: isinstance(it.cause, causes.Parked), reversed(earlier))))
        if setback.is_declared:
            until = setback.until if in_a_row < _MOST_STAYS else None
            return causes.Parked(
                reason, until=until, is_awaited=until is not None and until - now <= LONGEST_STAY
            )
        lasted = now - setback.since
        if lasted < _HELD_OUT or in_a_row >= self._job.task.retries + _MOST_STAYS:
            return None  # the fault may be the request's, so it must not keep other tasks waiting for ever
        return causes.ProviderDown(reason, until=now + min(lasted, LONGEST_STAY), is_awaited=True)
