"""What package managers and build tools must be told, so that they work in a workspace as in the checkout.

They go wrong in three ways: they keep state outside the checkout under its path, they link files from a
store that the checkout links to as well, or they trust one path alone.
"""

import os
import sys
from pathlib import Path

from supervisor.workspaces.toolchains.node import Yarn, pnpm_variables
from supervisor.workspaces.toolchains.projects import Projects, read_toml
from supervisor.workspaces.toolchains.python import PythonEnvironments
from supervisor.workspaces.toolchains.trust import Trust


def overlay_variables(projects: Projects) -> dict[str, str]:
    """What to set for every command in an overlay."""
    # A build daemon that runs outside the namespace would work on the real checkout.
    gradle = f"{os.environ.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".lstrip()
    switches = {"GRADLE_OPTS": gradle, "NX_DAEMON": "false", "TURBO_DAEMON": "false"}
    switches |= {"MSBUILDDISABLENODEREUSE": "1", "UseSharedCompilation": "false"}  # .NET's two kinds
    if "sccache" in os.environ.get("RUSTC_WRAPPER", ""):
        switches["RUSTC_WRAPPER"] = ""
    return switches | _Toolchains(projects).variables(projects.root)


def with_lent_environments(projects: Projects, setup: str | None) -> str | None:
    """`setup`, after the steps that bring into the workspace what a manager keeps outside the checkout."""
    steps = [*PythonEnvironments(projects).lending_steps(), *Yarn(projects).lending_steps()]
    return "\n".join(filter(None, [*steps, setup])) or None


class CopyToolchains:
    """What to set for a command in a copy."""

    def __init__(self, projects: Projects) -> None:
        self._common, self._trust = _Toolchains(projects), Trust(projects)
        # Bun clones on macOS. Elsewhere it makes hard links, and only a flag can tell it not to.
        self._bun_links = sys.platform != "darwin" and bool(projects.holding("bun.lock", "bun.lockb"))

    def variables(self, root: Path) -> dict[str, str]:
        found = self._common.variables(root) | self._trust.carry_over(root)
        if self._bun_links:
            found["BUN_INSTALL_CACHE_DIR"] = str(_scratch(root) / "bun")
        return found


class _Toolchains:
    """The tools' settings that hold for both kinds of workspace."""

    def __init__(self, projects: Projects) -> None:
        self._pnpm, self._yarn = pnpm_variables(projects), Yarn(projects)
        self._python = PythonEnvironments(projects)
        self._shared_target = _cargo_builds_outside(projects)

    def variables(self, root: Path) -> dict[str, str]:
        found = self._pnpm | self._yarn.variables(root) | self._python.variables(root, _scratch(root))
        if self._shared_target:
            found["CARGO_TARGET_DIR"] = str(_scratch(root) / "cargo")
        return found


def _scratch(root: Path) -> Path:
    """A place that is never collected and starts empty, since each lease gets a new `.git`."""
    return root / ".git" / "toolchains"


def _cargo_builds_outside(projects: Projects) -> bool:
    """Whether Cargo's build directory lies outside the checkout.

    Cargo goes by paths and times, so there it would take another workspace's build for this one's.
    """
    if not projects.holding("Cargo.toml"):
        return False
    home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    named = os.environ.get("CARGO_TARGET_DIR") or os.environ.get("CARGO_BUILD_TARGET_DIR")
    if named:
        return projects.is_outside(projects.root / named)
    for folder in (*(above / ".cargo" for above in (projects.root, *projects.root.parents)), home):
        build = read_toml(folder / "config.toml").get("build")
        if isinstance(build, dict) and isinstance(target := build.get("target-dir"), str):
            return projects.is_outside(folder.parent / target)
    return False
