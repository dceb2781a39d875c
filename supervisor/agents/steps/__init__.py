"""An agent's log as steps that a person can read."""

from supervisor.agents.steps.reading import steps_of
from supervisor.agents.steps.step import Step
from supervisor.agents.steps.terminal import as_lines

__all__ = ["Step", "as_lines", "steps_of"]
