"""For a pattern that matches no file: the one that was probably meant, if it is no plain new name."""

import re
from collections.abc import Iterator
from functools import cached_property

from boundary.patterns import Pattern
from boundary.tree import Tree, below, join, parent

#: Short names lie close together by chance, as `app` and `api` do.
_SHORTEST_TO_ADD_A_LETTER, _SHORTEST_TO_CHANGE_A_LETTER = 4, 5
_MOST_PLACES = 200


def files_of(tree: Tree, pattern: Pattern) -> Iterator[str]:
    if pattern.is_literal and pattern.anchor in tree:
        yield pattern.anchor
    else:
        yield from filter(pattern.matches, below(tree.paths, pattern.anchor))


class NearPaths:
    """`here` is the user's directory within the repository, and `root_name` the name of its own folder."""

    def __init__(self, tree: Tree, here: str = "", root_name: str = "") -> None:
        self._tree, self._here, self._root_name = tree, here, root_name
        self._spellings: dict[str, dict[str, list[str]]] = {}

    def has(self, pattern: Pattern) -> bool:
        if pattern.is_literal and pattern.anchor:
            return self._exists(pattern.anchor)
        return any(files_of(self._tree, pattern))

    def meant(self, pattern: Pattern) -> Pattern | None:
        for guesses in (self._from_elsewhere, self._respelt, self._deeper):
            if found := next(guesses(pattern), None):
                return found
        return None

    def _exists(self, path: str) -> bool:
        return not path or path in self._tree or self._tree.has_directory(path)

    def _from_elsewhere(self, pattern: Pattern) -> Iterator[Pattern]:
        """It was written from the user's directory, or from above the repository."""
        names = pattern.segments
        guesses = [Pattern((*self._here.split("/"), *names))] if self._here else []
        if names and not self._exists(names[0]):
            guesses += (
                Pattern(names[i + 1 :]) for i, name in enumerate(names[:-1]) if name == self._root_name
            )
        return filter(self.has, guesses)

    def _respelt(self, pattern: Pattern) -> Iterator[Pattern]:
        """Its first name that does not exist is a slip of the hand away from one that does."""
        names = pattern.segments
        literal = pattern.anchor.count("/") + 1 if pattern.anchor else 0
        at = next((i for i in range(literal) if not self._exists("/".join(names[: i + 1]))), None)
        if at is None:
            return
        directory = "/".join(names[:at])
        for name in self._alike(directory, names[at]):
            guess = Pattern((*names[:at], name, *names[at + 1 :]))
            # The last name may well be new, in a directory that is misspelt.
            if self.has(guess) or (at < len(names) - 1 and self._tree.has_directory(parent(guess.text))):
                yield guess

    def _alike(self, directory: str, name: str) -> list[str]:
        if directory not in self._spellings:
            index = self._spellings[directory] = {}
            start = len(join(directory, ""))
            for each in {path[start:].partition("/")[0] for path in below(self._tree.paths, directory)}:
                for key in _keys(each):
                    index.setdefault(key, []).append(each)
        near = {each for key in _keys(name) for each in self._spellings[directory].get(key, ())}
        slips = (each for each in near if _is_slip(name, each))
        return sorted(slips, key=lambda each: (each.casefold() != name.casefold(), each))

    def _deeper(self, pattern: Pattern) -> Iterator[Pattern]:
        """It lacks its leading folders, or a '**'."""
        *folders, last = pattern.segments or ("",)
        if not pattern.is_literal and self._exists("/".join(folders)):
            yield from filter(self.has, [Pattern((*folders, "**", last))])
        elif not folders or not self._exists("/".join(folders)):
            places = self._places.get(pattern.segments[0], ())[:_MOST_PLACES]
            found = [
                it for place in places if self.has(it := Pattern((*place.split("/"), *pattern.segments)))
            ]
            # A lone name that many folders have, such as README.md, may be wanted at the root too.
            yield from sorted(found, key=lambda it: len(it.segments)) if folders or len(found) == 1 else ()

    @cached_property
    def _places(self) -> dict[str, list[str]]:
        """For each name, the directories below the root that hold it."""
        places: dict[str, list[str]] = {}
        seen = set()
        for path in self._tree.paths:
            while "/" in path and path not in seen:
                seen.add(path)
                path, _, name = path.rpartition("/")
                places.setdefault(name, []).append(path)
        return places


def _plain(name: str) -> str:
    return name.casefold().replace("_", "-").replace(".yaml", ".yml")


def _keys(name: str) -> set[str]:
    """Names that are one slip apart share a key, so no look-up goes through a whole directory."""
    name = _plain(name)
    shorter = (name[:i] + name[i + 1 :] for i, letter in enumerate(name) if not letter.isdigit())
    return {name, name.rpartition(".")[0] or name, *shorter}


def _is_slip(written: str, real: str) -> bool:
    """Whether they differ by case, a missing extension or one letter. Another number is meant."""
    written, real = _plain(written), _plain(real)
    if written == real:
        return True
    if "." not in written and written == real.rpartition(".")[0]:
        return not real.endswith((".rs", ".rb"))  # there, a module's folder lies beside its file
    if len(written) == len(real) and sorted(written) == sorted(real):
        return len(real) > 2 and re.findall(r"\d+", written) == re.findall(r"\d+", real)
    (a, _, extension), (b, _, other) = (name.lstrip(".").partition(".") for name in (written, real))
    if extension != other or re.findall(r"\d+", a) != re.findall(r"\d+", b):
        return False
    if a == b:  # but for a leading dot
        return True
    # Only the word that differs counts, as `case-a` and `case-b` are a series.
    words = [(x, y) for x, y in zip(re.split(r"[-\d]", a), re.split(r"[-\d]", b), strict=False) if x != y]
    shortest = _SHORTEST_TO_CHANGE_A_LETTER if len(a) == len(b) else _SHORTEST_TO_ADD_A_LETTER
    return bool(words) and max(map(len, words[0])) >= shortest
