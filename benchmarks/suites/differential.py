"""One task of each real program against each misbehaving provider, with the gateway and without.

The rule for `pace`: what finishes with `off` finishes with it, in at most 1.2x the time, and what fails at
once still does, in the provider's own words. A refusal in new words takes some tries to tell from a limit.

Each time is the whole run's, and the median of three. The programs' own back-off is random, so rows with an
error vary. `make test-agents` plays the same cases, and compares outcomes, attempts and words.
"""

import itertools
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, Sample, require, side_by_side, within
from tests.agents import install
from tests.agents.real.differential import BEHAVIOURS, PAIRS, play


def measure(bench: Bench) -> Iterator[Row]:
    install.main()
    numbers = itertools.count()

    def timed(name: str, program: str, gateway: str) -> Sample:
        played = play(bench.folder / str(next(numbers)), name, program, gateway)
        is_as_meant = (played.task["state"] == "landed") == (BEHAVIOURS[name].words is None)
        require(is_as_meant, f"{program}, {name}, {gateway}: {played.task['state']}: {played.task['reason']}")
        return Sample(played.seconds, 0, 0, "")

    for name, program in PAIRS:
        sides = (
            lambda mode=mode, name=name, program=program: timed(name, program, mode)
            for mode in ("pace", "off")
        )
        ours, peer = side_by_side(*sides, rounds=3)
        yield within(f"{program}: {name}", ours, peer, at_most=None if BEHAVIOURS[name].words else 1.2)
