"""The `setup`, `regenerate` and `check` commands, and the pieces that every ecosystem builds them from."""

import shlex
from typing import TYPE_CHECKING, NamedTuple

from boundary.tree import Tree

if TYPE_CHECKING:
    from boundary.manifests.protocol import Group


class Commands(NamedTuple):
    setup: str | None = None
    regenerate: str | None = None
    check: str | None = None


def in_each(command: str, directories: list[str]) -> str:
    """Runs the command in each directory in turn, and fails with the first that does."""
    if directories == [""]:
        return command
    # './' keeps a name such as '-' from meaning something else to cd.
    words = [
        shlex.quote(f"./{directory}" if directory[:1] == "-" else directory or ".")
        for directory in directories
    ]
    if len(words) == 1:
        return f"(cd {words[0]} && {command})"
    return f'for d in {" ".join(words)}; do (cd "$d" && {command}) || exit 1; done'


def from_root(group: "Group", path: str) -> str:
    """A path of the repository, as seen from the group's root."""
    return path.removeprefix(group.root).lstrip("/")


def mentions(tree: Tree, path: str, word: bytes) -> bool:
    return path in tree and word in (tree.read_source(path) or b"")
