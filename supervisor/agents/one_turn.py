"""One prompt to an agent, outside any run."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path

from boundary.verdict import Scope
from supervisor.agents.protocol import Outcome, PresetTranscript, Site, Transcript
from supervisor.agents.registry import prepare
from supervisor.config.spec import AgentSpec
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.journal.logs import tail
from supervisor.processes.awake import wait_or_stop
from supervisor.processes.protocol import Command, Process


def one_turn(
    agent: AgentSpec,
    site: Site,
    start: Callable[[Command], Process],
    variables: Mapping[str, str],
    log: Path,
    seconds: float,
    listen: Callable[[PresetTranscript], None] = lambda transcript: None,
) -> Outcome:
    """The prompt is in the site's file."""
    prompt = site.prompt_file.read_text(encoding="utf-8")
    with contextlib.ExitStack() as held:
        process: Process
        transcript: Transcript
        if agent.acp:
            from supervisor.agents.acp.worker import Worker

            worker = Worker(agent.acp, site, variables, start)
            held.callback(worker.close)
            process = transcript = worker.take(prompt, log, lambda changes: ())
        else:
            launch, transcript = prepare(Task("", Scope(), prompt, agent), site, listen)
            environment = {
                **site.gateway,
                **launch.env,
                **variables,
                "SUPERVISE_PROMPT_FILE": str(site.prompt_file),
            }
            process = start(Command(launch.argv, log, environment, site.prompt_file, transcript.feed))
        if not (ended := wait_or_stop(process, seconds)):
            return Outcome(f"gave no answer in {format_duration(seconds)}", None)
    outcome = transcript.outcome(ended.status)
    if outcome.failure and ":" not in outcome.failure and (last := tail(log, 1, 200)):
        return Outcome(f"{outcome.failure}: {last[0]}", None)  # the log is about to go
    return outcome
