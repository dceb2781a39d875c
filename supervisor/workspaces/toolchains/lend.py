"""Copies a Python environment into the workspace that this program runs in, as a step of `setup`.

Its arguments are the checkout, the environment, and the place for it in the workspace.
"""

import os
import shutil
import sys
from pathlib import Path

from supervisor.workspaces.copy.cloning import Cloner
from supervisor.workspaces.copy.repair import mention_of, text_with_paths


def lend(checkout: Path, source: Path, target: Path) -> None:
    if os.path.lexists(target) or not target.parent.is_dir():
        return  # `setup` is running again, or this commit lacks the project
    places = {source: target, checkout: Path.cwd()}
    moves = [(mention_of(old), os.fsencode(new)) for old, new in places.items()]
    cloner = Cloner()

    def copy(original: str, duplicate: str) -> None:
        found = os.stat(original)
        text = text_with_paths(source, os.path.relpath(original, source), found.st_size)
        if text is None:
            cloner.copy(original, duplicate, found)
            return
        for mention, new in moves:
            text = new.join(mention.split(text))
        Path(duplicate).write_bytes(text)
        shutil.copymode(original, duplicate)

    shutil.copytree(source, target, symlinks=True, copy_function=copy)
    (target / ".gitignore").write_text("*\n")


if __name__ == "__main__":
    try:
        lend(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]).absolute())
    except OSError as error:
        sys.exit(f"cannot copy the Python environment {sys.argv[2]} into the workspace: {error}")
