"""A repository's real changes through `supervise run`, eight at a time, beside one at a time.

The changes are those that `plan` reads. Each batch starts from the commit before it, with what `plan --write`
proposes there, less the commands. An agent sleeps, then makes its change on whatever its workspace holds,
with its own lines winning. By waiting and by merging every task must land, and a file that one task alone
changed must end up as it did in history.

- Speed-up: tasks over rounds, where a round is one agent's time on the longest chain of attempts. The
  supervisor's own time is not counted. On a busy machine, results may land in another order and take a round
  more or less.
- `wait`: the scope is every owner that the change touches. One that touches a reserved path is exclusive.
- `merge`: the scope is every path. Reruns are the further attempts, over the tasks.
- `owner`: the share that lands with the owner of most of its files as scope.
- The estimate is `plan`'s, in a clone that has these changes alone.

CLONES names full clones, which are only read (this project). BATCHES is how many batches of each (10),
REPLAYS which kinds to run (`merge wait owner`), and CHILD_SECONDS how long an agent sleeps (3).
"""

import os
import shlex
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import Bench, Row, require
from benchmarks.replay.batch import Outcome, all_owners, everything, main_owner, run_batch, total
from benchmarks.replay.clone import Clone
from boundary.backtest import batches
from tests.harness import PROJECT, SUPERVISE

SCOPINGS = {"merge": everything, "wait": all_owners, "owner": main_owner}
_SPEEDUP, _SHARE = "{:.2f}x as fast", "{:.0%}"


def _speedup(outcome: Outcome) -> float:
    return outcome.tasks / outcome.rounds


def _share(outcome: Outcome) -> float:
    return outcome.landed / outcome.tasks


def _speedup_rows(name: str, overlap: str, outcome: Outcome, estimate: dict) -> Iterator[Row]:
    require(_share(outcome) == 1, f"{name}: only {outcome.landed} of {outcome.tasks} tasks landed")
    reruns = outcome.attempts / outcome.tasks - 1
    ours = f"{outcome.rounds} rounds, {reruns:.0%} reruns, {outcome.intact:,} files intact"
    yield Row(f"{name}, `overlap: {overlap}`", ours, f"{outcome.tasks} rounds", _speedup(outcome), _SPEEDUP)
    guess, real = estimate["speedup"][overlap], _speedup(outcome)
    work = f"`plan`'s estimate from {estimate['changes']} changes, against that"
    yield Row(work, f"{guess:.2f}x", f"{real:.2f}x", guess / real, "{:.2f}x", at_least=0.8, at_most=1.2)


def replay(
    bench: Bench, paths: Sequence[Path], most_batches: int, kinds: Sequence[str], seconds: float
) -> Iterator[Row]:
    clones = [(clone := Clone(bench, path), clone.changes(most_batches)) for path in paths]
    outcomes: dict[str, list[Outcome]] = {kind: [] for kind in SCOPINGS}
    for clone, changes in clones:
        name, estimate = f"{clone.path.name} at `{changes[0].commit[:7]}`", clone.estimate(changes)
        for kind in kinds:
            lasting = 0 if kind == "owner" else seconds  # the verdict does not depend on timing
            outcome = total(run_batch(bench, clone, b, SCOPINGS[kind], lasting) for b in batches(changes))
            outcomes[kind].append(outcome)
            if kind == "owner":
                cells = f"{outcome.landed} land", f"{outcome.tasks} changes"
                yield Row(f"{name}, with the main owner as scope", *cells, _share(outcome), _SHARE)
            else:
                yield from _speedup_rows(name, kind, outcome, estimate)
    if len(merged := outcomes["merge"]) > 1:
        median = statistics.median(map(_speedup, merged))
        yield Row("Median speed-up with `overlap: merge`", "", "", median, _SPEEDUP, at_least=5)
    if len(owned := outcomes["owner"]) > 1:
        mean = statistics.mean(map(_share, owned))
        yield Row("Mean share that lands with the main owner as scope", "", "", mean, _SHARE, at_least=0.75)


def _number(variable: str, default: int, least: int) -> int:
    text = os.environ.get(variable) or str(default)
    require(text.isdecimal() and int(text) >= least, f"{variable} is '{text}'; give a number from {least}")
    return int(text)


def measure(bench: Bench) -> Iterator[Row]:
    if bench.supervise != SUPERVISE:  # no row is a cost to compare with another version
        return
    paths = [Path(word).expanduser().resolve() for word in shlex.split(os.environ.get("CLONES", ""))]
    kinds = list(dict.fromkeys(os.environ.get("REPLAYS", "").split() or SCOPINGS))
    require(set(kinds) <= set(SCOPINGS), f"REPLAYS is '{' '.join(kinds)}'; choose from {', '.join(SCOPINGS)}")
    yield from replay(
        bench, paths or [PROJECT], _number("BATCHES", 10, 2), kinds, _number("CHILD_SECONDS", 3, 1)
    )
