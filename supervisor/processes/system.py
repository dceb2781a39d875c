"""What differs between Linux and macOS, and the switch that makes Linux act as macOS does."""

import os
import sys

PORTABLE = "SUPERVISE_PORTABLE"
_SYSTEM_PROGRAMS = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/libexec/")


def is_portable() -> bool:
    """Whether every mechanism that only Linux has is switched off."""
    return os.environ.get(PORTABLE, "0") not in ("", "0")


def is_linux() -> bool:
    """Whether Linux's own mechanisms may be used."""
    return sys.platform == "linux" and not is_portable()


def macos_hides_environment(program: str) -> bool:
    return program.startswith(_SYSTEM_PROGRAMS)
