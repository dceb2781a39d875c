"""`doctor --workers`: a trial of `setup` and the checks on each worker of a cluster."""

import contextlib
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from boundary.ownership import TASKS_FILE, Ownership
from boundary.problems import InvalidInput, Problem
from boundary.words import count
from supervisor.cluster.member import Member
from supervisor.cluster.messages import Isolation
from supervisor.cluster.version import own_version
from supervisor.cluster.workspaces import ClusterWorkspaces
from supervisor.config.units import format_duration
from supervisor.doctor.diagnosis import Finding
from supervisor.errors import SuperviseError
from supervisor.git.objects import Objects
from supervisor.git.preflight import require_head
from supervisor.git.refs import ref_safe
from supervisor.git.repository import Repository
from supervisor.journal.lock import locked
from supervisor.journal.logs import tail
from supervisor.journal.records import Invocation
from supervisor.journal.store import Journal
from supervisor.planning.policy import require_ownership
from supervisor.processes.ports import Ports
from supervisor.run.attempts.environment import refuse_children
from supervisor.run.checking.checker import Checker, StepFailed, Subject, scripts_of
from supervisor.run.features.on_workers import open_cluster
from supervisor.run.stopper import Stopper
from supervisor.run.workload import cluster_of, load_settings, surroundings
from supervisor.workspaces.copy import CopyWorkspaces
from supervisor.workspaces.protocol import Request

_AT_ONCE = 16


def try_workers(
    repo: Repository, address: str | None, isolation: Isolation, quick: bool
) -> Iterator[Finding]:
    refuse_children(repo)
    (ownership, _), problems = require_ownership(repo), list[Problem]()
    workload = load_settings(repo, None, surroundings(repo, ownership), problems).workload
    if problems:
        raise InvalidInput(problems)
    if not (asked := cluster_of(workload, Invocation(workers=address))):
        hint = f"write `supervise doctor --workers ADDRESS`, or set 'workers' in {TASKS_FILE}"
        raise SuperviseError("no cluster is named", hint)
    head, notes = require_head(repo), list[str]()
    with locked(repo.state_dir, "supervise doctor"), contextlib.closing(Journal(repo.state_dir)) as journal:
        runs = {run.id for run in journal.runs()}
        cluster = open_cluster(repo, asked, ownership.spec, isolation, head, notes.append, runs.__contains__)
        threads = ThreadPoolExecutor(_AT_ONCE)
        try:
            members = cluster.join()
            yield Finding("ok", f"{asked.address} has {count(len(members), 'worker')}")
            yield from threads.map(partial(_try, repo, ownership, cluster, quick), members)
        finally:
            notes += cluster.close()
            threads.shutdown(cancel_futures=True)
    yield from (Finding("warning", note) for note in notes)


def _try(
    repo: Repository, ownership: Ownership, cluster: ClusterWorkspaces, quick: bool, member: Member
) -> Finding:
    if member.fault:
        return Finding("error", member.fault.message, member.fault.hint)
    if not member.is_greeted:
        hint = "see that the scheduler can reach it at that address"
        return Finding("error", f"the worker {member.name} does not answer", hint)
    has = f"{member.name} has {count(member.slots, 'slot')}"
    if quick:
        return Finding("ok", f"{has}, and supervise {own_version()}")
    (log := repo.state_dir / "logs" / f"doctor-{ref_safe(member.name)}.log").parent.mkdir(exist_ok=True)
    log.write_bytes(b"")
    head, started, lease = require_head(repo), time.monotonic(), partial(cluster.lease, pinned=member)
    scripts, advice = scripts_of(ownership.spec.check, ownership.spec.check_commands), None
    try:
        with (
            contextlib.closing(Objects(repo.git)) as objects,
            contextlib.closing(CopyWorkspaces(repo, None)) as unused,  # by the checks, which go to the worker
        ):
            checker = Checker(repo, objects, unused, ownership, Ports(), Stopper(), lease)
            advice, kind = checker.advice(head, head), cluster.prepare(member).isolation
            lease(Request(head, log)).release()
            for name, script in scripts.items():
                checker.check(
                    name,
                    script,
                    Subject(head, head, "doctor", affected=sorted(ownership.owners)),
                    log,
                    shares_setup=True,
                )
    except (SuperviseError, StepFailed) as error:
        last = "".join(f": {line}" for line in tail(log, 1, 200) if not line.startswith("[on the worker"))
        where = "" if member.name in str(error) else f"on the worker {member.name}, "
        hint = getattr(error, "hint", None) or f"{advice}; the output is in {os.path.relpath(log)}"
        return Finding("error", f"{where}{error}{last}", hint)
    done = f"{count(len(scripts), 'check')} passed" if scripts else "a workspace was made"
    return Finding("ok", f"{has}; {done} under {kind} ({format_duration(time.monotonic() - started)})")
