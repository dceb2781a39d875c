"""Stands in for an agent: works for a fixed time, then makes one past change in its workspace.

It is run as a script, with a folder that holds `job.json` and the files' versions under their ids.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


def edited(path: Path, old: Path, new: Path) -> bytes:
    """The file with the edit from `old` to `new`. Where it has changed in the same lines, the edit wins."""
    if not path.is_file():
        return new.read_bytes()
    merge = subprocess.run(["git", "merge-file", "--stdout", "--theirs", path, old, new], capture_output=True)
    return new.read_bytes() if merge.returncode else merge.stdout  # git merges no binary file


def main(folder: Path) -> None:
    began = time.time()
    job = json.loads((folder / "job.json").read_text())
    with (folder / "starts").open("a") as starts:
        print(began, file=starts)
    time.sleep(job["seconds"])
    # Deletions go first, since a folder may take the name of a deleted file.
    for name, (old, new) in sorted(job["files"].items(), key=lambda item: item[1][1] is not None):
        path = Path(name).absolute()
        if new is None:
            path.unlink(missing_ok=True)
        else:
            content = edited(path, folder / old if old else Path(os.devnull), folder / new)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                path.rmdir()
            path.write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
