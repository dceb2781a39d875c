"""Stacking results on the run's tip, and moving the tip to what passed the check."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from boundary.words import abridged
from supervisor.config.tasks import Task
from supervisor.git.commits import make_commit
from supervisor.git.letter_case import new_twins
from supervisor.git.refs import set_ref, tip_ref
from supervisor.git.trees import Conflict
from supervisor.run import blame
from supervisor.run.checker import explain_withheld
from supervisor.run.checks import Trial, run_check
from supervisor.run.context import Context
from supervisor.run.merging import Merger
from supervisor.run.results import Fate, Result


class Layer(NamedTuple):
    result: Result
    commit: str


class Lander:
    """Used by one thread at a time; `start` may be read from any."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._run = context.ledger.run
        self._merger = Merger(context)
        #: Results on a base that fails the check. Nobody can be blamed, so they are checked as one.
        self.provisional: list[Layer] = []
        self._provisional_trial: Trial | None = None
        #: The commit that a new child starts from.
        self.start = self._run.head

    def start_for(self, task: Task) -> str:
        return self.start

    def stack_up(self, parent: str, results: Sequence[Result]) -> tuple[list[Layer], list[Fate]]:
        """One commit per result, and the fates of those that do not apply or add nothing."""
        context = self._context
        layers, left_out = [], []
        tree = context.objects.tree_of(parent)
        for result in results:
            if marked := self._merger.marked(result):
                reason = f"left conflict markers in {abridged(marked)}"
                left_out.append(Fate(result.task, "failed", reason, retry=True))
                continue
            try:
                edited = self._merger.apply(tree, result)
            except Conflict as conflict:
                left_out.append(self._merger.fate_of(result, conflict))
                continue
            if edited == tree:
                left_out.append(Fate(result.task, "unchanged", "its changes are already there"))
                continue
            added = (entry.path for entry in result.entries if entry.new and not entry.old)
            if twins := new_twins(context.objects, tree, edited, added):
                clash = (
                    f"{abridged((' and '.join(pair) for pair in twins), 3)} differ only by case or accents"
                )
                if context.repo.flag("core.ignoreCase"):
                    reason = f"{clash}, and your disk cannot hold both"
                    left_out.append(Fate(result.task, "failed", reason, retry=True))
                    continue
                context.ledger.note(
                    f"with {result.task}, {clash}; a checkout on macOS or Windows cannot hold both"
                )
            tree, parent = edited, make_commit(context.repo.git, edited, parent, result.message, context.sign)
            layers.append(Layer(result, parent))
        return layers, left_out

    def land(self, results: Sequence[Result]) -> Iterator[Fate]:
        while results:
            layers, left_out = self.stack_up(self.start, results)
            if not layers:
                yield from left_out
                return
            # What was left out waits: the work in its way may yet fail, or else belongs in its next base.
            decided = set()
            for fate in self._decide(layers):
                decided.add(fate.task)
                yield fate
            results = [result for result in results if result.task not in decided]

    def _decide(self, layers: list[Layer]) -> Iterator[Fate]:
        """The fates of the layers up to the first that fails the check."""
        if self.provisional:
            yield from self._put_by(layers, None)
            return
        finding, trials = self._search(layers)
        if finding.culprit == "base":
            self._context.ledger.note(f"the base already fails the check: {trials[0].failure}")
            if advice := explain_withheld(self._context.checker.withheld(self._run.head, self._run.head)):
                self._context.ledger.note(advice)
            yield from self._put_by(layers, trials[len(layers)])
            return
        good = finding.good
        if good:
            yield from self.advance(layers[:good], trials[good].commit)
        if finding.culprit:
            _, failure, log = trials[good + 1]
            yield Fate(layers[good].result.task, "check_failed", failure, retry=True, check_log=log)

    def _search(self, layers: list[Layer]) -> tuple[blame.Finding, dict[int, Trial]]:
        trials: dict[int, Trial] = {}

        def passes(size: int) -> bool:
            trial = self.check(layers[:size], self._run.head)
            if size in trials and not trial.failure:
                self._context.ledger.note("the check failed and then passed on the same tree: it is flaky")
            trials[size] = trial
            return trial.failure is None

        return blame.find(len(layers), passes), trials

    def check(self, layers: Sequence[Layer], under: str) -> Trial:
        what = abridged((layer.result.task for layer in layers), 3) or "the tip alone"
        return run_check(self._context, layers[-1].commit if layers else under, under, what)

    def check_twice(self, layers: Sequence[Layer], under: str) -> Trial:
        trial = self.check(layers, under)
        return self.check(layers, under) if trial.failure else trial

    def _put_by(self, layers: list[Layer], trial: Trial | None) -> list[Fate]:
        self._context.pins.add(layers[-1].commit)
        self.provisional += layers
        self._provisional_trial = trial
        self.start = layers[-1].commit
        return [
            Fate(layer.result.task, "checking", "waits for the rest, as the base fails") for layer in layers
        ]

    def conclude(self) -> Iterator[Fate]:
        """Decides the provisional stack, once nothing more can run."""
        layers = self.provisional
        trial = self._provisional_trial or self.check_twice(layers, self._run.head)
        self.provisional, self.start = [], self._run.head
        if trial.failure:
            for layer in layers:
                yield Fate(layer.result.task, "check_failed", "base already fails", check_log=trial.log)
        else:
            yield from self.advance(layers, trial.commit)

    def advance(self, layers: Sequence[Layer], tip: str) -> list[Fate]:
        """The ref moves first: it decides what landed, and `--resume` mends the journal from it."""
        ledger = self._context.ledger
        set_ref(self._context.repo.git, tip_ref(self._run.id), tip)
        self._run.head = self.start = tip
        for layer in layers:
            ledger.tasks[layer.result.task].commit = layer.commit
        return [Fate(layer.result.task, "landed") for layer in layers]
