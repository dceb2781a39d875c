"""From what the task file says about an agent to a command line."""

import os
import shutil
from pathlib import Path

from boundary.problems import BadValue
from supervisor.agents import claude
from supervisor.agents.plain import PlainTranscript
from supervisor.agents.protocol import Launch, Options, Preset, Site, Transcript
from supervisor.config.spec import AgentSpec
from supervisor.config.tasks import Task
from supervisor.processes.protocol import shell

PRESETS: dict[str, Preset] = {"claude": claude}


def obstacle(agent: AgentSpec, root: Path) -> BadValue | None:
    """Why the agent's program cannot be started, if it cannot."""
    if preset := PRESETS.get(agent.preset or ""):
        program, hint = preset.PROGRAM, f"install it: {preset.INSTALL}"
    elif agent.command:
        program, hint = agent.command[0], "install it, or give its path from the repository's root"
        if " " in program:
            hint = "write the command as a list, one word an entry: [program, --flag]"
    else:
        return None
    if shutil.which(root / program if os.sep in program else program):
        return None
    return BadValue(f"the program '{program}' was not found, or is not executable", hint)


def prepare(task: Task, site: Site) -> tuple[Launch, Transcript]:
    if task.agent is None:
        return Launch(shell(task.run or "")), PlainTranscript()
    if task.agent.preset is None:
        return Launch(task.agent.command), PlainTranscript()
    preset = PRESETS[task.agent.preset]
    return preset.launch(Options(task.agent.model, task.agent.tools)), preset.transcript()
