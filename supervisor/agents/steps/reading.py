"""Hands each line of a log to the reader that knows its shape.

A reader's `take` returns False, and adds nothing, for an event that it does not know.
"""

import json
from collections.abc import Iterable

from supervisor.agents.steps import claude, codex, gemini, opencode
from supervisor.agents.steps.acp import AcpLines
from supervisor.agents.steps.builder import Builder
from supervisor.agents.steps.step import Step

_READERS = (claude.take, codex.take, gemini.take, opencode.take)


def steps_of(lines: Iterable[str], root: str = "") -> list[Step]:
    """The lines have no endings or colour codes. Paths are given from `root`, or one that the log names.

    Further lines add steps, and change only a call that awaits its result, speech that is being streamed,
    and a last step of output.
    """
    steps = Builder(root)
    acp = AcpLines(steps)
    for line in lines:
        if not (_take_event(line, steps) or acp.take(line)):
            steps.output(line)
    return steps.steps()


def _take_event(line: str, steps: Builder) -> bool:
    if not line.startswith("{"):
        return False
    try:
        event = json.loads(line)
        return any(take(event, steps) for take in _READERS)
    except (ValueError, RecursionError):
        return False
