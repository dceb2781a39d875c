"""Overrides and resolutions, with the selectors of npm, pnpm and Yarn."""

import re
from typing import Any, NamedTuple

from boundary.manifests.semver import intersects, satisfies
from boundary.manifests.sources import Source

_PNPM_PARENT = re.compile(r"(.*?[^ |@])>(.*)")
_YARN_PARENT = re.compile(r"((?:@[^/]+/)?[^/@][^/]*)/(?:\*\*/)?(.+)")


class _Override(NamedTuple):
    parent: str  # '' for any
    parent_range: str
    range: str
    spec: str


def _split(selector: str) -> tuple[str, str]:
    at = selector.find("@", 1)
    return (selector, "") if at < 0 else (selector[:at], selector[at + 1 :].removeprefix("npm:"))


class Overrides:
    def __init__(self, manager: str, root: Source, pnpm: Source) -> None:
        self.by_name: dict[str, list[_Override]] = {}
        self._root = root
        if manager == "pnpm":
            table = root.table("resolutions") | root.table("pnpm", "overrides") | pnpm.table("overrides")
            for key, spec in table.items():
                nested = _PNPM_PARENT.fullmatch(key)
                self._add(nested[1] if nested else "", nested[2] if nested else key, spec)
        if manager in ("npm", "bun"):
            for key, spec in root.table("overrides").items():
                for inner, value in spec.items() if isinstance(spec, dict) else [(".", spec)]:
                    self._add(*(("", key) if inner == "." else (key, inner)), value)
        if manager in ("yarn", "bun"):
            for key, spec in root.table("resolutions").items():
                nested = _YARN_PARENT.fullmatch(key := key.removeprefix("**/"))
                self._add(nested[1] if nested else "", nested[2] if nested else key, spec)

    def _add(self, parent: str, selector: str, spec: Any) -> None:
        if isinstance(spec, str) and spec.startswith("$"):  # as the root depends on that package
            sections = ("dependencies", "devDependencies", "optionalDependencies")
            spec = next(filter(None, (self._root.text(section, spec[1:]) for section in sections)), None)
        if isinstance(spec, str):
            name, wanted = _split(selector)
            self.by_name.setdefault(name, []).append(_Override(*_split(parent), wanted, spec))

    def apply(self, user: Source, name: str, spec: str) -> str | None:
        """What the most specific override that fits puts in place of `spec`."""
        fitting = [
            override
            for override in self.by_name.get(name, ())
            if not override.parent
            or (
                override.parent == user.text("name")
                and satisfies(user.text("version"), override.parent_range)
            )
            if override.range in ("", spec) or intersects(override.range, spec)
        ]
        return max(fitting, key=lambda o: (bool(o.parent), bool(o.range))).spec if fitting else None
