"""Children of `supervise run` against a mock provider, with the gateway and without.

The provider is on loopback and does the counting. Each figure is from one run.

- 8 a second: each agent makes 15 requests of about 0.3 s. The limit is a token bucket that holds 8, and sends
  no `Retry-After`. Its headers, when on, are in OpenAI's format. Twelve agents start together, so four are
  refused before any header is back. Avoiding that would mean holding requests with no sign of a limit.
- Limit used: accepted requests, over the 8 at the start plus 8 a second until the last request. 429s: over
  all that the provider saw. In these rows the peer's agents retry 10 times, with the SDKs' back-off.
- Refused at random: accepted requests a second, with 45 from each agent. The peer has nothing refused.
- 50, 11 and 20 agents: the three hardest scenarios of HiveMind (arXiv 2604.17111), with a sliding window, and
  5 s standing for a minute. Errors are 502s, and connection resets for 5% of requests. The gateway's own
  waits are not scaled. HiveMind itself is not run.
- Median request: 300 short streamed replies by each route in turn, while 100 other streams each carry 10
  events a second.
"""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import model_client
from benchmarks.harness import Bench, Row, require

Rules = dict[str, Any]
LIMIT, CHILDREN, TURNS = 8, 12, 15
#: Seconds that stand for a minute in HiveMind's scenarios.
MINUTE = 5
HIVEMIND: list[tuple[str, int, int, Rules]] = [
    ("50 a minute", 50, 6, {"limit": 50}),
    (
        "60 a minute, 5 at once, 13% errors",
        11,
        8,
        {"limit": 60, "at_once": 5, "bad_gateways": 0.08, "resets": 0.05},
    ),
    (
        "20 a minute, 3 at once, 15% errors",
        20,
        10,
        {"limit": 20, "at_once": 3, "bad_gateways": 0.1, "resets": 0.05},
    ),
]


class Traffic(NamedTuple):
    """What the provider saw: each request's time and status, and a note from each child that finished."""

    seen: list[tuple[float, int]]
    notes: list[Any]

    @property
    def refused(self) -> float:
        return sum(status == 429 for _, status in self.seen) / len(self.seen)

    @property
    def used(self) -> float:
        """The allowance is one second's worth at the start, and the limit for each second after."""
        passed = sum(status == 200 for _, status in self.seen)
        return passed / (LIMIT * (1 + self.seen[-1][0] - self.seen[0][0]))


def traffic(bench: Bench, rules: Rules, gateway: str, children: int, *job: object) -> Traffic:
    root = Path(tempfile.mkdtemp(dir=bench.folder))
    bench.git(root, "init", "-q")
    (root / "README").write_text("A repository.\n")
    bench.git(root, "add", ".")
    bench.git(root, "commit", "-qm", "Start")
    serve = [sys.executable, "-m", "benchmarks.provider", json.dumps(rules)]
    source = Path(__file__).parents[2]
    with subprocess.Popen(serve, cwd=source, env=bench.env, stdout=subprocess.PIPE, text=True) as provider:
        try:
            url = provider.stdout.readline().strip() if provider.stdout else ""
            require(url, "the mock provider did not start")
            child = shlex.join(map(str, [sys.executable, "-I", "-S", model_client.__file__, url, *job]))
            tasks = [
                {"id": f"t{n}", "paths": [f"t{n}"], "run": f"{child} && touch t{n}"} for n in range(children)
            ]
            file = root.with_suffix(".yaml")
            file.write_text(
                json.dumps({"jobs": children, "gateway": gateway, "defaults": {"retries": 0}, "tasks": tasks})
            )
            argv = ["supervise", "run", str(file), "--check", "true"]
            env = bench.env | {"ANTHROPIC_BASE_URL": url}
            done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
            log = json.load(model_client.Client(url).send("GET", "/log"))
        finally:
            provider.kill()
    landed = len(list(root.glob("t*")))
    require(log["seen"] and landed == len(log["notes"]), f"{landed} tasks landed\n{done.stdout}{done.stderr}")
    return Traffic(log["seen"], log["notes"])


def finished(work: str, children: int, ours: Traffic, peer: Traffic) -> Row:
    cells = (f"{len(side.notes)} of {children}" for side in (ours, peer))
    return Row(work, *cells, len(ours.notes), "{:.0f} finish", at_least=children)


def eight_a_second(bench: Bench) -> Iterator[Row]:
    def side(gateway: str, retries: int, headers: bool) -> Traffic:
        return traffic(
            bench, {"limit": LIMIT, "headers": headers}, gateway, CHILDREN, "turns", TURNS, retries
        )

    with ThreadPoolExecutor(4) as pool:
        sides = [("pace", 0, False), ("pace", 0, True), ("off", 0, False), ("off", 10, False)]
        blind, told, bare, retrying = pool.map(lambda given: side(*given), sides)
    for name, ours, used, refused in (("unannounced", blind, 0.85, 0.15), ("in headers", told, 0.95, 0.02)):
        yield finished(f"12 agents, 8 a second, {name}", CHILDREN, ours, bare)
        peer = f"{retrying.used:.1%}, {len(retrying.notes)} finish"
        yield Row("The same: limit used", f"{ours.used:.1%}", peer, ours.used, "{:.0%}", at_least=used)
        cells = f"{ours.refused:.1%}", f"{retrying.refused:.1%}"
        yield Row("The same: 429s", *cells, ours.refused, "{:.1%}", at_most=refused)


def by_chance(bench: Bench) -> Iterator[Row]:
    def speed(rules: Rules) -> float:
        found = traffic(bench, rules, "pace", CHILDREN, "turns", 3 * TURNS, 0)
        require(len(found.notes) == CHILDREN, f"{len(found.notes)} of {CHILDREN} agents finished")
        return sum(status == 200 for _, status in found.seen) / (found.seen[-1][0] - found.seen[0][0])

    ours, ideal = speed({"by_chance": 0.15}), speed({})
    cells = f"{ours:.1f} a second", f"{ideal:.1f} a second"
    yield Row("12 agents, 15% of requests refused at random", *cells, ours / ideal, "{:.0%}", at_least=0.8)


def hivemind(bench: Bench) -> Iterator[Row]:
    def scenario(given: tuple[str, int, int, Rules]) -> Row:
        name, children, turns, rules = given
        rules = rules | {"window": MINUTE, "kind": "sliding"}
        ours, peer = (traffic(bench, rules, mode, children, "turns", turns, 0) for mode in ("pace", "off"))
        return finished(f"{children} agents of {turns} turns, {name}", children, ours, peer)

    with ThreadPoolExecutor(len(HIVEMIND)) as pool:
        yield from pool.map(scenario, HIVEMIND)


def latency(bench: Bench) -> Iterator[Row]:
    notes = traffic(bench, {}, "pace", 1, "latency", 100, 300).notes
    require(notes and notes[0]["open"] == 100, "100 streams did not stay open")
    ours, peer = (statistics.median(notes[0][side]) * 1000 for side in ("ours", "peer"))
    cells = f"{ours:.2f} ms", f"{peer:.2f} ms"
    yield Row("Median request, 100 streams open", *cells, ours - peer, "{:.1f} ms added", at_most=3)


def measure(bench: Bench) -> Iterator[Row]:
    yield from eight_a_second(bench)
    yield from by_chance(bench)
    yield from hivemind(bench)
    yield from latency(bench)
