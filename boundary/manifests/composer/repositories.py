"""Composer's `path` repositories: which directory they offer for a name and a constraint."""

import re
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from boundary.manifests.semver import satisfies
from boundary.manifests.sources import Source

_TYPES = ("path", "composer", "artifact", "package", "vcs", "git", "hg", "svn", "fossil", "perforce")
#: Composer fills in a variable at the start of a path. An absolute path may be the checkout's in a container.
_MACHINE_PATH = re.compile(r"\$\w|%\w+%|~?/")
_BOUND = re.compile(r"(\^|~|[<>]=?|==?|!=|)v?([0-9]{1,9}(?:\.(?:[0-9]{1,9}|[*x])){0,2})(?:[-.][\w.-]*)?")


class PathRepository(NamedTuple):
    url: str
    settings: dict[str, Any]

    @property
    def is_final(self) -> bool:
        """Whether a name that it has is looked for nowhere else, whatever the version."""
        return self.settings.get("canonical") is not False

    def admits(self, name: str) -> bool:
        def matches(key: str) -> bool:
            return any(fnmatchcase(name, str(pattern).lower()) for pattern in self.settings[key])

        if isinstance(self.settings.get("only"), list):
            return matches("only")
        return not (isinstance(self.settings.get("exclude"), list) and matches("exclude"))

    def versions(self, name: str, manifest: Source) -> list[str]:
        """The versions that it may give the package. None are known if only the branch's name tells."""
        options = self.settings.get("options")
        given = options.get("versions") if isinstance(options, dict) else None
        stated = (given.get(name) if isinstance(given, dict) else None) or manifest.text("version")
        aliases = manifest.get("extra", "branch-alias")
        aliases = aliases if isinstance(aliases, dict) else {}
        if stated:
            return [str(version) for version in (stated, aliases.get(str(stated))) if version]
        return [str(version) for pair in aliases.items() for version in pair]


def path_repositories(manifest: Source) -> list[PathRepository]:
    """Those that the manifest declares, in their order."""
    declared, found = manifest.get("repositories") or [], []
    entries = declared.values() if isinstance(declared, dict) else declared
    for entry in entries if isinstance(declared, dict | list) else [declared]:
        if fault := _fault(entry):
            manifest.warn(("repositories",), fault)
        elif entry and entry.get("type") == "path":
            found.append(PathRepository(entry["url"], entry))
    return found


def _fault(entry: Any) -> str | None:
    """Why a repository may lead to a directory, though it cannot be told to which."""
    if not entry or (isinstance(entry, dict) and (entry.get("type") == "package" or not any(entry.values()))):
        return None  # it spells a package out, or turns a registry off
    if not isinstance(entry, dict) or not isinstance(entry.get("url"), str):
        return "a repository is no object with a 'url', so it was skipped"
    if entry.get("type") == "path" and _MACHINE_PATH.match(entry["url"]):
        return f"the repository '{entry['url']}' depends on the environment"
    if entry.get("type") not in _TYPES and ":" not in entry["url"]:
        return f"the repository '{entry['url']}' has no type that Composer knows, such as 'path'"
    return None


def fits(versions: list[str], constraint: str) -> bool | None:
    """Whether one of the versions meets the constraint. None if that depends on the branch's name."""
    wanted = re.sub(r"@\w+|#\w+", "", constraint[:1000].partition(" as ")[0])
    choices = [choice.strip() for choice in re.split(r"\|+", wanted)]
    if not {"", "*", "self.version", *versions}.isdisjoint(choices):
        return True
    if not versions:
        return None
    # A branch such as 2.x-dev counts as the highest version of its line.
    read = (_BOUND.fullmatch(version) for version in versions)
    numbers = [
        ".".join([*found[2].replace("x", "9999999").split("."), "0", "0"][:3]) for found in read if found
    ]
    return any(satisfies(number, _as_npm_range(choice)) for number in numbers for choice in choices)


def _as_npm_range(constraint: str) -> str:
    def translate(found: re.Match[str]) -> str:
        operator, number = found[1].replace("==", "="), found[2]
        if operator == "~" and number.count(".") == 1:  # Composer lets the last number that is given rise
            return f">={number} <{int(number.partition('.')[0]) + 1}"
        if operator not in ("^", "~") and number[-1].isdecimal():
            number += ".0" * (2 - number.count("."))
        return ">=0" if operator == "!=" else operator + number

    return _BOUND.sub(translate, re.sub(r"(?<=[<>=])\s+", "", constraint).replace(",", " "))
