"""The ownership that applies, without parsing YAML on every call."""

import json
import os

import boundary
from boundary.territory import OWNERSHIP_FILE, Territory
from supervisor.agents.edit_hook.territory import parts_of, territory_of
from supervisor.hook.checkout import Checkout


def current_ownership(checkout: Checkout) -> Territory:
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
            return territory_of(json.loads(kept[len(key) :]))
    except (OSError, ValueError):
        pass

    from boundary.ownership_file import parse_ownership

    ownership = parse_ownership(source)
    os.makedirs(checkout.state_dir, exist_ok=True)
    with open(draft := f"{cache}.{os.getpid()}", "wb") as out:
        out.write(key + json.dumps(parts_of(ownership)).encode())
    os.replace(draft, cache)
    return ownership


def _parser_stamp() -> int:
    return max(e.stat().st_ctime_ns for e in os.scandir(boundary.__path__[0]) if e.name.endswith(".py"))
