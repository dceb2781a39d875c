"""Short, unique names for owners, made from their directories."""

import re
from collections.abc import Iterable

from boundary.patterns import canonical

_UNFIT = re.compile(r"[^\w.]+")
#: These say little without the directory above them.
_GENERIC = re.compile(r"v\d+|examples?|tests?|__tests__|e2e|src|hooks|internal")
#: These say nothing about what they hold.
_CONTAINERS = frozenset({"packages", "apps", "crates", "libs", "services", "modules", "workspaces"})


def _word(text: str) -> str:
    if text.isascii() and text.isalnum():
        return text
    return _UNFIT.sub("-", canonical(text)).strip("-.") or "package"


def _words(directory: str) -> list[str]:
    words = list(map(_word, directory.split("/")))
    if len(words) > 2:
        words[1:-1] = [word for word in words[1:-1] if word not in _CONTAINERS]
    return words


def name_owners(
    directories: Iterable[str], root_package: str | None, in_use: Iterable[str] = ()
) -> dict[str, str]:
    """Names each owner after its directory, with as many of those above it as make the name unique."""
    directories = list(directories)
    words = {directory: _words(directory) for directory in directories if directory}
    length = {}
    for directory, parts in words.items():
        length[directory] = 1
        while length[directory] < len(parts) and _GENERIC.fullmatch(parts[-length[directory]]):
            if parts[-length[directory] - 1] in _CONTAINERS:
                break
            length[directory] += 1
    names: dict[str, str] = {}
    taken = set(in_use)

    def give(directory: str, wanted: str) -> None:
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}-{number}"
        names[directory] = name
        taken.add(name)

    pending = sorted(words, key=lambda directory: (len(words[directory]), directory))
    while pending:
        rivals: dict[str, list[str]] = {}
        for directory in pending:
            rivals.setdefault("-".join(words[directory][-length[directory] :]), []).append(directory)
        pending = []
        for name, wanting in rivals.items():
            if len(wanting) == 1 and name not in taken:
                give(wanting[0], name)
                continue
            depths = sorted(len(words[directory]) for directory in wanting)
            for directory in wanting:
                depth = len(words[directory])
                shallowest = len(depths) == 1 or depth < depths[1]
                if (shallowest and name not in taken) or length[directory] == depth:
                    give(directory, name)
                else:
                    length[directory] += 1
                    pending.append(directory)
    if "" in directories:
        own = _word(re.sub(r"/v\d+\Z", "", root_package or "root").rpartition("/")[2])
        give("", "root" if own in taken else own)
    return names
