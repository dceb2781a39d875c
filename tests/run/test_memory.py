"""What a run built is let go at its end, since a report or the next trial of a comparison needs the room."""

import sys

from tests.run.project import EDIT_A, task

#: Runs the command that follows it, and then lists the kinds of object that are still alive.
CENSUS = """
import gc, os, runpy, sys
from pathlib import Path

sys.argv.pop(0)
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    gc.unfreeze()
    gc.collect()
    Path(os.environ["OUT"], "alive").write_text(" ".join({type(it).__name__ for it in gc.get_objects()}))
"""


def test_workspaces_and_the_machine_do_not_outlive_their_run(project):
    project.box.prefix = [sys.executable, "-c", CENSUS]
    project.run(task("a", EDIT_A))
    alive = set((project.outside / "alive").read_text().split())
    assert "Stopper" in alive
    assert not {name for name in alive if name.endswith(("Workspaces", "MachineState", "Assembly"))}
