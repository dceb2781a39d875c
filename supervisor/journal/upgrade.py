"""Version 0.1.0 stored reasons without causes. This gives its records the causes that code asks for."""

from supervisor.journal import causes
from supervisor.journal.records import AttemptRecord, TaskRecord

#: How each reason began. These are stored words, and do not follow changes to today's.
_BEGINNINGS: dict[str, type[causes.AnyCause]] = {
    "parked: ": causes.Parked,
    "a reviewer rejected it: ": causes.SentBack,
    "a reviewer rejected it": causes.TurnedDown,
    "conflicts with later changes to ": causes.MergeConflicted,
    "base already fails": causes.BaseFails,
    "setup failed": causes.SetupBroken,
}


def with_causes(task: TaskRecord) -> TaskRecord:
    records: list[TaskRecord | AttemptRecord] = [task, *task.attempts]
    for record in records:
        if record.reason and not record.cause:
            for beginning, kind in _BEGINNINGS.items():
                if record.reason.startswith(beginning):
                    record.cause = kind(record.reason.removeprefix(beginning))
                    break
    return task
