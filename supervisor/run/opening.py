"""A new run's record: where it starts from, and where its work goes."""

import os
import time

from supervisor.errors import SuperviseError
from supervisor.git import preflight
from supervisor.git.branches import checked_out_branches, is_branch_name
from supervisor.git.refs import list_refs, run_branch
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation, RunRecord


def new_run(repo: Repository, invocation: Invocation) -> RunRecord:
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    base = repo.resolve(invocation.base) if invocation.base is not None else None
    if (target := invocation.branch) is not None:
        _check_branch(repo, target)
        base = base or repo.lookup(f"refs/heads/{target}") or preflight.require_head(repo)
    else:
        head = preflight.require_head(repo)
        preflight.require_calm(repo)
        base, target = base or head, repo.current_branch()
        if not repo.is_ancestor(base, head):
            target = run_branch(name)  # the current branch would get commits that nobody asked for
        if target is None:
            hint = "switch to a branch, or name one for the work with --branch NAME"
            raise SuperviseError("HEAD is detached, so there is no branch to land on", hint)
    preflight.require_filters(repo)
    return RunRecord(name, time.time(), base, base, target, invocation)


def _check_branch(repo: Repository, name: str) -> None:
    if not is_branch_name(repo.git, name):
        raise SuperviseError(f"'{name}' cannot name a branch", "choose a name such as agents/retries")
    if name in checked_out_branches(repo.git):
        hint = "leave out --branch to land on the current branch, or choose another name"
        raise SuperviseError(
            f"the branch '{name}' is checked out, and --branch never touches a checkout", hint
        )
    for ref in list_refs(repo.git, f"refs/heads/{name.partition('/')[0]}"):
        other = ref.removeprefix("refs/heads/")
        if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
            raise SuperviseError(
                f"git cannot have both '{name}' and '{other}' as branches", "choose another name"
            )
