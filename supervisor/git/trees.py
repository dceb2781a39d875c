"""Applying changed paths to a tree. The cost follows the changes, not the repository's size."""

from collections.abc import Callable, Iterable, Mapping

from supervisor.git.entries import Blob, Entry
from supervisor.git.merging import merge_entry
from supervisor.git.objects import TREE, Objects


class Conflict(Exception):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(paths)
        self.paths = paths


#: Given an entry and the file that has changed under it: the two merged, or None if they conflict.
Resolver = Callable[[Entry, Blob], Blob | None]


def apply(objects: Objects, tree: str, entries: Iterable[Entry], resolve: Resolver | None = None) -> str:
    """`tree` with the entries applied. A file that has changed since is merged three-way.

    Renames are not followed, so no change ever lands at a path that was not judged.
    """
    wanted: dict[str, Blob | None] = {}
    conflicts = []
    for entry in entries:
        path, old, new = entry
        current = file_at(objects, tree, path)
        if current == old:
            wanted[path] = new
        elif current != new:
            if current and (
                merged := resolve(entry, current) if resolve else merge_entry(objects, entry, current)
            ):
                wanted[path] = merged
            else:
                conflicts.append(path)
    edited = _edit(objects, tree, wanted, "", conflicts)
    if conflicts:
        raise Conflict(conflicts)
    return edited or objects.write_tree({})


def entry_at(objects: Objects, tree: str, path: str) -> Blob | None:
    """The file, link, submodule or directory at `path`, if any."""
    return objects.get(tree, path)


def file_at(objects: Objects, tree: str, path: str) -> Blob | None:
    """As `entry_at`, but None for a directory."""
    found = entry_at(objects, tree, path)
    return found if found and found.mode != TREE else None


def _edit(
    objects: Objects, tree: str | None, wanted: Mapping[str, Blob | None], prefix: str, conflicts: list[str]
) -> str | None:
    """The new tree, or None if nothing is left in it."""
    if not wanted:
        return tree
    listing = dict(objects.listing(tree)) if tree else {}
    below: dict[str, dict[str, Blob | None]] = {}
    files: dict[str, Blob] = {}
    for path, blob in wanted.items():
        name, _, rest = path.partition("/")
        if rest:
            below.setdefault(name, {})[rest] = blob
        elif blob:
            files[name] = blob
        else:
            del listing[name]
    # Deletions came first and new files come last, so a file and a directory can swap places.
    for name, inner in below.items():
        held = listing.pop(name, None)
        if held and held.mode != TREE:
            conflicts.append(prefix + name)
        elif subtree := _edit(objects, held.id if held else None, inner, f"{prefix}{name}/", conflicts):
            listing[name] = Blob(TREE, subtree)
    conflicts += (prefix + name for name in files if name in listing and listing[name].mode == TREE)
    listing |= files
    return objects.write_tree(listing) if listing else None
