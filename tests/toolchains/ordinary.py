"""Running commands as a user without privileges, when the tests themselves run as root."""

import os
import shlex
import stat
import sys
from pathlib import Path

from tests.harness import PROJECT

#: No account needs to exist for it. The id of `nobody` will not do: it also stands for any unmapped owner.
USER_ID = 4242


def as_ordinary_user(scratch):
    """Words to put before a command. `scratch` is an empty folder.

    Python and this project may lie in root's home. In a mount namespace that ends with the command, such a
    closed folder is replaced by one that holds only those two.
    """
    needed = sorted({PROJECT, Path(sys.base_prefix).resolve()})
    closed = {path: top for path in needed if (top := _topmost_closed(path))}
    steps = [["mount", "--rbind", path, scratch / str(index)] for index, path in enumerate(closed)]
    steps += (["mount", "-t", "tmpfs", "-o", "mode=755", "none", top] for top in set(closed.values()))
    for index, path in enumerate(closed):
        (scratch / str(index)).mkdir()
        steps += [["mkdir", "-p", path], ["mount", "--rbind", scratch / str(index), path]]
    drop = f'exec setpriv --reuid={USER_ID} --regid={USER_ID} --clear-groups "$@"'
    script = "\n".join([*(shlex.join(map(str, step)) for step in steps), drop])
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]


def hand_over(folder):
    for parent, _, names in os.walk(folder):
        for name in (".", *names):
            if os.lstat(path := os.path.join(parent, name)).st_uid != USER_ID:
                os.lchown(path, USER_ID, USER_ID)


def _topmost_closed(path):
    return next((up for up in reversed(path.parents) if not up.stat().st_mode & stat.S_IXOTH), None)
