"""Which logs an attempt has, and what each is called."""

from typing import NamedTuple

from supervisor.journal.records import AttemptRecord


class Log(NamedTuple):
    title: str
    #: Its path from the journal's folder.
    name: str


def logs_of(attempt: AttemptRecord) -> list[Log]:
    """`check_log` is that of whatever failed, which may be a gate."""
    titles = {attempt.log: "Its log"} | {gate.log: f"Gate: {gate.command}" for gate in attempt.gates}
    titles.setdefault(attempt.check_log, "The check's log")
    return [Log(title, name) for name, title in titles.items() if name]
