"""The workspaces of a run, with any limit that they put on what may start."""

from boundary.ownership import Ownership
from supervisor.errors import SuperviseError
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.journal.records import RunRecord
from supervisor.run.limits import Limit
from supervisor.workspaces.choose import open_workspaces
from supervisor.workspaces.protocol import Workspaces


def isolate(
    repo: Repository, objects: Objects, run: RunRecord, ownership: Ownership
) -> tuple[Workspaces, list[Limit]]:
    asked = run.invocation
    if asked.isolation != "shared":
        workspaces, run.isolation_reason = open_workspaces(
            repo, asked.isolation or "auto", ownership.spec.setup, ownership.spec.timeout
        )
        run.isolation = workspaces.name
        return workspaces, []
    if run.kind != "compare" and (asked.branch or asked.base):
        hint = "switch to the branch that you mean, or take another --isolation"
        raise SuperviseError("shared isolation works in your checkout, so it has no --branch or --base", hint)
    if run.kind != "compare" and repo.current_branch() != run.target:
        raise SuperviseError(f"this run works in place on {run.target}", f"run `git switch {run.target}`")
    # Imported here, since it brings the manifest readers.
    from supervisor.planning.builds import build_directories
    from supervisor.run.waves import Waves
    from supervisor.workspaces.shared import SharedTree

    builds = build_directories(repo, ownership)
    tree = SharedTree(repo, objects, run.id, ownership.spec, run.config_files)
    waves = Waves(tree, run, ownership, lambda task: builds(task.scope))
    run.isolation, run.isolation_reason = waves.name, "as requested"
    return waves, [waves]
