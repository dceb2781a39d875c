"""Shell tasks on a Dask cluster with TLS, whose workers each have a network namespace.

Each worker has one slot, there is no check, and each figure is one run. The supervisor, the scheduler and the
workers share the cores, so a busy machine or a slower build of Python may miss the target. The bytes are all
that a worker's link received during a run of one task, in the repository of the suite `run`.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Cost, Row, Sample, faster
from benchmarks.monorepo import PACKAGES, generate, source_file
from benchmarks.runs import Runs, edit, small_repository
from tests.cluster.machines import Cluster


@contextlib.contextmanager
def _cluster(bench: Bench, name: str, workers: int) -> Iterator[Cluster]:
    (folder := bench.folder / name).mkdir()
    with contextlib.closing(Cluster(folder)) as cluster:
        for number in range(workers):
            cluster.add(f"w{number}")
        cluster.start()
        yield cluster


def _land(runs: Runs, cluster: Cluster, packages: list[str], first: str = ":") -> Sample:
    (file := runs.bench.folder / "tasks.yaml").write_text(
        json.dumps({"tasks": [edit(it, first) for it in packages]})
    )
    runs.bench.env |= cluster.variables
    argv: list[object] = [*cluster.hub.prefix, "supervise", "run", file, "--workers", cluster.address]
    return runs.landing(argv, list(map(source_file, packages)))


def sleepers(bench: Bench) -> Iterator[Row]:
    runs = Runs(bench, small_repository(bench, "small", 40))
    with _cluster(bench, "four", 4) as four, _cluster(bench, "one", 1) as one:
        for when in ("their first run", "a later run"):
            ours, peer = (_land(runs, cluster, PACKAGES[:40], "sleep 2") for cluster in (four, one))
            yield faster(f"40 shell tasks of 2 s on 4 workers, against 1: {when}", ours, peer, at_least=3.4)


def bytes_sent(bench: Bench) -> Row:
    runs, sent = Runs(bench, generate(bench)), []
    with _cluster(bench, "counted", 1) as cluster:

        def received() -> int:
            table = Path(f"/proc/{cluster.workers['w0'].namespace.pid}/net/dev").read_text()
            return int(table.partition("uplink:")[2].split()[0])

        for package in PACKAGES[:2]:
            before = received()
            _land(runs, cluster, [package])
            sent.append(received() - before)
    first, later = sent
    sizes, costs = (f"{later / 1e3:,.0f} kB", f"{first / 1e3:,.0f} kB"), (Cost(later / 1e3, "kB"),)
    work = "Bytes sent for a later one-file job, against the first"
    return Row(work, *sizes, later / first, "{:.2%}", at_most=0.01, costs=costs)


def measure(bench: Bench) -> Iterator[Row]:
    yield from sleepers(bench)
    yield bytes_sent(bench)
