"""The public names of `boundary` stay where they were released, and take the same arguments."""

import inspect
import pkgutil

from tests.harness import FIXTURES


def fault(line):
    name, called, arguments = line.removesuffix(")").partition("(")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return f"{name} is gone"
    if not called:
        return None
    released = arguments.split(", ") if arguments else []
    now = [p for p in inspect.signature(found).parameters.values() if p.name != "self"]
    required = [p for p in now[len(released) :] if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    if required or [p.name for p in now[: len(released)]] != released:
        return f"{line} now takes {[p.name for p in now]}"
    return None


def test_every_released_name_is_still_there():
    lines = (FIXTURES / "released" / "boundary.txt").read_text().splitlines()
    assert lines
    assert list(filter(None, map(fault, lines))) == []
