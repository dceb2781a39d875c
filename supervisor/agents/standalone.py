"""Running a small program of ours within a workspace: from a copy, and with only the standard library.

Where supervise is installed in the checkout, a workspace hides it, or shows the child's version.
"""

import os
import shlex
import shutil
import sys
import threading
import uuid
from pathlib import Path

_SOURCE = Path(__file__).parents[2]
#: All that those programs may import.
_MODULES = {
    "boundary": ("patterns", "problems", "territory", "verdict", "words"),
    "supervisor": ("errors",),
    "supervisor/agents": (),
    "supervisor/agents/edit_hook": ("approving", "calls", "judging", "program", "rules", "territory"),
    "supervisor/agents/mailbox": ("program",),
    "supervisor/git": ("command", "ignore_rules"),
    "supervisor/processes": ("plain",),
}
#: A copy that a killed supervisor left may be of another version.
_COPY_NAME = f"hook-{uuid.uuid4().hex}"
_copying = threading.Lock()


def shell_command(module: str, function: str, folder: Path, shared: Path) -> str:
    """Calls the function with `folder` and any further words. The copy in `shared` serves all children."""
    # A virtual environment may lie in the checkout. The Python that it was made from seldom does.
    python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    start = f"import sys; sys.path.append(sys.argv[1]); import {module} as it; it.{function}(*sys.argv[2:])"
    return shlex.join([python, "-I", "-S", "-c", start, str(_copy(shared)), str(folder)])


def _copy(shared: Path) -> Path:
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
