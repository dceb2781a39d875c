"""The parts that one run works with."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from boundary.ownership import Ownership
from supervisor.config.tasks import Workload
from supervisor.errors import SuperviseError
from supervisor.gateway.front import Gateway
from supervisor.git.objects import Objects
from supervisor.git.pins import Pins
from supervisor.git.repository import Repository
from supervisor.processes.ports import Ports
from supervisor.run.checker import Checker
from supervisor.run.ledger import Ledger
from supervisor.run.maps import Allowance
from supervisor.run.stopper import Stopper
from supervisor.run.warm import Workers
from supervisor.workspaces.protocol import Workspace, Workspaces

WORKSPACE_VARIABLE = "SUPERVISE_WORKSPACE"


@dataclass(frozen=True)
class Context:
    repo: Repository
    objects: Objects
    ownership: Ownership
    workspaces: Workspaces
    workers: Workers
    ledger: Ledger
    stopper: Stopper
    #: A folder that children can read. An overlay hides the journal's.
    scratch: Path
    sign: bool
    gateway: Gateway | None
    workload: Workload
    checker: Checker
    pins: Pins
    #: By map.
    allowances: dict[str, Allowance] = field(default_factory=dict)
    ports: Ports = field(default_factory=Ports)

    def variables(self, workspace: Workspace) -> contextlib.AbstractContextManager[dict[str, str]]:
        return workspace_variables(self.ledger.run.id, self.ports, workspace)


@contextlib.contextmanager
def workspace_variables(run: str, ports: Ports, workspace: Workspace) -> Iterator[dict[str, str]]:
    """What every command in a workspace is told."""
    with ports.lend() as port:
        yield {"SUPERVISE_RUN": run, "SUPERVISE_PORT": str(port), WORKSPACE_VARIABLE: str(workspace.root)}


def refuse_children(repo: Repository) -> None:
    """A workspace has a throwaway `.git`, in which the real lock cannot be seen."""
    workspace = os.environ.get(WORKSPACE_VARIABLE)
    if workspace and Path(workspace).resolve() == repo.root:
        raise SuperviseError(
            "this is a child's workspace, and a run is already at work in this repository",
            "do the task yourself: only the supervisor starts children and lands work",
        )
