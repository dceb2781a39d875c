"""Records of runs that never took place, so that times are exact."""

from supervisor.journal.measurements import LoadRecord, RequestRecord
from supervisor.journal.records import AttemptRecord, Invocation, RunRecord, ScopeRecord, TaskRecord
from supervisor.reports.snapshot import Snapshot

T0 = 1_000_000.0


def attempt(start=0, seconds=10, number=1, **keys):
    """Queued at T0, with a workspace at once."""
    began, ended = T0 + start, T0 + start + seconds
    times = {"queued": T0, "admitted": began, "started": began, "ended": ended, "settled": ended}
    return AttemptRecord(number, "base", **{"state": "landed", **times, **keys})


def task(name, *attempts, state="landed", **keys):
    return TaskRecord(name, 0, name, ScopeRecord(), state, attempts=list(attempts), **keys)


def request(name, at, status=200, waited=0, duration=1, **keys):
    return RequestRecord(name, 1, T0 + at, waited, duration, status, "anthropic", **keys)


def load(own_cpu=0.1, all_cpu=0.2, available=2**33, processes=3, rss=2**27):
    return LoadRecord(T0, 2, processes, rss, own_cpu, all_cpu, 2, available)


def run(tasks, jobs=1, state="finished", gateway="pace", **events):
    ended = max((a.ended or T0 for t in tasks for a in t.attempts), default=T0)
    record = RunRecord("r", T0, "b", "h", "main", Invocation(), state=state, jobs=jobs, gateway=gateway)
    record.ended = ended
    return Snapshot(record, tasks, **events)


def text(lines):
    return "\n".join("".join(s if isinstance(s, str) else s[0] for s in line) for line in lines)
