"""Bringing the run's commits to the branch that they are meant for."""

from boundary.words import abridged
from supervisor.git.branches import advance_branch, fast_forward
from supervisor.git.commits import Stamped, stamped_commits
from supervisor.git.entries import diff_trees
from supervisor.git.refs import run_branch, tip_ref
from supervisor.run.context import Context
from supervisor.run.landing import Lander
from supervisor.run.results import Result

_TRIES = 4  # the user may commit again while we check


def deliver(context: Context, lander: Lander) -> None:
    run = context.ledger.run
    run.obstacle = advance_target(context, lander)
    if run.obstacle:
        strand(context)
    else:
        _mark(context, run.target)
        _advise_reinstalling(context)


def strand(context: Context) -> None:
    """Leaves what has landed so far on the run's own branch."""
    repo, run = context.repo, context.ledger.run
    if not stamped_commits(repo.git, run.id, run.head, repo.lookup(f"refs/heads/{run.target}") or run.base):
        return
    if refusal := advance_branch(repo, run_branch(run.id), run.head):
        context.ledger.note(f"{run_branch(run.id)} was not moved ({refusal}); see {tip_ref(run.id)}")
    else:
        _mark(context, run_branch(run.id))


def advance_target(context: Context, lander: Lander) -> str | None:
    """Returns what is in the way, if anything is."""
    repo, run = context.repo, context.ledger.run
    ref = f"refs/heads/{run.target}"
    ours_to_make = run.invocation.branch is not None or run.target == run_branch(run.id)
    for _ in range(_TRIES):
        head = repo.lookup(ref)
        own = stamped_commits(repo.git, run.id, run.head, head or run.base)
        if not own:
            return None
        if head is None:
            return advance_branch(repo, run.target, run.head) if ours_to_make else f"{run.target} is gone"
        # A branch that was reset must not get its dropped commits back, unless --base asked for them.
        if own[0].parent != head and not (run.invocation.base and repo.is_ancestor(head, run.head)):
            if obstacle := _restack(context, lander, own, head):
                return obstacle
            continue
        if ours_to_make:
            obstacle = advance_branch(repo, run.target, run.head)
        else:
            obstacle = fast_forward(repo, run.target, head, run.head)
        if obstacle is None or repo.lookup(ref) == head:
            return obstacle
    return f"{run.target} keeps moving"


def _restack(context: Context, lander: Lander, own: list[Stamped], head: str) -> str | None:
    git, target = context.repo.git, context.ledger.run.target
    results = [
        Result(task, diff_trees(git, parent, commit), context.objects.message_of(commit))
        for commit, parent, (_, task, _) in own
        if task  # `regenerate` runs again
    ]
    layers, left_out = lander.stack_up(head, results)
    if conflict := next((fate for fate in left_out if fate.state == "failed"), None):
        return f"{target} has moved, and {conflict.task} {conflict.reason}"
    tip = head
    if layers:
        tip, failure, log = lander.check_twice(layers, head)
        if failure:
            return f"{target} has moved, and there {failure} (see {context.ledger.path(log or '')})"
    for fate in left_out:
        context.ledger.tasks[fate.task].commit = head
    lander.advance(layers, tip)
    context.ledger.note(f"{target} moved during the run, so the work was stacked on it again")
    return None


def _mark(context: Context, branch: str) -> None:
    landed = [task for task in context.ledger.tasks.values() if task.state == "landed"]
    for task in landed:
        task.branch = branch
    context.ledger.save(*landed)


def _advise_reinstalling(context: Context) -> None:
    run, ownership = context.ledger.run, context.ownership
    if not ownership.discard or run.invocation.branch:
        return
    changed = [
        e.path for e in diff_trees(context.repo.git, run.base, run.head) if e.path in ownership.discard
    ]
    if changed:
        how = f": {ownership.spec.setup}" if ownership.spec.setup else ""
        context.ledger.note(f"{abridged(changed)} changed, so reinstall your dependencies{how}")
