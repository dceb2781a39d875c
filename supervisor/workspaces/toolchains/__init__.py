"""What package managers and build tools must be told, so that they work in a workspace as in the checkout."""

import os

from supervisor.git.repository import Repository


def overlay_variables(repo: Repository) -> dict[str, str]:
    """A build daemon that runs outside the namespace would work on the real checkout."""
    gradle = f"{os.environ.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".lstrip()
    switches = {"GRADLE_OPTS": gradle, "NX_DAEMON": "false", "TURBO_DAEMON": "false"}
    if "sccache" in os.environ.get("RUSTC_WRAPPER", ""):
        switches["RUSTC_WRAPPER"] = ""
    return switches
