"""Warnings of scopes that cannot be what was meant, by task."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from boundary.ownership import Ownership
from boundary.patterns import canonical, lineage
from boundary.scope_review import Checkout, Level, Remark, ScopeReview, has_no_mistake
from boundary.tree import Tree, parent
from boundary.verdict import Scope
from boundary.words import abridged, count
from supervisor.config.tasks import Task
from supervisor.git.entries import GITLINK
from supervisor.git.ignore_rules import check_ignore
from supervisor.git.listing import tree_entries
from supervisor.git.reader import ObjectReader
from supervisor.git.repository import Repository

_LINK = "120000"
_MOST_SHOWN = 10


class ScopeNotes(NamedTuple):
    mistakes: list[str]
    cautions: list[str]
    #: By task: the patterns that match no file yet, and look like no mistake.
    new: dict[str, list[str]]


def review_scopes(repo: Repository, commit: str, tasks: Sequence[Task], ownership: Ownership) -> ScopeNotes:
    """Tasks with the same fault share a line, and so do all the items of a map."""
    # An item's own path was not typed, but its map's `protect` was.
    guards = {task.item.map: Scope(protect=task.scope.protect) for task in tasks if task.item}
    typed = [task.scope for task in tasks if not task.item]
    outputs = [task.scope for task in tasks if task.item]
    remarks = _review(repo, commit, ownership).of([*typed, *guards.values()], outputs)
    names: dict[Remark, list[str]] = {}
    new: dict[str, list[str]] = {}
    of_items: dict[str, list[Remark]] = {}
    for task in tasks:
        for remark in remarks[task.scope]:
            if task.item:
                of_items.setdefault(task.item.map, []).append(remark)
            elif remark.level == "new":
                new.setdefault(task.id, []).append(remark.text)
            else:
                names.setdefault(remark, []).append(task.id)
    for name, guard in guards.items():
        for remark in remarks[guard]:
            names.setdefault(remark, []).append(name)
    for name, (first, *rest) in of_items.items():
        more = f" (and {count(len(rest), 'more item')} with such a fault)" if rest else ""
        names.setdefault(first._replace(text=first.text + more), []).append(name)

    def lines(level: Level) -> list[str]:
        return [
            f"{abridged(ids, 3)}: {remark.text}" for remark, ids in names.items() if remark.level == level
        ]

    return ScopeNotes(lines("mistake"), lines("caution"), new)


def scope_mistakes(repo: Repository, commit: str, tasks: Sequence[Task], ownership: Ownership) -> list[str]:
    """For the start of real work, which says nothing of what may well be meant."""
    with contextlib.closing(ObjectReader(repo.git)) as reader:

        def is_plain(path: str) -> bool:
            found = reader.get(commit, path)
            return found is not None and found.mode not in (_LINK, GITLINK)

        # Listing a large tree would hold up every start, and most scopes are plainly sound.
        if all(has_no_mistake(scope, ownership, is_plain) for scope in {task.scope for task in tasks}):
            return []
    return shortened(review_scopes(repo, commit, tasks, ownership).mistakes)


def shortened(warnings: list[str]) -> list[str]:
    if len(warnings) <= _MOST_SHOWN + 1:
        return warnings
    more = f"and {len(warnings) - _MOST_SHOWN:,} more about scopes, which `run --dry-run --json` lists"
    return [*warnings[:_MOST_SHOWN], more]


def _review(repo: Repository, commit: str, ownership: Ownership) -> ScopeReview:
    entries = {canonical(path): blob for path, blob in tree_entries(repo.git, commit).items()}
    with contextlib.closing(ObjectReader(repo.git)) as reader:
        links = {
            path: canonical(os.fsdecode(found.content))
            for path, blob in entries.items()
            if blob.mode == _LINK and (found := reader.find(blob.id))
        }
    checkout = Checkout(
        {path for path, blob in entries.items() if blob.mode == GITLINK},
        _here(repo),
        repo.root.name,
        partial(_ignored, repo),
        lambda path: _holds_a_file(repo.root / path),
    )
    return ScopeReview(Tree(entries, lambda path: None, lambda: links), ownership, checkout)


def _here(repo: Repository) -> str:
    try:
        here = repo.relative(Path.cwd())
    except OSError:  # a run may outlive the directory that it started in
        return ""
    return "" if here in (None, ".") else str(here)


def _holds_a_file(path: Path) -> bool:
    """No commit could hold an empty directory, so one says nothing."""
    return os.path.isfile(path) or any(files for _, _, files in os.walk(path))


def _ignored(repo: Repository, paths: Iterable[str]) -> set[str]:
    """git refuses a path beyond a link, which the checkout may have where the commit has none."""
    is_link = cache(lambda path: os.path.islink(repo.root / path))
    asked = [path for path in paths if not any(is_link(it) for it in lineage(parent(path)) if it)]
    return check_ignore(repo.git, asked, even_if_tracked=True)
