"""`--branch 'agent/{task}'`: each task is checked alone, and lands on a branch of its own."""

from collections.abc import Iterator, Sequence

from supervisor.config.tasks import Task
from supervisor.errors import SuperviseError
from supervisor.git.branches import advance_branch, is_branch_name
from supervisor.git.commits import make_commit, stamped_commits
from supervisor.git.entries import diff_trees
from supervisor.git.refs import list_refs, ref_safe
from supervisor.git.trees import Conflict, apply
from supervisor.run.context import Context
from supervisor.run.landing import Lander
from supervisor.run.results import Fate, Result

_PLACEHOLDER = "{task}"


class OwnBranches(Lander):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        repo, records = context.repo, context.ledger.tasks
        refs = list_refs(repo.git, "refs/heads")
        self._branches = {task.id: self._name(task.id) for task in context.workload.tasks}
        for task, branch in self._branches.items():
            ref = f"refs/heads/{branch}"
            own = stamped_commits(repo.git, self._run.id, refs[ref], self._run.base) if ref in refs else []
            if made := [
                commit for commit, _, stamp in own if stamp.task == task
            ]:  # by this run, before a kill
                records[task].state, records[task].reason = "landed", None
                records[task].commit, records[task].branch = made[-1], branch
            elif records[task].state != "landed" and any(
                f"{a}/".startswith(f"{b}/") for other in refs for a, b in ((ref, other), (other, ref))
            ):
                hint = 'delete it, or choose other names, as with --branch "agent/$(date +%F)/{task}"'
                raise SuperviseError(f"an existing branch is in the way of '{branch}'", hint)

    def _name(self, task: str) -> str:
        plain = self._run.target.replace(_PLACEHOLDER, task)
        if task.isascii() and task.isprintable() and is_branch_name(self._context.repo.git, plain):
            return plain
        return self._run.target.replace(_PLACEHOLDER, ref_safe(task))

    def start_for(self, task: Task) -> str:
        """The base, with the work that the task needs, and no other."""
        git, objects, tip = self._context.repo.git, self._context.objects, self._run.head
        records = self._context.ledger.tasks
        for need in (records[name] for name in task.needs if name in records and records[name].branch):
            theirs = self._context.repo.lookup(f"refs/heads/{need.branch}") or need.commit or tip
            for commit, parent, _ in stamped_commits(git, self._run.id, theirs, tip):
                if parent == tip:
                    tip = commit
                    continue
                try:
                    tree = apply(objects, objects.tree_of(tip), diff_trees(git, parent, commit))
                except Conflict as conflict:
                    message = f"the tasks that {task.id} needs conflict in {conflict.paths[0]}"
                    raise SuperviseError(message, "make one of them need the other") from None
                if tree != objects.tree_of(tip):
                    tip = make_commit(git, tree, tip, objects.message_of(commit), self._context.sign)
        return tip

    def land(self, results: Sequence[Result]) -> Iterator[Fate]:
        for result in results:
            record = self._context.ledger.tasks[result.task]
            parent = record.last.base if record.last and self._run.kind == "run" else self._run.head
            layers, left_out = self.stack_up(parent, [result])
            if not layers:
                yield from left_out
                continue
            tip, failure, log = self.check_twice(layers, parent)
            if failure and self.check_twice([], parent).failure:
                yield Fate(result.task, "check_failed", "base already fails", check_log=log)
            elif failure:
                yield Fate(result.task, "check_failed", failure, retry=True, check_log=log)
            elif refusal := advance_branch(self._context.repo, self._branches[result.task], tip):
                yield Fate(result.task, "failed", f"its branch could not be made: {refusal}")
            else:
                record.commit, record.branch = layers[0].commit, self._branches[result.task]
                yield Fate(result.task, "landed")
