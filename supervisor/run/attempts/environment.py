"""The variables that every command in a workspace gets, and by which one is known to be in there."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.refs import LENT_REFS
from supervisor.git.repository import Repository
from supervisor.processes import marks
from supervisor.processes.ports import Ports
from supervisor.workspaces.protocol import Workspace

WORKSPACE_VARIABLE = "SUPERVISE_WORKSPACE"


@contextlib.contextmanager
def workspace_variables(run: str, ports: Ports, workspace: Workspace) -> Iterator[dict[str, str]]:
    with ports.lend() as port:
        yield {"SUPERVISE_RUN": run, "SUPERVISE_PORT": str(port), WORKSPACE_VARIABLE: str(workspace.root)}


def refuse_children(repo: Repository) -> None:
    """Raises in a workspace, whose throwaway `.git` lacks the real lock, and for a child outside its own."""
    workspace = os.environ.get(WORKSPACE_VARIABLE)
    is_workspace = (workspace and Path(workspace).resolve() == repo.root) or (
        repo.git_dir / LENT_REFS
    ).exists()
    if is_workspace or os.environ.get(marks.VARIABLE, "").startswith(marks.family(str(repo.common_dir))):
        raise SuperviseError(
            "this is an agent's workspace, and a run is already at work in this repository",
            "only a person adds, steers, approves or lands tasks; an agent uses `supervise ask`. "
            "If you came by `supervise open`, leave first",
        )
