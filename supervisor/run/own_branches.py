"""`--branch 'agent/{task}'`: each task is checked alone, and lands on a branch of its own."""

from collections.abc import Iterator, Sequence
from functools import partial

from boundary.patterns import lineage
from supervisor.config.spelling import caseless
from supervisor.config.tasks import Task
from supervisor.errors import SuperviseError
from supervisor.git.branches import advance_branch, is_branch_name
from supervisor.git.commits import make_commit, stamped_commits
from supervisor.git.entries import diff_trees
from supervisor.git.refs import list_refs
from supervisor.git.trees import Conflict, apply
from supervisor.run.branch_names import BranchNames
from supervisor.run.context import Context
from supervisor.run.landing import Lander
from supervisor.run.results import Fate, Result


class OwnBranches(Lander):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        repo, records = context.repo, context.ledger.tasks
        refs = list_refs(repo.git, "refs/heads")
        existing = {ref.removeprefix("refs/heads/"): commit for ref, commit in refs.items()}
        names = BranchNames(self._run.target, records.keys(), partial(is_branch_name, repo.git))
        self._branches = {task.id: names.of(task.id) for task in context.workload.tasks}
        spelling = caseless if repo.flag("core.ignoreCase") else str
        taken = set(map(spelling, existing))
        folders = {above for name in taken for above in lineage(name)}
        for task, branch in self._branches.items():
            if made := self._made_already(task, names.possible(task), existing):
                records[task].state, records[task].reason = "landed", None
                records[task].commit, records[task].branch = made
            elif records[task].state != "landed" and (
                spelling(branch) in folders or not taken.isdisjoint(lineage(spelling(branch)))
            ):
                hint = 'delete it, or choose other names, as with --branch "agent/$(date +%F)/{task}"'
                raise SuperviseError(f"an existing branch is in the way of '{branch}'", hint)

    def _made_already(self, task: str, names: list[str], existing: dict[str, str]) -> tuple[str, str] | None:
        """The task's commit and branch, if this run made them before it was killed."""
        for branch in filter(existing.__contains__, dict.fromkeys(names)):
            own = stamped_commits(self._context.repo.git, self._run.id, existing[branch], self._run.base)
            if made := [commit for commit, _, stamp in own if stamp.task == task]:
                return made[-1], branch
        return None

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
