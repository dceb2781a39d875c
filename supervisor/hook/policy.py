"""The ownership that applies, without parsing YAML on every call."""

import os

import msgspec

import boundary
from boundary.ownership import OWNERSHIP_FILE, Ownership, OwnershipSpec
from boundary.patterns import Pattern
from supervisor.hook.checkout import Checkout


def current_ownership(checkout: Checkout) -> Ownership:
    path = os.path.join(checkout.root, OWNERSHIP_FILE)
    if not os.path.lexists(path):
        from pathlib import Path

        from supervisor.git.repository import Repository
        from supervisor.planning.policy import proposed_ownership

        return proposed_ownership(Repository.find(Path(checkout.root)))
    with open(path, "rb") as file:
        source = file.read()
    # The key is the whole file and the parser's version, so an entry is never stale.
    key = b"%d %d\n%b" % (_parser_stamp(), len(source), source)
    cache = os.path.join(checkout.state_dir, "ownership.cache")
    try:
        with open(cache, "rb") as file:
            kept = file.read()
        if kept.startswith(key):
            return Ownership(msgspec.json.decode(kept[len(key) :], type=OwnershipSpec, dec_hook=_pattern))
    except (OSError, msgspec.DecodeError):
        pass

    from boundary.ownership_file import parse_ownership

    ownership = parse_ownership(source)
    os.makedirs(checkout.state_dir, exist_ok=True)
    with open(draft := f"{cache}.{os.getpid()}", "wb") as out:
        out.write(key + msgspec.json.encode(ownership.spec, enc_hook=lambda pattern: pattern.segments))
    os.replace(draft, cache)
    return ownership


def _pattern(_: type, segments: list[str]) -> Pattern:
    return Pattern(segments)


def _parser_stamp() -> int:
    return max(e.stat().st_ctime_ns for e in os.scandir(boundary.__path__[0]) if e.name.endswith(".py"))
