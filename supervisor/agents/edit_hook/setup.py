"""The supervisor's side of the hook: putting it where a child can run it, and reading what it did."""

import contextlib
import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from boundary.words import abridged, count
from supervisor.agents.edit_hook import program
from supervisor.agents.edit_hook.program import DENIALS_FILE, RULES_FILE
from supervisor.agents.edit_hook.rules import Rules
from supervisor.agents.standalone import shell_command
from supervisor.journal.logs import tail

#: Names the hook's script. Agent programs expand '$NAME' in their settings, so no path is written there.
VARIABLE = "SUPERVISE_EDIT_HOOK"
#: To these programs, a failure's exit status may mean "deny".
COMMAND = f'/bin/sh "$(printenv {VARIABLE})" || true'
PATIENCE_SECONDS = 30

_ERRORS_FILE = "errors"


def install(rules: Rules, folder: Path, shared: Path) -> Path:
    """Makes one child's hook in the new `folder`, and returns its script. `shared` serves all children."""
    folder.mkdir()
    script, command = folder / "hook.sh", shell_command(program.__name__, "main", folder, shared)
    script.write_bytes(os.fsencode(f"exec {command} 2>>{shlex.quote(str(folder / _ERRORS_FILE))}\n"))
    set_rules(script, rules)
    return script


def set_rules(script: Path, rules: Rules) -> None:
    """Safe while the child runs."""
    (draft := script.with_name("rules.draft")).write_text(rules.encode(), encoding="ascii")
    draft.rename(script.with_name(RULES_FILE))


def notes(script: Path) -> Iterator[str]:
    """What the user should know of a hook whose child has ended."""
    folder, calls = script.parent, list[dict[str, str]]()
    with contextlib.suppress(OSError, ValueError), (folder / DENIALS_FILE).open(encoding="ascii") as file:
        calls.extend(map(json.loads, file))
    if paths := {f"{path} ({why})": None for call in calls for path, why in call.items()}:
        yield f"it was denied {count(len(calls), 'edit')} outside its scope: {abridged(paths, 3)}"
    for line in tail(folder / _ERRORS_FILE, 1, 200):
        yield f"the hook on its edits failed, so only the verdict judged them: {line}"
