"""From what the task file says about an agent to a command line."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlsplit

from boundary.problems import BadValue, suggest
from supervisor.agents import aider, claude, codex, gemini, opencode
from supervisor.agents.claude_settings import Settings
from supervisor.agents.edit_hook.setup import VARIABLE as HOOK_VARIABLE
from supervisor.agents.plain import PlainTranscript
from supervisor.agents.protocol import (
    Launch,
    Options,
    Outcome,
    Preset,
    PresetTranscript,
    Route,
    Site,
    Transcript,
)
from supervisor.agents.routing import route_by
from supervisor.config import secrets
from supervisor.config.spec import AgentSpec
from supervisor.config.tasks import Task
from supervisor.processes.protocol import shell

PRESETS: dict[str, Preset] = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
    "aider": aider,
}
#: One of their programs, where a command may stand.
_PROGRAM = re.compile(
    rf"(?:^|[;&|(\n]|-c |exec |npx )\s*(?:\w+=\S* +)*(?:[\w./-]*/)?({'|'.join(PRESETS)})(?![\w./-])"
)


def installed_presets() -> list[str]:
    return [name for name, preset in PRESETS.items() if shutil.which(preset.PROGRAM)]


def obstacle(agent: AgentSpec, root: Path) -> BadValue | None:
    """Why the agent's program cannot be started, if it cannot."""
    if preset := PRESETS.get(agent.preset or ""):
        if refusal := _refuse_tools(agent, preset):
            return refusal
        program, hint = preset.PROGRAM, f"install it: {preset.INSTALL}"
    elif argv := agent.command or agent.acp:
        program, hint = argv[0], "install it, or give its path from the repository's root"
        if " " in program:
            hint = "write it as a list, one word an entry: [program, --flag]; a shell command goes in 'run'"
    else:
        return None
    if shutil.which(root / program if os.sep in program else program):
        return None
    return BadValue(f"the program '{program}' was not found, or is not executable", hint)


def name_of(agent: AgentSpec | None) -> str:
    """What to call its program."""
    return agent.preset or Path((agent.command or agent.acp)[0]).name if agent else "a shell command"


def program_in(agent: AgentSpec | None, script: str | None) -> str | None:
    """The preset's program that a command starts, if it plainly does."""
    found = _PROGRAM.search(script or " ".join(agent.command if agent else ()))
    return found[1] if found else None


def route_of(agent: AgentSpec | None, root: Path, script: str | None = None) -> Route:
    """A worker or a command that names a preset's program reads the same settings."""
    if agent and agent.reads_prompts and (preset := PRESETS.get(name_of(agent))):
        return preset.route(Options(agent.model, agent.tools), root)
    if named := program_in(agent, script):
        route = PRESETS[named].route(Options(), root)
        # We add no settings of ours to it, so its own outrank our variables.
        own = {name: value for name, value in route.environ.items() if os.environ.get(name) != value}
        return Route(route.environ, route.obstacle or route_by(route.environ, fixed=own).obstacle)
    if _claude_has_a_proxy():  # which a script may start, and which must not ask that for the gateway
        return route_by({"NO_PROXY": "127.0.0.1"} | dict(os.environ))
    return route_by(os.environ)


@cache
def _claude_has_a_proxy() -> bool:
    return any(name.lower().endswith("_proxy") for name in Settings(Path.home()).variables())


def takes_messages(task: Task | None) -> bool:
    """Whether its child can be given a message within its turn."""
    preset = PRESETS.get(task.agent.preset or "") if task and task.agent else None
    return bool(preset and preset.TAKES_MESSAGES)


def _refuse_tools(agent: AgentSpec, preset: Preset) -> BadValue | None:
    if agent.tools is None or preset.TOOLS is None:
        return None
    if not preset.TOOLS:
        return BadValue(f"the preset '{agent.preset}' cannot be limited to some tools", "remove 'tools'")
    for tool in agent.tools:
        if tool not in preset.TOOLS:
            return BadValue(f"the preset '{agent.preset}' has no tool '{tool}'", suggest(tool, preset.TOOLS))
    return None


def prepare(
    task: Task, site: Site, listen: Callable[[PresetTranscript], None] = lambda transcript: None
) -> tuple[Launch, Transcript]:
    """`listen` is called after each line of a preset's output, and when it has ended."""
    transcript: Transcript = PlainTranscript()
    after_line: Callable[[], None] | None = None
    if task.agent is None:
        launch = Launch(shell(task.run or ""))
    elif task.agent.preset is None:
        launch = Launch(task.agent.command)
    else:
        preset = PRESETS[task.agent.preset]
        options = Options(task.agent.model, task.agent.tools)
        launch = preset.launch(options, site)
        if site.hook:
            launch = Launch(launch.argv, {**launch.env, HOOK_VARIABLE: str(site.hook)})
        transcript = events = preset.transcript(options, site)
        events.writes, site.writes.barrier = site.writes, preset.barrier(options, site)
        after_line = partial(listen, events)
    return launch, _Discreet(transcript, site.gateway.values(), after_line)


def concealer(values: Iterable[str]) -> Callable[[str], str]:
    """A function that hides the gateway's token, and the user's credentials, in a line of output.

    Agents print their URL in errors. Its token goes before a line is cut short, so no part of it stays.
    """
    paths = (urlsplit(value).path for value in values if value.startswith("http://"))
    tokens = {part for path in paths for part in path.split("/") if len(part) >= 16}

    def conceal(line: str) -> str:
        for token in tokens:
            line = line.replace(token, "…")
        return secrets.conceal(line)

    return conceal


class _Discreet:
    def __init__(
        self, transcript: Transcript, values: Iterable[str], after_line: Callable[[], None] | None
    ) -> None:
        self._transcript, self._after_line = transcript, after_line
        self._conceal = concealer(values)

    def feed(self, line: str) -> None:
        self._transcript.feed(self._conceal(line))
        if self._after_line:
            self._after_line()

    def outcome(self, status: int) -> Outcome:
        outcome = self._transcript.outcome(status)
        if self._after_line:
            self._after_line()
        return outcome
