"""Finding out whether overlays work for this user and this checkout."""

import contextlib
import os
import re
import tempfile
from collections import deque
from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.command import clean_environment
from supervisor.git.repository import Repository
from supervisor.processes.confinement import Confinement, ConfinementFailed, Overlay
from supervisor.processes.launcher import Launcher
from supervisor.processes.protocol import shell
from supervisor.processes.system import is_linux
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.overlay.layers import is_opaque, white_out
from supervisor.workspaces.places import VARIABLE, workspaces_dir

_SAMPLE = 2000
_NAME = ".supervise-probe"
_SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


def overlay_obstacle(repo: Repository, launcher: Launcher | None = None) -> str | None:
    """Why `overlay` cannot work here, and what would make it work. A given launcher stays open."""
    if launcher is None:
        with contextlib.closing(Launcher(clean_environment())) as own:
            return overlay_obstacle(repo, own)
    try:
        return _inner_mount(repo.root) or _trial(repo, launcher) or _unmapped_file(repo.root)
    except SuperviseError as error:
        return "; ".join(filter(None, (error.message, error.hint)))


def is_unmapped(status: os.stat_result) -> bool:
    """Whether a file belongs to a user or group that a workspace does not know.

    A user namespace knows one user and one group, and cannot copy up a file of any other.
    """
    return os.geteuid() != 0 and (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())


def _trial(repo: Repository, launcher: Launcher) -> str | None:
    if obstacle := launcher.namespace_obstacle():
        return f"{obstacle}; {_namespace_hint()}"
    cache = workspaces_dir(repo)
    folder = Path(tempfile.mkdtemp(dir=cache, prefix="scratch-"))
    try:
        (folder / "lower" / _NAME).mkdir(parents=True)
        white_out(folder / "lower" / ".git")
        for name in ("upper", "work"):
            (folder / name).mkdir()
        mount = Overlay(repo.root, [folder / "lower", repo.root], folder / "upper", folder / "work")
        script = shell(f"test ! -e .git && rmdir {_NAME} && mkdir {_NAME}")
        result = launcher.runner(Confinement([mount]))(script, repo.root, clean_environment(), b"", 30)
        if result.status == 0 and is_opaque(folder / "upper" / _NAME):
            return None
        cause = result.complaint if result.status else "deletions are not recorded"
    except ConfinementFailed as error:
        cause = error.cause
    except OSError as error:
        cause = error.strerror or "it timed out"
    finally:
        remove_tree(folder)
    return (
        f"a trial overlay failed ({cause}); it takes Linux 5.11 or later, and {cache.parent} on a local disk "
        f"such as ext4, XFS or Btrfs, which {VARIABLE} can choose"
    )


def _namespace_hint() -> str:
    if not is_linux():
        return "`copy` works everywhere"
    if os.environ.get("SUPERVISE_NO_NAMESPACES", "0") not in ("", "0"):
        return "unset it to use them"
    for name, off, on in _SWITCHES:
        with contextlib.suppress(OSError):
            if Path("/proc/sys", name.replace(".", "/")).read_text().strip() == off:
                return f"an administrator can allow them with `sysctl {name}={on}`"
    return "a container has them only if it is privileged"


def _inner_mount(root: Path) -> str | None:
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
            place = os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), line.split(b" ")[4]))
            if place.startswith(f"{root}/"):
                return f"{place} is a mount inside the checkout, which an overlay would hide; unmount it"
    return None


def _unmapped_file(root: Path) -> str | None:
    """A file of the checkout that a workspace could not change, if one is found.

    Looks at the top of the checkout only, where the likes of a container's node_modules begin.
    """
    pending, seen = deque([str(root)] if os.geteuid() != 0 else []), 0
    while pending and seen < _SAMPLE:
        with contextlib.suppress(OSError), os.scandir(pending.popleft()) as entries:
            for entry, _ in zip(entries, range(200), strict=False):
                seen += 1
                if entry.name == ".git":
                    continue
                if is_unmapped(entry.stat(follow_symlinks=False)):
                    return unmapped_complaint(os.path.relpath(entry.path, root))
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return None


def unmapped_complaint(path: str) -> str:
    return (
        f"{path} belongs to another user or group, so it cannot be changed in an overlay; "
        f"`chown -R {os.geteuid()}:{os.getegid()}` on the checkout mends that"
    )
