"""The supervisor's side of the hook: putting it where a child can run it, and reading what it did."""

import contextlib
import json
import os
import shlex
import shutil
import sys
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path

from boundary.words import abridged, count
from supervisor.agents.edit_hook.program import DENIALS_FILE, RULES_FILE
from supervisor.agents.edit_hook.rules import Rules
from supervisor.journal.logs import tail

#: Names the hook's script. Agent programs expand '$NAME' in their settings, so no path is written there.
VARIABLE = "SUPERVISE_EDIT_HOOK"
#: To these programs, a failure's exit status may mean "deny".
COMMAND = f'/bin/sh "$(printenv {VARIABLE})" || true'
PATIENCE_SECONDS = 30

_SOURCE = Path(__file__).parents[3]
_MODULES = {
    "boundary": ("patterns", "problems", "territory", "verdict", "words"),
    "supervisor": ("errors",),
    "supervisor/agents": (),
    "supervisor/agents/edit_hook": ("calls", "judging", "program", "rules", "territory"),
    "supervisor/git": ("command", "ignore_rules"),
    "supervisor/processes": ("plain",),
}
_START = (
    f"import sys; sys.path.append(sys.argv[1]); from {__package__}.program import main; main(sys.argv[2])"
)
_ERRORS_FILE = "errors"
#: A copy that a killed supervisor left may be of another version.
_COPY_NAME = f"hook-{uuid.uuid4().hex}"
_copying = threading.Lock()


def install(rules: Rules, folder: Path, shared: Path) -> Path:
    """Makes one child's hook in the new `folder`, and returns its script. `shared` serves all children."""
    folder.mkdir()
    (folder / RULES_FILE).write_text(rules.encode(), encoding="ascii")
    # A virtual environment may lie in the checkout. The Python that it was made from seldom does.
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    argv = [python, "-I", "-S", "-c", _START, str(_copy_of_program(shared)), str(folder)]
    script = folder / "hook.sh"
    script.write_bytes(os.fsencode(f"exec {shlex.join(argv)} 2>>{shlex.quote(str(folder / _ERRORS_FILE))}\n"))
    return script


def notes(script: Path) -> Iterator[str]:
    """What the user should know of a hook whose child has ended."""
    folder, calls = script.parent, list[dict[str, str]]()
    with contextlib.suppress(OSError, ValueError), (folder / DENIALS_FILE).open(encoding="ascii") as file:
        calls.extend(map(json.loads, file))
    if paths := {f"{path} ({why})": None for call in calls for path, why in call.items()}:
        yield f"it was denied {count(len(calls), 'edit')} outside its scope: {abridged(paths, 3)}"
    for line in tail(folder / _ERRORS_FILE, 1, 200):
        yield f"the hook on its edits failed, so only the verdict judged them: {line}"


def _copy_of_program(shared: Path) -> Path:
    """Where supervise is installed in the checkout, a workspace hides it, or shows the child's version."""
    copy = shared / _COPY_NAME
    with _copying:
        if not copy.exists():
            draft = copy.with_suffix(".draft")
            for package, modules in _MODULES.items():
                (draft / package).mkdir(parents=True, exist_ok=True)
                for module in ("__init__", *modules):
                    shutil.copyfile(_SOURCE / package / f"{module}.py", draft / package / f"{module}.py")
            draft.rename(copy)
    return copy
