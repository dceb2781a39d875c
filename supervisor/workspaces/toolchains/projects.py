"""Where in the checkout each tool is in use, and reading the tools' own settings."""

import os
import sys
from pathlib import Path
from typing import Any

from supervisor.git.repository import Repository

_SIGNS = (
    *("package.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", ".yarnrc.yml"),
    *("bun.lock", "bun.lockb"),
    *("pyproject.toml", "poetry.lock", "pdm.lock", "Pipfile", "hatch.toml", "Cargo.toml", "go.mod"),
    *(".envrc", "mise.toml", ".tool-versions"),
)


class Projects:
    def __init__(self, repo: Repository) -> None:
        self.root = repo.root
        self._signs: dict[str, set[str]] = {}
        for path in repo.git.paths("ls-files", "-z"):
            if path.endswith(_SIGNS):
                folder, _, name = path.rpartition("/")
                self._signs.setdefault(name, set()).add(folder)

    def holding(self, *names: str) -> list[Path]:
        """The folders where git tracks one of these files, and the root if one lies there untracked."""
        found = {folder for name in names for folder in self._signs.get(name, ())}
        if any(os.path.lexists(self.root / name) for name in names):
            found.add("")
        return [self.root / folder for folder in sorted(found)]

    def folders(self) -> list[str]:
        """The root, and every folder with a sign of some tool, from the root."""
        return sorted({""}.union(*self._signs.values()))

    def is_outside(self, path: Path) -> bool:
        return not Path(os.path.realpath(path)).is_relative_to(self.root)


def read_text(path: Path) -> str:
    """A file's text, or none if it cannot be read: the tool will say what is wrong with its own file."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def read_toml(path: Path) -> dict[str, Any]:
    if not (text := read_text(path)):
        return {}
    import tomli  # slow to import, and many checkouts have no such file

    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        return {}


def user_folder(variable: str, default: str, on_macos: str | None = None) -> Path:
    """The folder that a variable such as XDG_CACHE_HOME names, or else its default."""
    fallback = on_macos if on_macos and sys.platform == "darwin" else default
    return Path(os.path.expanduser(os.environ.get(variable) or fallback))
