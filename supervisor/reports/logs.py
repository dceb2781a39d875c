"""An attempt's logs, as a person wants to read them."""

from pathlib import Path
from typing import NamedTuple

from supervisor.agents.steps import as_lines, steps_of
from supervisor.journal.logs import lines_from
from supervisor.journal.records import AttemptRecord

#: Bytes. One event of an agent may hold a whole file.
_WINDOW = 1 << 18


class Log(NamedTuple):
    title: str
    #: Its path from the journal's folder.
    name: str


def logs_of(attempt: AttemptRecord) -> list[Log]:
    """`check_log` is that of whatever failed, which may be a gate."""
    titles = {attempt.log: "Its log"} | {gate.log: f"Gate: {gate.command}" for gate in attempt.gates}
    titles.setdefault(attempt.check_log, "The check's log")
    return [Log(title, name) for name, title in titles.items() if name]


def readable_tail(log: Path, rows: int, width: int = 400) -> list[str]:
    """The last lines that are not blank, with an agent's events as steps. Empty if there is no log."""
    try:
        lines = lines_from(log, max(0, log.stat().st_size - _WINDOW), _WINDOW)
    except OSError:
        return []
    found = [line for line in as_lines(steps_of(lines)) if line.strip()]
    return [line if len(line) <= width else line[: width - 1] + "…" for line in found[-rows:]]
