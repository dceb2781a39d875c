"""Whether the agent programs on PATH are the versions that their presets were tested with."""

import os
import re
from pathlib import Path

from supervisor.agents.events import one_line
from supervisor.agents.protocol import Preset
from supervisor.processes.plain import run_plain

PATIENCE_SECONDS = 10
_VERSION = re.compile(r"(?<![\d.])(\d{1,9}(?:\.\d{1,9}){2})(-[\w.-]{1,40})?")
_QUICK = {"GEMINI_CLI_NO_RELAUNCH": "true"}  # saves a second Node process


def version_warning(preset: Preset, root: Path) -> str | None:
    """How the program differs from the tested one, or why that is unknown."""
    program, tested = preset.PROGRAM, preset.TESTED
    unknown = f"{program} may not be the tested version, {tested}: `{program} --version`"
    try:
        done = run_plain([program, "--version"], root, os.environ | _QUICK, timeout=PATIENCE_SECONDS)
    except TimeoutError:
        return f"{unknown} gave no answer in {PATIENCE_SECONDS}s"
    except OSError as error:
        return f"{unknown} could not start: {error.strerror}"
    if done.status:
        return f"{unknown} failed: {one_line(done.complaint)}"
    if not (found := _VERSION.search(done.stdout.decode(errors="replace"))):
        return f"{unknown} named none"
    if found[0] == tested:
        return None
    is_newer = _numbers(found[1]) > _numbers(tested)  # a pre-release comes before its release
    return f"{program} {found[0]} is {'newer' if is_newer else 'older'} than the tested version, {tested}"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
