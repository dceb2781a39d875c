"""The workspaces of one run on a cluster."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Callable, Collection
from functools import cache, partial

from supervisor.cluster.freight import Freight
from supervisor.cluster.member import Member
from supervisor.cluster.members import Claim, Members
from supervisor.cluster.messages import Lease, NoSlot, Preparation, Prepared
from supervisor.cluster.supply import Supply
from supervisor.cluster.workspace import RemoteWorkspace
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.packs import present
from supervisor.git.refs import list_refs, ref_safe, set_ref, work_ref
from supervisor.git.repository import Repository
from supervisor.journal.records import ClusterRecord
from supervisor.processes.stop_switch import StopSwitch
from supervisor.workspaces.protocol import Request, SetupFailed, WorkerLost, WorkspaceGone, parse_label


class ClusterWorkspaces:
    """Safe from any thread. The caller holds the repository's lock. `is_own_run` knows the journal's runs."""

    def __init__(
        self,
        freight: Freight,
        cluster: ClusterRecord,
        preparation: Preparation,
        note: Callable[[str], None],
        is_own_run: Callable[[str], bool],
    ) -> None:
        self._freight, self._preparation, self._repo = freight, preparation, freight.repo
        self._note, self._is_own_run = note, is_own_run
        self._interrupted, self._lock = StopSwitch(), threading.Lock()
        self._supplies = cache(lambda member: Supply(member, freight, self._interrupted.check))
        self._branch = self._repo.current_branch()
        self.members = Members(cluster.address, cluster.patience, _own_name(self._repo), note)

    def join(self) -> list[Member]:
        self._freight.require_no_filter()
        _ = self._freight.roots, self._freight.checkout  # so that no worker answers for a fault of ours
        return self.members.join(self._interrupted.check)

    def require_fit(self, members: list[Member]) -> None:
        """At the start a worker that cannot serve is an error. One that comes later only gets no work."""
        if fault := next((member.fault for member in members if member.fault), None):
            raise fault
        for member in members:
            if not member.is_greeted:
                self._note(f"the worker {member.name} does not answer")

    def lease(
        self, request: Request, avoided: Collection[str] = (), pinned: Member | None = None
    ) -> RemoteWorkspace:
        """Waits for a slot. If a worker fails before the workspace is ready, another is taken."""

        def check() -> None:
            self._interrupted.check()
            if request.switch:
                request.switch.check()

        request.log.parent.mkdir(parents=True, exist_ok=True)
        while True:
            claim, member = Claim(request.fresh, avoided, pinned), None
            try:
                member = self.members.take(claim, check)
                return self._lease(member, request, partial(self.members.give_back, claim))
            except BaseException as error:
                self.members.give_back(claim, was_refused=isinstance(error, NoSlot))
                if member and type(error) is SuperviseError:  # the worker's own
                    self.members.set_aside(member, error)
                elif not isinstance(error, NoSlot | WorkerLost):
                    raise

    def prepare(self, member: Member) -> Prepared:
        """Makes the worker ready, unless it is."""
        supply = self._supply(member)
        with supply.lock:
            if member.fault:
                raise member.fault
            if prepared := supply.prepared:
                return prepared
            try:
                prepared = supply.prepare(self._preparation)
            except SuperviseError as error:  # a session has one try
                member.fault = error if type(error) is SuperviseError else None
                raise
        for warning in prepared.warnings:
            self._note(f"on the worker {member.name}: {warning}")
        for name, (label, commit) in prepared.leftovers.items():
            self._rescue(
                RemoteWorkspace(member, name, commit, "", self._repo.git, lambda: None), label, commit
            )
        return prepared

    def interrupt(self) -> None:
        self._interrupted.stop()
        for member in self.members.greeted:
            member.begin("interrupt")

    def close(self) -> list[str]:
        self._interrupted.stop()
        try:
            return self.members.close()
        finally:
            self._freight.close()

    def _supply(self, member: Member) -> Supply:
        with self._lock:
            return self._supplies(member)

    def _lease(self, member: Member, request: Request, done: Callable[[], None]) -> RemoteWorkspace:
        self.prepare(member)
        with (supply := self._supply(member)).lock:
            supply.send([request.commit, request.stacked_on, request.also_reads])
        asked = {key: getattr(request, key) for key in Lease._fields}
        asked |= {"scope": tuple(request.scope), "branch": request.branch or self._branch}
        (name, (output, outcome)), seen = member.call("lease", Lease(**asked)), 0
        while True:
            with contextlib.suppress(OSError), request.log.open("ab") as log:  # a full disk costs the log
                log.write(output)
            if isinstance(outcome, str):
                return RemoteWorkspace(member, name, request.commit, outcome, self._repo.git, done)
            if type(outcome) is SuperviseError:
                raise SuperviseError(f"on the worker {member.name}: {outcome.message}", outcome.hint)
            if isinstance(outcome, SetupFailed):
                failure = SetupFailed(f"{outcome.message} (on the worker {member.name})")
                failure.worker = member.name
                raise failure
            if outcome:
                raise outcome if isinstance(outcome, Interrupted) else WorkerLost(member.name)
            seen += len(output)
            is_stopped = bool(request.switch and request.switch.stopped)
            output, outcome = member.call("await_lease", name, seen, is_stopped)

    def _rescue(self, workspace: RemoteWorkspace, label: str, base: str) -> None:
        """Saves what an attempt had done when its worker was lost, or its supervisor killed."""
        (run, attempt, task), git = parse_label(label), self._repo.git
        if not (self._is_own_run(run) and present(git, [base])):
            return
        ref = work_ref(run, task, attempt)
        what = f"what {task} (run {run}) left on the worker {workspace.worker}"
        try:
            if not list_refs(git, ref):  # or it was saved, and the rest is the doing of its gates
                commit, changes = workspace.fetch()
                parts = {"": commit if changes.entries else None, "-unlandable": changes.salvage}
                parts |= {"-ignored": changes.ignored}
                parts |= {f"-{ref_safe(name)}": apart for name, apart in changes.aside.items()}
                for suffix, part in parts.items():
                    if part:
                        set_ref(git, saved := f"{ref}-lost{suffix}", part)
                        self._note(f"{what} is saved as {saved}")
        except WorkerLost:
            raise
        except WorkspaceGone:
            pass
        except SuperviseError as error:
            self._note(f"{what} stays there, as it could not be saved: {error}")
            return
        workspace.release()


def _own_name(repo: Repository) -> str:
    """Two machines may have one name and one path, as containers do; and a checkout may be copied."""
    if not (file := repo.state_dir / "cluster-id").exists():
        file.write_text(os.urandom(16).hex())
    return hashlib.sha256(
        file.read_bytes() + ascii((os.uname().nodename, repo.common_dir)).encode()
    ).hexdigest()
