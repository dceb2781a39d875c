"""Our own limit on open files. Each running command takes several, and macOS starts a program with 256."""

import contextlib
import functools
import resource

#: Some releases of macOS refuse more than OPEN_MAX, the second of these, even with no hard limit.
_WANTED = (65_536, 10_240)


@functools.cache
def raise_limit() -> int:
    """Raises the soft limit, once. Returns the user's own, which commands get back."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED:
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft == resource.RLIM_INFINITY or soft >= limit:
            break
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
            break
    return soft
