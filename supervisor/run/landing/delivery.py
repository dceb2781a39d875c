"""The job `Deliver`: bringing checked commits, and no others, to the branch that they are meant for."""

from pathlib import Path

from msgspec.structs import replace

from boundary.words import abridged
from supervisor.git.branches import advance_branch, drop_branch, fast_forward, paths_in_the_way
from supervisor.git.commits import Stamped, commits_between
from supervisor.git.entries import diff_trees
from supervisor.git.preflight import operation_in_progress
from supervisor.git.refs import ROOT, run_branch, set_ref, tip_ref
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.run.landing.lander import Lander
from supervisor.run.landing.saved_work import SavedWork
from supervisor.run.landing.sifting import sift
from supervisor.run.machine.events import BranchMoved, Deliver, Delivered, Key, Noted, Result, Stacked, Trial

_TRIES = 4  # the user may commit again while we check


class Delivery:
    """`tip` has the `commits`. Both change if the work has to be stacked again."""

    def __init__(self, lander: Lander, saved: SavedWork, tip: str, commits: list[Stacked]) -> None:
        self._lander, self._saved, self._repo, self._target = lander, saved, saved.repo, lander.target
        self.tip, self.commits = tip, commits
        #: Those that reached the branch without the rest, and its head then.
        self._early: tuple[list[Key], str | None] = [], None

    def run(self, job: Deliver) -> Delivered | BranchMoved:
        repo, branch = self._repo, self._target.branch or ""
        obstacle = self._move(branch, job.built_on) if job.moves else None
        if isinstance(obstacle, BranchMoved):
            return obstacle
        has_arrived = job.moves and not obstacle
        if not has_arrived and not job.is_last:
            return Delivered(None, obstacle, *self._early)
        for run, head in job.replaces.items():
            if has_arrived or run == self._target.run:
                set_ref(repo.git, tip_ref(run), self.tip)
                if run_branch(run) != branch:
                    drop_branch(repo, run_branch(run), head)
        if has_arrived:
            return Delivered(branch, None)
        for (run, task), commit in self.commits:
            if run != self._target.run:  # `land RUN` takes only that run's own work, and may drop its branch
                set_ref(repo.git, f"{ROOT}/{run}/landings/{commit}", commit)
                self._note(f"{task} is not on {branch} either; `supervise run --resume` delivers it")
        if refusal := advance_branch(repo, own := run_branch(self._target.run), self.tip):
            self._note(f"{own} cannot take these commits too, so they are kept as {self._target.ref}")
        return Delivered(None if refusal else own, obstacle, *self._early)

    def _move(self, branch: str, built_on: str | None) -> str | BranchMoved | None:
        """Returns what is in the way, if anything is."""
        repo, ref = self._repo, f"refs/heads/{branch}"
        checkout = Repository.find(Path(self._target.checkout)) if self._target.checkout else repo
        for _ in range(_TRIES):
            if (head := repo.lookup(ref)) is None:
                if not self._target.may_create:
                    return f"{branch} is gone"
                return self.stack_on(self._target.base) or advance_branch(repo, branch, self.tip)
            if built_on and head not in (built_on, self.tip):
                return BranchMoved(head)
            before = self.tip
            if (obstacle := self.stack_on(head)) or self.tip == head:
                return obstacle
            if self.tip != before:  # that took a check, during which the branch may have moved again
                continue
            if self._target.may_create:
                obstacle = advance_branch(repo, branch, self.tip)
            elif (obstacle := self._fast_forward(checkout, head, self.tip)) and repo.lookup(ref) == head:
                self._move_part_of_the_way(checkout, head)
                return obstacle
            if obstacle is None or repo.lookup(ref) == head:
                return obstacle
        return f"{branch} keeps moving"

    def _fast_forward(self, checkout: Repository, head: str, tip: str) -> str | None:
        paths = [entry.path for entry in diff_trees(self._repo.git, head, tip)]
        self._lander.checks.checker.workspaces.hide(paths)
        if obstacle := fast_forward(checkout, self._target.branch or "", head, tip):
            return obstacle
        discard, setup = self._saved.ownership.discard, self._saved.ownership.spec.setup
        if changed := [path for path in paths if path in discard]:
            self._note(
                f"{abridged(changed)} changed, so reinstall your dependencies{f': {setup}' if setup else ''}"
            )
        return None

    def _move_part_of_the_way(self, checkout: Repository, head: str) -> None:
        """Delivers what keeps clear of the user's uncommitted work. The rest waits on top of that."""
        lander, git, objects = self._lander, self._repo.git, self._saved.objects
        if len(self.commits) < 2 or checkout.current_branch() != self._target.branch:
            return
        if operation_in_progress(checkout):
            return
        if not (blocked := paths_in_the_way(checkout, diff_trees(git, head, self.tip))):
            return
        results = self._results(self._own_commits(commits_between(git, self.tip, head)))
        waiting = {it.key for it in results if it.paths & blocked}

        def keeps_clear(tip: str) -> bool:
            return blocked.isdisjoint(entry.path for entry in diff_trees(git, head, tip))

        if not (first := sift(lander, head, results, waiting, keeps_clear)):
            return
        going = {key for key, _ in first.stack}
        rest, left_out = lander.stacker.stack_up(first.tip, [it for it in results if it.key not in going])
        if left_out or not rest:
            return
        trial = Trial(rest[-1].commit)
        if objects.tree_of(trial.commit) != objects.tree_of(self.tip):  # else this very tree has passed
            trial = lander.run_checks(rest, first.tip)
        if trial.failure:
            return
        self.tip, self.commits = trial.commit, first.stack + rest
        lander.advance(self.commits, self.tip)
        if not self._fast_forward(checkout, head, first.tip):
            self._early, self.commits = ([key for key, _ in first.stack], first.tip), rest

    def stack_on(self, head: str) -> str | None:
        """Makes the tip `head` plus our commits alone, so what the user dropped does not come back."""
        repo, target, keys = self._repo, self._target, {commit: key for key, commit in self.commits}
        known = (head, target.base) if target.brings_base else (head,)
        ahead = commits_between(repo.git, self.tip, *known)
        own = [commit for commit in ahead if commit.id in keys]
        others = [stamp for commit, _, stamp in ahead if commit not in keys]
        is_ours = own and own[0] is ahead[0] and all(stamp.run and not stamp.task for stamp in others)
        if is_ours and (own[0].parent == head or (target.brings_base and repo.is_ancestor(head, self.tip))):
            return None
        left_behind = {(run, task) for run, task, _ in others if run and task}
        if left_behind and (lack := self._saved.lost_need(target, head, keys.values(), left_behind)):
            return f"{lack[0]} needs {lack[1]}, which is not on {target.branch}"
        return self._restack(self._results(self._own_commits(ahead)), head)

    def _own_commits(self, among: list[Stamped]) -> dict[Key, str]:
        keys = {commit: key for key, commit in self.commits}
        return {keys[commit.id]: commit.id for commit in among if commit.id in keys}

    def _results(self, own: dict[Key, str]) -> list[Result]:
        """`regenerate` runs again, so its commits are left behind."""
        runs = {run for run, _ in own}
        records = {(run, task.id): task for run in runs for task in self._saved.journal.tasks(run)}
        results = []
        for key, commit in own.items():
            record = records[key]
            given = None if record.terms.force else record.definition
            needs = (*given.needs, *given.after) if given else ()
            results.append(
                replace(self._saved.result_of(key[0], record, commit, needs), exact=record.approved)
            )
        return results

    def _restack(self, results: list[Result], head: str) -> str | None:
        lander, branch = self._lander, self._target.branch
        stack, left_out = lander.stacker.stack_up(head, results)
        for key, cause in left_out.items():
            if not isinstance(cause, causes.NothingToLand):
                return f"{branch} has moved, and {key[1]} {cause.reason}"
        tip, failure, log, _ = lander.run_checks(stack, head) if stack else Trial(head)
        if failure:
            return f"{branch} has moved, and there {failure} (see {self._repo.state_dir / (log or '')})"
        self.tip, self.commits = tip, stack + [Stacked(key, head) for key in left_out]
        lander.advance(self.commits, tip)
        if results:
            self._note(f"{branch} moved during the run, so the work was stacked on it again")
        return None

    def _note(self, note: str) -> None:
        self._lander.report(Noted(note, self._target))
