"""The variables that every command in a workspace gets, and by which one is known to be in there."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.processes.ports import Ports
from supervisor.workspaces.protocol import Workspace

WORKSPACE_VARIABLE = "SUPERVISE_WORKSPACE"


@contextlib.contextmanager
def workspace_variables(run: str, ports: Ports, workspace: Workspace) -> Iterator[dict[str, str]]:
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
