"""Finds the parts of a scope that cannot be what was meant, before any work is done in it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from boundary.filekinds import is_licence
from boundary.near_paths import NearPaths, files_of
from boundary.ownership import OWNERSHIP_FILE, Ownership
from boundary.patterns import Pattern, lineage
from boundary.tree import Tree, below
from boundary.verdict import Change, Scope, explain, judge
from boundary.words import abridged, count

#: 'mistake': it cannot work as written. 'caution': it may be meant. 'new': it matches no file yet.
Level = Literal["mistake", "caution", "new"]


class Remark(NamedTuple):
    level: Level
    #: For 'new', just the pattern.
    text: str


class Checkout(NamedTuple):
    """What a commit's tree does not say."""

    submodules: Collection[str] = ()
    #: The user's directory within the repository, and the name of the repository's own folder.
    here: str = ""
    root_name: str = ""
    #: Those of some paths that git would ignore. A directory ends with '/'.
    ignored: Callable[[list[str]], Collection[str]] = lambda paths: ()
    is_on_disk: Callable[[str], bool] = lambda path: False


class ScopeReview:
    """`tree` is the commit that work starts from, with each submodule as one path."""

    def __init__(self, tree: Tree, ownership: Ownership, checkout: Checkout) -> None:
        self._tree, self._ownership, self._checkout = tree, ownership, checkout
        self._near = NearPaths(tree, checkout.here, checkout.root_name)
        self._links = sorted(tree.links)
        self._is_absent: dict[Pattern, bool] = {}
        self._ignored: Collection[str] = ()

    def of(self, scopes: Iterable[Scope], outputs: Iterable[Scope] = ()) -> dict[Scope, list[Remark]]:
        """`outputs` are the scopes of a map's items, whose paths nobody typed."""
        typed = dict.fromkeys(scopes)
        written = {p for scope in typed for p in (*scope.patterns(self._ownership), *scope.protect)}
        self._is_absent = {pattern: not self._near.has(pattern) for pattern in written}
        samples = (
            _sample(p) for p, is_absent in self._is_absent.items() if is_absent and not self._barrier(p)
        )
        self._ignored = self._checkout.ignored(sorted(set(filter(None, samples))))
        found = {it: [r for path in it.paths for r in self._of_way(path, it)] for it in outputs}
        return found | {scope: list(dict.fromkeys(self._of_scope(scope))) for scope in typed}

    def _of_scope(self, scope: Scope) -> Iterator[Remark]:
        for name in scope.owners:
            yield from self._of_owner(name, scope)
        for pattern in (*scope.paths, *scope.allow):
            # Reading the task has already told of a reserved path, and of an `allow` that grants nothing.
            if why := self._barred(pattern, scope, is_allowed=pattern in scope.allow):
                yield Remark("mistake", f"'{pattern}' {why}")
            else:
                yield from self._of_pattern(pattern, scope, f"'{pattern}'")
        for pattern in scope.protect:
            yield from self._of_protected(pattern, scope)
        if not scope.exclusive:
            yield from self._of_links_inside(scope)

    def _barred(self, pattern: Pattern, scope: Scope, is_allowed: bool) -> str | None:
        if guard := next((guard for guard in scope.protect if guard.covers(pattern)), None):
            return f"is all protected by '{guard}', so no change to it can land"
        if is_allowed:
            return None
        if pattern.text == OWNERSHIP_FILE and OWNERSHIP_FILE not in self._ownership.reserved:
            return "is the supervisor's own configuration, which no task may change"
        if any(discarded.covers(pattern) for discarded in self._ownership.discard):
            return "is under 'discard', so a change to it is dropped"
        return None

    def _of_owner(self, name: str, scope: Scope) -> Iterator[Remark]:
        ownership, patterns = self._ownership, self._ownership.paths[name]
        if all(self._is_absent[pattern] for pattern in patterns):
            for pattern in patterns:
                yield from self._of_pattern(pattern, scope, f"'{pattern}', a path of {name},")
            if not patterns:
                yield Remark("mistake", f"the owner {name} has no paths")
            return
        for pattern in patterns:
            # Among other paths, an owner may well list a link or a submodule itself.
            if len(patterns) == 1 or pattern.text not in self._tree:
                yield from self._of_way(pattern, scope, f"'{pattern}', a path of {name},")
        files = (path for pattern in patterns for path in files_of(self._tree, pattern))
        if not (reasons := self._reasons(files, scope)):
            return
        barred = (*scope.protect, *ownership.reserved, *ownership.discard)
        is_closed = all(any(it.covers(pattern) for it in barred) for pattern in patterns)
        text = f"none of the files in the paths of {name} may be changed: {abridged(reasons, 3)}"
        yield Remark("mistake" if is_closed else "caution", text)

    def _of_pattern(self, pattern: Pattern, scope: Scope, called: str) -> Iterator[Remark]:
        if ".git" in pattern.segments:
            yield Remark("mistake", f"{called} is git's own, so nothing in it can land")
        elif self._barrier(pattern):
            yield from self._of_way(pattern, scope, called)
        elif not self._is_absent[pattern]:
            return
        elif _sample(pattern) in self._ignored:
            yield Remark("mistake", f"{called} is ignored by git, so nothing in it can land")
        elif pattern.is_literal and self._checkout.is_on_disk(pattern.anchor):
            yield Remark(
                "caution", f"{called} is in your checkout, but not in the commit that work starts from"
            )
        elif hint := self._hint(pattern, scope):
            yield Remark("mistake", f"{called} matches no file; {hint}")
        else:
            yield Remark("new", pattern.text)

    def _of_protected(self, pattern: Pattern, scope: Scope) -> Iterator[Remark]:
        if not self._is_absent[pattern] or _sample(pattern) in self._ignored:
            return
        fault = f"'{pattern}' under 'protect' matches no file"
        link = self._barrier(pattern)
        if link in self._tree.links and (real := self._tree.followed(pattern.text)):
            yield Remark("mistake", f"{fault}, as {link} is a link; did you mean '{real}'?")
        elif hint := self._hint(pattern, Scope(paths=scope.protect)):
            yield Remark("mistake", f"{fault}; {hint}")
        else:
            yield Remark("caution", f"{fault}, so it only keeps new ones out")

    def _hint(self, pattern: Pattern, scope: Scope) -> str | None:
        owned = self._ownership.paths.get(pattern.text)
        if owned and pattern not in owned and pattern.text not in scope.owners:
            return f"it is the name of the owner of {abridged(map(str, owned), 3)}"
        words = re.split(r"\s*,\s*|\s+", pattern.text)
        if len(words) > 1 and all(word and self._near.has(Pattern(word.split("/"))) for word in words):
            return "write each path as a list entry of its own"
        meant = self._near.meant(pattern)
        # With both names in the scope, one is to be renamed to the other.
        if meant and meant not in (*scope.paths, *scope.allow):
            return f"did you mean '{meant}'?"
        return None

    def _barrier(self, pattern: Pattern) -> str | None:
        """The link, submodule or file at which the pattern's way down ends."""
        for path in lineage(pattern.anchor):
            is_leaf = path == pattern.text and path not in self._checkout.submodules
            if path in self._tree.links or (not is_leaf and path in self._tree):
                return path
        return None

    def _of_way(self, pattern: Pattern, scope: Scope, called: str = "") -> Iterator[Remark]:
        if (barrier := self._barrier(pattern)) is None:
            return
        called, is_whole = called or f"'{pattern}'", barrier == pattern.text
        if barrier in self._checkout.submodules:
            where = "is a submodule" if is_whole else f"is in the submodule {barrier}"
            yield Remark("caution" if is_whole else "mistake", f"{called} {where}, where no edit can land")
        elif barrier not in self._tree.links:
            if self._why_not(barrier, scope):  # else the task may put a directory in its place
                yield Remark("mistake", f"{called} matches nothing, as {barrier} is a file")
        else:
            way = "is a link" if is_whole else f"leads through the link {barrier}"
            if (real := self._tree.followed(pattern.text)) is None:
                target = self._tree.links[barrier]
                yield Remark("mistake", f"{called} {way} to {target}, which is not in the repository")
            elif why := self._why_not_all(_as_pattern(real), scope):
                text = f"{called} {way} to {real or '.'} ({why}), so an edit through it would not land"
                yield Remark("mistake", f"{text}; name that path too")

    def _of_links_inside(self, scope: Scope) -> Iterator[Remark]:
        leaving = {}
        for pattern in scope.patterns(self._ownership):
            for link in filter(pattern.matches, below(self._links, pattern.anchor)):
                if is_licence(link) or self._why_not(link, scope):
                    continue
                real = self._tree.followed(link)
                if real is None:
                    leaving[link] = self._tree.links[link]
                elif self._near.has(target := _as_pattern(real)) and self._why_not_all(target, scope):
                    leaving[link] = real or "."
        if leaving:
            links = abridged((f"{link} -> {real}" for link, real in leaving.items()), 2)
            verb = "leads" if len(leaving) == 1 else "lead"
            text = f"{count(len(leaving), 'link')} in its scope {verb} out of it, where no edit can land"
            yield Remark("caution", f"{text}: {links}")

    def _why_not_all(self, pattern: Pattern, scope: Scope) -> str:
        """Why the scope holds no file of the pattern, if it holds none."""
        files = files_of(self._tree, pattern) if self._near.has(pattern) else [pattern.text]
        return abridged(self._reasons(files, scope), 2)

    def _why_not(self, path: str, scope: Scope) -> str:
        return "".join(self._reasons([path], scope))

    def _reasons(self, paths: Iterable[str], scope: Scope) -> list[str]:
        """Why the task may change none of the paths. Empty as soon as it may change one."""
        reasons, rest, size = set[str](), iter(paths), 1
        while batch := [Change(path, "modified") for path in islice(rest, size)]:
            verdict = judge(batch, scope, self._ownership)
            if len(verdict.violations) + len(verdict.discarded) < len(batch):
                return []
            reasons.update(explain(violation.rule, violation.owner) for violation in verdict.violations)
            reasons.update("under 'discard'" for _ in verdict.discarded)
            size *= 4  # the first path mostly settles it
        return sorted(reasons)


def has_no_mistake(scope: Scope, ownership: Ownership, is_plain: Callable[[str], bool]) -> bool:
    """A quick test that needs no list of all files. In doubt, no.

    `is_plain` says whether a path is a file or a directory, with no link or submodule on the way.
    """
    granted = scope.patterns(ownership)
    barred = (*scope.protect, *ownership.reserved, *ownership.discard, Pattern([OWNERSHIP_FILE]))
    return (
        all(ownership.paths[name] for name in scope.owners)
        and all(pattern.is_literal and is_plain(pattern.anchor) for pattern in (*granted, *scope.protect))
        and not any(it.covers(pattern) for it in barred for pattern in granted)
    )


def _sample(pattern: Pattern) -> str | None:
    """A path that git ignores if it ignores all that the pattern is meant for."""
    if pattern.extension:
        return re.sub(r"[*?]+", "x", pattern.text)
    is_file = pattern.is_literal and "." in pattern.text.rpartition("/")[2][1:]
    return pattern.anchor + "/" * (not is_file) if pattern.anchor else None


def _as_pattern(path: str) -> Pattern:
    return Pattern(path.split("/") if path else ())
