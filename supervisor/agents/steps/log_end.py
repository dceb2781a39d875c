"""The end of a log in readable form. It is read from further back than a plain one: events are long."""

from collections.abc import Callable
from pathlib import Path

from supervisor.agents.steps import Step, as_lines, steps_of
from supervisor.agents.steps.values import headline
from supervisor.journal.logs import last_lines, last_rows

_TAIL_BYTES = 1 << 20
#: Less, since it is read again and again while the agent works.
_LATEST_BYTES = 128 << 10


def readable_tail(log: Path, lines: int, root: str = "", width: int = 400) -> list[str]:
    """The last lines of `as_lines` that are not blank. Empty if there is no log."""
    return last_rows(as_lines(steps_of(last_lines(log, _TAIL_BYTES), root)), lines, width)


def latest(log: Path, root: str, conceal: Callable[[str], str]) -> str | None:
    """One line on the newest step. Secrets go before a title is cut short, so that no part of one stays."""
    lines = last_lines(log, _LATEST_BYTES)
    if lines and lines[-1].startswith('{"') and not lines[-1].endswith("}"):  # it is still being written
        del lines[-1]
    steps = steps_of((conceal(line) for line in lines if line), root)
    return _gist(steps[-1]) if steps else None


def _gist(step: Step) -> str:
    return step.text.rpartition("\n")[2] if step.kind == "output" else step.title or headline(step.text)
