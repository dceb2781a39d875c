"""Carrying over to a copy the trust that the user gave mise and direnv in the checkout, and no more.

Each tool is asked what it trusts. Nothing is written to its records, so trust that is withdrawn stays so.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from supervisor.processes.plain import run_plain
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.toolchains.projects import Projects, read_text, read_toml, user_folder

_PATIENCE = 20
_MISE_FILES = ("mise*.toml", "mise", "mise-tasks", ".mise*", ".config/mise*", ".tool-versions")
# Before 2.33, direnv says "true".
_DIRENV_ALLOWS = re.compile(r"^Found RC allowed (0|true)$", re.M)


class Trust:
    def __init__(self, projects: Projects) -> None:
        self._checkout = projects.root
        folders = [projects.root / folder for folder in projects.folders()]
        self._mise = sorted(set(_trusted_by_mise(folders))) if _find("mise") else []
        #: direnv allows a file with one content.
        self._direnv = {
            file: read_text(file)
            for folder in folders
            if os.path.isfile(file := folder / ".envrc")
            and _DIRENV_ALLOWS.search(_ask(folder, "direnv", "status"))
        }

    def carry_over(self, root: Path) -> dict[str, str]:
        """The variables for a command in the copy at `root`. Writes direnv's settings beside it."""
        found = {}
        if self._mise:
            # A colon would cut a path short, and a shorter path trusts more.
            paths = [text for path in self._mise if ":" not in (text := str(self._moved(path, root)))]
            name = "MISE_TRUSTED_CONFIG_PATHS"
            found[name] = ":".join(filter(None, [os.environ.get(name), *paths]))
        copies = {self._moved(file, root): text for file, text in self._direnv.items()}
        if allowed := [str(file) for file, text in copies.items() if read_text(file) == text]:
            found["DIRENV_CONFIG"] = str(_direnv_settings(root.with_name(f"{root.name}.direnv"), allowed))
        return found

    def _moved(self, path: Path, root: Path) -> Path:
        return root / path.relative_to(self._checkout) if path.is_relative_to(self._checkout) else path


def _find(program: str) -> str | None:
    # mise's installer puts it here, and a user of its shims need not have that on PATH.
    return shutil.which(program) or shutil.which(os.path.expanduser(f"~/.local/bin/{program}"))


def _ask(folder: Path, program: str, *args: str) -> str:
    """A program's output. Empty if it is missing or fails, so that nothing is trusted."""
    if not (found := _find(program)):
        return ""
    try:
        done = run_plain([found, *args], folder, os.environ | {"PWD": str(folder)}, timeout=_PATIENCE)
    except OSError:
        return ""
    return os.fsdecode(done.stdout) if done.status == 0 else ""


def _mise_files(folder: Path) -> list[Path]:
    return [path for pattern in _MISE_FILES for path in folder.glob(pattern)]


def _trusted_by_mise(folders: list[Path]) -> Iterator[Path]:
    """The configuration files that mise trusts.

    Not their folders: in the variable, a folder would trust every project below it.
    """
    for folder in filter(_mise_files, folders):
        for line in _ask(folder, "mise", "trust", "--show").split("\n"):
            if line.endswith(": trusted"):
                path = Path(os.path.expanduser(line.removesuffix(": trusted")))
                yield from _mise_files(path) if path.is_dir() else [path]


def _direnv_settings(folder: Path, allowed: list[str]) -> Path:
    """Fills `folder` with the user's settings and extensions, and a whitelist that adds these files."""
    theirs = user_folder("DIRENV_CONFIG", str(user_folder("XDG_CONFIG_HOME", "~/.config") / "direnv"))
    names = ("direnv.toml", "config.toml")
    settings = next(filter(None, (read_toml(theirs / name) for name in names)), {})
    tables = {name: table for name, table in settings.items() if isinstance(table, dict)}
    whitelist = tables.setdefault("whitelist", {})
    whitelist["exact"] = [*whitelist.get("exact", ()), *allowed]
    remove_tree(folder)
    folder.mkdir()
    for path in theirs.glob("*"):
        if path.name not in names:
            (folder / path.name).symlink_to(path)
    # Its settings are strings, switches and lists of strings, which JSON spells as TOML does.
    lines = [
        f"{name}.{key} = {json.dumps(value, ensure_ascii=False, default=str)}\n"
        for name, table in tables.items()
        for key, value in table.items()
    ]
    (folder / names[0]).write_bytes(os.fsencode("".join(lines)))
    return folder
