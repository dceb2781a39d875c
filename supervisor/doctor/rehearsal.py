"""`doctor`'s trial of `setup`, `regenerate` and the check, in the workspaces that a run would use."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Literal

from boundary.ownership import OWNERSHIP_FILE, Ownership
from supervisor.config.units import format_duration
from supervisor.doctor.diagnosis import Finding
from supervisor.git.commits import make_commit
from supervisor.git.objects import Objects
from supervisor.git.preflight import require_head
from supervisor.git.repository import Repository
from supervisor.git.trees import apply
from supervisor.journal.lock import Busy, locked
from supervisor.journal.logs import tail
from supervisor.planning.policy import require_ownership
from supervisor.processes.ports import Ports
from supervisor.run.attempts.environment import refuse_children
from supervisor.run.checking.checker import Checker, StepFailed, Subject, scripts_of, title_of
from supervisor.run.stopper import Stopper
from supervisor.workspaces.choose import open_workspaces
from supervisor.workspaces.protocol import Request, SetupFailed, Workspaces

PrivateIsolation = Literal["auto", "overlay", "copy"]


def rehearse(repo: Repository, isolation: PrivateIsolation) -> Iterator[Finding]:
    refuse_children(repo)
    ownership, _ = require_ownership(repo)
    head, spec = require_head(repo), ownership.spec
    try:
        with locked(repo.state_dir, "supervise doctor"), contextlib.closing(Objects(repo.git)) as objects:
            workspaces, _ = open_workspaces(repo, isolation, spec.setup, spec.timeout)
            try:
                yield from _steps(repo, objects, workspaces, ownership, head)
            finally:
                warnings = workspaces.close()
            yield from (Finding("warning", warning) for warning in warnings)
    except Busy as error:
        yield Finding("warning", f"no workspace was tried, as {error.message}", "ask again when it has ended")


def _steps(
    repo: Repository, objects: Objects, workspaces: Workspaces, ownership: Ownership, head: str
) -> Iterator[Finding]:
    spec, log = ownership.spec, repo.state_dir / "logs" / "doctor.log"
    log.parent.mkdir(exist_ok=True)
    log.write_bytes(b"")
    checker = Checker(repo, objects, workspaces, ownership, Ports(), Stopper())
    commit, started = head, time.monotonic()

    def passed(what: str) -> Finding:
        nonlocal started
        took, started = time.monotonic() - started, time.monotonic()
        return Finding("ok", f"{what} under {workspaces.name} ({format_duration(took)})")

    def failed(error: Exception, advice: str | None) -> Finding:
        nonlocal started
        started, last = time.monotonic(), "".join(f": {line}" for line in tail(log, 1, 200))
        cure = advice or f"mend your branch, or the command in {OWNERSHIP_FILE}"
        hint = f"{cure}; the output is in {os.path.relpath(log)}"
        return Finding("error", f"on your last commit, under {workspaces.name}, {error}{last}", hint)

    yield from (Finding("warning", warning) for warning in workspaces.prepare(head))
    try:
        workspaces.lease(Request(head, log)).release()
        yield passed("a workspace was made and set up" if spec.setup else "a workspace was made")
        if spec.regenerate:
            if entries := checker.regenerate(spec.regenerate, Subject(head, head, "doctor"), log).entries:
                commit = make_commit(repo.git, apply(objects, objects.tree_of(head), entries), head, "Try\n")
            yield passed("`regenerate` passes")
    except (SetupFailed, StepFailed) as error:
        yield failed(error, None)
        return
    for name, script in scripts_of(spec.check, spec.check_commands).items():
        try:  # as if all had changed, or a check of the affected owners would try nothing
            subject = Subject(commit, head, "doctor", affected=sorted(ownership.owners))
            checker.check(name, script, subject, log, shares_setup=True)
            yield passed(f"{title_of(name)} passes")
        except StepFailed as error:
            yield failed(error, checker.advice(commit, head))
