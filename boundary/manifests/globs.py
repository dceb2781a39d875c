"""The globs by which a workspace lists its members. Unlike patterns, they match one directory exactly."""

import re
from collections.abc import Iterable
from itertools import takewhile

from boundary.tree import below, resolve

_MAGIC = re.compile(r"[*?\[{(]")
_MAX_ALTERNATIVES = 1024


def is_plain_path(glob: str) -> bool:
    return not glob.startswith("!") and not _MAGIC.search(glob)


def select(directories: list[str], root: str, globs: Iterable[str], hidden: bool = True) -> list[str]:
    """Those of the sorted `directories` that the globs name, from `root`. A leading '!' takes away.

    Without `hidden`, a wildcard does not match a name that starts with a dot.
    """
    known = None
    chosen: set[str] = set()
    refused: set[str] = set()
    for glob in globs:
        negated = glob.startswith("!")
        into = refused if negated else chosen
        for alternative in _alternatives(glob.removeprefix("!")):
            path = resolve(root, alternative)
            if path is None:
                continue
            # The root's own name is never a glob, whatever it holds.
            base = root if root and path.startswith(root + "/") else ""
            segments = path[len(base) :].strip("/").split("/")
            fixed = list(takewhile(lambda segment: not _MAGIC.search(segment), segments))
            start, rest = "/".join(filter(None, [base, *fixed])), segments[len(fixed) :]
            if set(rest) <= {"**"}:
                known = known or set(directories)
                into.update(known & {start})
            if rest:
                into.update(_matching(below(directories, start), start, "/".join(rest), hidden or negated))
    return sorted(chosen - refused)


def _alternatives(glob: str) -> list[str]:
    if "{" not in glob:
        return [glob]
    import bracex

    try:
        return bracex.expand(glob, keep_escapes=True, limit=_MAX_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError):
        return []


def _matching(directories: Iterable[str], start: str, glob: str, hidden: bool) -> Iterable[str]:
    if glob == "*":  # nearly every workspace's, and wcmatch is slow to import
        names = ((path, path[len(start) :].lstrip("/")) for path in directories)
        return (path for path, name in names if "/" not in name and (hidden or name[0] != "."))
    from wcmatch.glob import DOTGLOB, EXTGLOB, FORCEUNIX, GLOBSTAR
    from wcmatch.glob import compile as compile_glob

    matcher = compile_glob(glob, flags=GLOBSTAR | EXTGLOB | FORCEUNIX | (DOTGLOB if hidden else 0))
    # With a slash at its end, a directory is matched by `a/**` as well as what it holds.
    return (path for path in directories if matcher.match(path[len(start) :].lstrip("/") + "/"))
