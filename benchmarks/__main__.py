"""`python -m benchmarks [SUITE...]` prints the tables of docs/reference/benchmarks.md.

The variables AGAINST and ROUNDS, which `make` passes on, ask for a comparison with another `supervise`.

AGAINST is a commit, or the path of a `supervise` in a virtual environment. Each side is installed with the
dependencies that it pins. They take turns row by row, and swap who goes first. Figures are medians over
ROUNDS, so a row that is measured once needs several. Only rows with `costs` are compared, and `checks` and
`cluster` need a version that has those features.
"""

import importlib
import os
import pkgutil
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from benchmarks import suites
from benchmarks.against import Suite, compare
from benchmarks.harness import HEADING, Row, WrongResult, temporary_bench
from benchmarks.installs import install_checkout, install_commit


def machine() -> str:
    git = subprocess.check_output(["git", "--version"], text=True).split()[2]
    return (
        f"{os.cpu_count()} {platform.machine()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"{platform.system()}, git {git}, Python {platform.python_version()}; "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )


def alone(suite: Suite) -> Iterator[Row]:
    with temporary_bench() as bench:
        yield from suite(bench)


def print_tables(names: list[str], heading: str, rows_of: Callable[[Suite], Iterator[Row]]) -> int:
    """A missed target is marked, but only a wrong result fails: timings depend on the machine."""
    print(f"Measured on {machine()}.")
    status = 0
    for name in names:
        print(f"\n## `{name}`\n\n{heading}", flush=True)
        try:
            for row in rows_of(importlib.import_module(f"{suites.__name__}.{name}").measure):
                print(row, flush=True)
        except WrongResult as error:
            print(f"error: wrong result in {name}: {error}", file=sys.stderr)
            status = 1
    return status


def refuse(complaint: str) -> int:
    print(f"error: {complaint}", file=sys.stderr)
    return 2


def main(asked: list[str], against: str | None, rounds: str) -> int:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    if unknown := set(asked).difference(known):
        return refuse(f"there is no suite {min(unknown)}; choose from {', '.join(known)}")
    if not against:
        return print_tables(asked or known, HEADING, alone)
    if not rounds.isdecimal() or not int(rounds):
        return refuse(f"ROUNDS is '{rounds}'; give a whole number from 1")
    with tempfile.TemporaryDirectory(prefix="supervise-installs-") as folder:
        theirs = Path(against).resolve()
        try:
            if not (theirs.is_file() and theirs.name == "supervise"):
                theirs = install_commit(against, Path(folder, "theirs"))
            ours = install_checkout(Path(folder, "ours"))
        except subprocess.CalledProcessError:
            return refuse("cannot install both sides; AGAINST is a commit, or the path of a `supervise`")
        heading = HEADING.replace("Peer", f"`{against}`")
        return print_tables(asked or known, heading, lambda suite: compare(suite, ours, theirs, int(rounds)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], os.environ.get("AGAINST"), os.environ.get("ROUNDS", "1")))
