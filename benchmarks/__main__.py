"""`python -m benchmarks [SUITE...]` prints the tables of docs/benchmarks.md."""

import importlib
import os
import pkgutil
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks import suites
from benchmarks.harness import HEADING, Bench, WrongResult


def machine() -> str:
    git = subprocess.check_output(["git", "--version"], text=True).split()[2]
    return (
        f"{os.cpu_count()} {platform.machine()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"{platform.system()}, git {git}, Python {platform.python_version()}; "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )


def main(asked: list[str]) -> int:
    """A missed target is marked, but only a wrong result fails: timings depend on the machine."""
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    if unknown := set(asked).difference(known):
        print(f"error: there is no suite {min(unknown)}; choose from {', '.join(known)}", file=sys.stderr)
        return 2
    print(f"Measured on {machine()}.")
    status = 0
    for name in asked or known:
        print(f"\n## `{name}`\n\n{HEADING}", flush=True)
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        with tempfile.TemporaryDirectory(prefix="supervise-bench-") as folder:
            try:
                for row in suite.measure(Bench(Path(folder).resolve())):
                    print(row, flush=True)
            except WrongResult as error:
                print(f"error: wrong result in {name}: {error}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
