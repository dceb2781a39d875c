"""`--branch 'agent/{task}'`: each task is checked alone, and lands on a branch of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from boundary.patterns import lineage
from supervisor.config.spelling import caseless
from supervisor.errors import SuperviseError
from supervisor.git.branches import advance_branch, is_branch_name
from supervisor.git.commits import stamped_commits
from supervisor.git.entries import diff_trees
from supervisor.git.refs import list_refs
from supervisor.journal import causes
from supervisor.journal.records import TaskRecord
from supervisor.run.checking.search import Search
from supervisor.run.checking.trials import Trials
from supervisor.run.features.branch_names import BranchNames
from supervisor.run.landing.lander import Lander, NeedsConflict
from supervisor.run.machine.events import Advanced, Land, Refused, Result, Stacked


@dataclass
class OwnBranches(Lander):
    #: Reads the tasks of a run from the journal.
    records: Callable[[str], list[TaskRecord]]
    #: All the ids of the target's run.
    ids: Sequence[str]

    @cached_property
    def _names(self) -> BranchNames:
        return BranchNames(self.target.branch or "", self.ids, partial(is_branch_name, self.stacker.repo.git))

    @cached_property
    def _existing(self) -> dict[str, str]:
        refs = list_refs(self.stacker.repo.git, "refs/heads")
        return {ref.removeprefix("refs/heads/"): commit for ref, commit in refs.items()}

    def require_room(self, tasks: Iterable[str]) -> None:
        spelling = caseless if self.stacker.repo.flag("core.ignoreCase") else str
        taken = set(map(spelling, self._existing))
        folders = {above for name in taken for above in lineage(name)}
        for task in tasks:
            branch = spelling(self._names.of(task))
            if (branch in folders or not taken.isdisjoint(lineage(branch))) and not self._made_already(task):
                hint = 'delete it, or choose other names, as with --branch "agent/$(date +%F)/{task}"'
                raise SuperviseError(f"an existing branch is in the way of '{self._names.of(task)}'", hint)

    def _made_already(self, task: str) -> tuple[str, str] | None:
        """The task's commit and branch, if they were made before the supervisor was killed."""
        git, target = self.stacker.repo.git, self.target
        for branch in filter(self._existing.__contains__, dict.fromkeys(self._names.possible(task))):
            own = stamped_commits(git, target.run, self._existing[branch], target.base)
            if made := [commit for commit, _, stamp in own if stamp.task == task]:
                return made[-1], branch
        return None

    def start_for(self, tip: str, run: str, needs: Sequence[str]) -> str:
        """The base, with the work that the task needs, and no other."""
        stacker = self.stacker.apart()
        base, taken = tip, set[str]()
        repo, objects = stacker.repo, stacker.objects
        records = {record.id: record for record in self.records(run)} if needs else {}
        for need in (records[name] for name in needs if name in records and records[name].branch):
            theirs = repo.lookup(f"refs/heads/{need.branch}") or need.commit or tip
            commits = [it for it in stamped_commits(repo.git, run, theirs, tip) if it.stamp.task not in taken]
            for commit, parent, stamp in commits:
                taken.add(name := stamp.task or need.id)
                if parent == tip:
                    tip = commit
                    continue
                entries, message = diff_trees(repo.git, parent, commit), objects.message_of(commit)
                merges = records.get(name, need).merges
                work = Result((run, name), 0, entries, message, commit, "", merges=merges)
                stack, left_out = stacker.stack_up(tip, [work])
                if stack:
                    tip = stack[0].commit
                elif not isinstance(why := left_out[work.key], causes.NothingToLand):
                    hint = "in a new run, make one need the other"
                    raise NeedsConflict(f"of the tasks that it needs, {name} {why.reason}; {hint}")
        if tip != base:
            self.checks.pins.add(tip)
        return tip

    def land(self, job: Land) -> None:
        for result in filter(self.passes_gates, job.results):
            outcome = self._made_already(result.key[1]) or self._land(result, job.tip)
            if isinstance(outcome, tuple):
                self.report(Advanced(self.target, job.tip, [Stacked(result.key, outcome[0])], outcome[1]))
            else:
                self.report(Refused(self.target, result.key, outcome))

    def _land(self, result: Result, base: str) -> tuple[str, str] | causes.AnyCause:
        try:
            parent = self.start_for(base, result.key[0], result.needs)
        except NeedsConflict as conflict:
            return causes.GaveUp(str(conflict))
        branch = self._names.of(result.key[1])
        stack, left_out = self.stacker.stack_up(parent, [result])
        if not stack:
            return left_out[result.key]
        with Trials(self.checks, parent) as trials:
            _, _, tip, culprit, failure, of_all = Search(trials, self.stacker, [result], stack).verdict()
        if failure:
            is_blameless, log = culprit == "base", (of_all or failure).log
            return (
                causes.BaseFails(log=log) if is_blameless else causes.CheckFailed(failure.failure or "", log)
            )
        if refusal := advance_branch(self.stacker.repo, branch, tip):
            return causes.GaveUp(f"its branch could not be made: {refusal}")
        return stack[0].commit, branch
