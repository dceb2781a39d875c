"""The workspaces of one run on a cluster."""

import contextlib
import hashlib
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache

from supervisor.cluster.freight import Freight
from supervisor.cluster.member import Member
from supervisor.cluster.members import Claim, Members
from supervisor.cluster.messages import Lease, NoSlot, Preparation, Prepared, WorkerFault
from supervisor.cluster.supply import Supply
from supervisor.cluster.workspace import RemoteWorkspace
from supervisor.errors import Interrupted, SuperviseError
from supervisor.git.packs import present
from supervisor.git.refs import list_refs, ref_safe, set_ref, work_ref
from supervisor.git.repository import Repository
from supervisor.journal.records import ClusterRecord
from supervisor.processes.stop_switch import StopSwitch
from supervisor.workspaces.protocol import Request, SetupFailed, WorkerLost, WorkspaceGone, parse_label

#: After so many failures of `setup` that another worker did not have, a worker is the last choice.
_UNFIT = 2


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
        #: By worker: how often `setup` has failed there, and then passed on another.
        self._own_failures = Counter[str]()
        self._branch = self._repo.current_branch()
        self.members = Members(cluster.address, cluster.patience, _own_name(self._repo), note)

    def join(self) -> list[Member]:
        self._freight.require_no_filter()
        _ = self._freight.roots, self._freight.checkout  # so that no worker answers for a fault of ours
        for pattern in self._freight.unmatched:
            self._note(f"'cluster.files' names {pattern}, which matches no ignored or untracked file")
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
        """Waits for a slot. A task's `setup` that fails is tried on one other worker, if there is one."""
        request.log.parent.mkdir(parents=True, exist_ok=True)
        avoided = {*avoided, *(name for name, times in self._own_failures.items() if times >= _UNFIT)}
        try:
            return self._lease_somewhere(request, avoided, pinned)
        except SetupFailed as error:
            if request.fresh or pinned or len(self.members.usable) < 2 or not (first := error.worker):
                raise
        workspace = self._lease_somewhere(request, {*avoided, first}, None)
        if workspace.worker != first:
            self._own_failures[first] += 1
            self._note(
                f"`setup` failed on the worker {first}, and passed on another; its task's log has both"
            )
        return workspace

    def _lease_somewhere(self, request: Request, avoided: set[str], pinned: Member | None) -> RemoteWorkspace:
        """A worker that fails before anything of the user's can have run there is passed over."""

        def check() -> None:
            self._interrupted.check()
            if request.switch:
                request.switch.check()

        while True:
            claim, member, has_begun = Claim(request.fresh, request.commit, avoided, pinned), None, False
            try:
                self.prepare(member := self.members.take(claim, check))
                with (supply := self._supply(member)).lock:
                    supply.send([request.commit, request.stacked_on, request.also_reads])
                name, has_begun = member.call("lease", self._lease_of(request)), True
                root = self._await_lease(member, name, request)
                return RemoteWorkspace(self.members, claim, name, root, self._repo.git)
            except BaseException as error:
                self.members.give_back(claim, was_refused=isinstance(error, NoSlot))
                if member and isinstance(error, WorkerFault):
                    self.members.set_aside(member, error)
                elif has_begun or not isinstance(error, NoSlot | WorkerLost):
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
            except WorkerFault as fault:  # a session has one try
                member.fault = fault
                raise
        for warning in prepared.warnings:
            self._note(f"on the worker {member.name}: {warning}")
        for name, (label, commit) in prepared.leftovers.items():
            claim = Claim(False, commit, member=member)
            self._rescue(RemoteWorkspace(self.members, claim, name, "", self._repo.git), label, commit)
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

    def _lease_of(self, request: Request) -> Lease:
        asked = Lease(**{key: getattr(request, key) for key in Lease._fields})
        return asked._replace(scope=tuple(request.scope), branch=request.branch or self._branch)

    def _await_lease(self, member: Member, name: str, request: Request) -> str:
        """Begins it, copies the output of `setup`, and returns the workspace's root."""
        seen, outcome = 0, None
        while not outcome:
            is_stopped = bool(request.switch and request.switch.stopped)
            output, outcome = member.call("await_lease", name, seen, is_stopped)
            seen += len(output)
            with contextlib.suppress(OSError), request.log.open("ab") as log:  # a full disk costs the log
                log.write(output)
        if isinstance(outcome, str):
            return outcome
        if isinstance(outcome, WorkerFault):
            raise outcome.on(member.name)
        if isinstance(outcome, SetupFailed):
            failure = SetupFailed(f"{outcome.message} (on the worker {member.name})")
            failure.worker = member.name
            raise failure
        raise outcome if isinstance(outcome, Interrupted) else WorkerLost(member.name)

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
                parts = {"": commit} if changes.entries else {}
                parts |= {f"-{ref_safe(name)}": apart for name, apart in changes.apart.items()}
                for suffix, part in parts.items():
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
