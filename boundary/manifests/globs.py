"""The globs by which a workspace lists its members. Unlike patterns, they match one directory exactly."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import takewhile

from boundary.tree import below, resolve

_BRACES = re.compile(r"\{([^{},]*,[^{}]*+)\}")
_EXTGLOB = re.compile(r"[@+]\(([^(){},]*)\)")
_MAGIC = re.compile(r"[*?\[]")
_MAX_ALTERNATIVES = 1024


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
            for directory in below(directories, start) if rest else ():
                tail = directory[len(start) :].lstrip("/")
                if rest == ["*"] and tail[0] != ".":  # by far the most common glob
                    if "/" not in tail:
                        into.add(directory)
                elif _matches(rest, tail.split("/"), hidden or negated):
                    into.add(directory)
    return sorted(chosen - refused)


def _alternatives(glob: str) -> list[str]:
    done: list[str] = []
    pending = [_EXTGLOB.sub(lambda m: f"{{{m[1].replace('|', ',')}}}" if "|" in m[1] else m[1], glob)]
    while pending and len(done) + len(pending) <= _MAX_ALTERNATIVES:
        glob = pending.pop()
        if braces := _BRACES.search(glob):
            pending += [glob[: braces.start()] + word + glob[braces.end() :] for word in braces[1].split(",")]
        else:
            done.append(glob)
    return done


def _matches(globs: list[str], names: list[str], hidden: bool) -> bool:
    reached = {0}  # how many names the globs so far can consume
    for glob in globs:
        if glob == "**":
            for index in range(min(reached), len(names)):
                if index in reached and (hidden or not names[index].startswith(".")):
                    reached.add(index + 1)
            continue
        dots = hidden or glob.startswith(".")
        reached = {
            index + 1
            for index in reached
            if index < len(names) and (dots or names[index][0] != ".") and fnmatchcase(names[index], glob)
        }
        if not reached:
            return False
    return len(names) in reached
