"""One prompt to an agent outside any run, through the gateway wherever a child would go through it."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from supervisor.agents.one_turn import one_turn
from supervisor.agents.protocol import Outcome, Site
from supervisor.agents.registry import route_of
from supervisor.config.spec import AgentSpec
from supervisor.gateway.front import Gateway, Rider
from supervisor.journal.measurements import TrafficRecord
from supervisor.processes.protocol import Command, Process
from supervisor.workspaces.files import remove_tree


class LoneAgent:
    def __init__(
        self, agent: AgentSpec, gateway: Gateway | None, start: Callable[[Command], Process], root: Path
    ) -> None:
        self._agent, self._gateway, self._start, self._route = agent, gateway, start, route_of(agent, root)
        self._process: Process | None = None
        #: Why it goes round the gateway, though it would have gone through; and what its latest turn used.
        self.obstacle = self._route.obstacle if gateway else None
        self.traffic = TrafficRecord()

    def take_turn(self, site: Site, variables: Mapping[str, str], log: Path, seconds: float) -> Outcome:
        """The site's scratch folder must not hold the prompt, as it is made anew for each try."""
        remove_tree(site.scratch)
        site.scratch.mkdir()
        if not self._gateway:
            return one_turn(self._agent, site, self._start, variables, log, seconds)
        rider = Rider("", 1, self._stop, environ=self._route.environ, tells_usage=bool(self._agent.preset))
        lane = self._gateway.open_lane(rider)
        try:
            routed = site if self.obstacle else replace(site, gateway=lane.variables)
            outcome = one_turn(
                self._agent, routed, self._watch, variables, log, seconds, lambda it: lane.tell(it.usage())
            )
        finally:
            self.traffic = lane.close()
        if lane.halt and lane.halt.kind == "unreachable":
            self.obstacle = lane.halt.reason
            return self.take_turn(site, variables, log, seconds)
        has_finished = self._agent.preset and not outcome.failure
        return Outcome(lane.halt.reason, None) if lane.halt and not has_finished else outcome

    def _watch(self, command: Command) -> Process:
        self._process = self._start(command)
        return self._process

    def _stop(self) -> None:
        if self._process:
            self._process.stop()
