"""A worker's bare repository, and the checkout of it that stands in for the user's."""

import contextlib
import itertools
import os
import stat
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from supervisor.cluster.messages import Checkout, FileStamp, Holdings
from supervisor.git.command import Git
from supervisor.git.packs import CHUNK_BYTES, present, unpack
from supervisor.git.preflight import git_version
from supervisor.git.refs import delete_refs, list_refs
from supervisor.git.repository import Repository
from supervisor.workspaces.files import remove_tree, try_lock
from supervisor.workspaces.places import worker_home

_HELD = "refs/held"
_MOST_HELD = 64
_USERS_REFS = ("refs/heads", "refs/remotes", "refs/tags")


class Store:
    """The first folder of that name which no other session has. It is kept for the next run."""

    def __init__(self, name: str, object_format: str) -> None:
        home = worker_home()
        for number in itertools.count(1):
            (folder := home / f"{name}-{number}").mkdir(exist_ok=True)
            if (lock := try_lock(folder)) is not None:
                break
        self._lock, self._object_format = lock or 0, object_format
        self._bare, self._root = folder / "repository.git", folder / "checkout"
        #: For files that last no longer than the session.
        self.temporary = folder / "temporary"
        self._upload = self.temporary / "upload"
        self.git = Git(folder).using(GIT_DIR=str(self._bare)).without_hooks()

    def open(self, roots: list[str]) -> Holdings:
        """`roots` are the commits at which the supervisor's history ends, if it does."""
        remove_tree(self.temporary)
        self.temporary.mkdir()
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):  # of a worker that was killed
            for file in self._bare.glob(pattern):
                file.unlink()
        self.git.run("init", "--quiet", "--bare", "--template=", f"--object-format={self._object_format}")
        shallow, refs = self._bare / "shallow", list_refs(self.git, _HELD)
        if roots:  # what came earlier still ends where it did
            roots = sorted({*roots, *(shallow.read_text().split() if shallow.exists() else ())})
            shallow.write_text("".join(f"{commit}\n" for commit in roots))
        elif shallow.exists():  # the history is to be whole from now on
            delete_refs(self.git, [*refs, *list_refs(self.git, *_USERS_REFS)])
            self._remove_checkout()
            shallow.unlink()
            refs = {}
        kept = sorted({name: ref for ref, name in refs.items()}.values())[-_MOST_HELD:]
        delete_refs(self.git, refs.keys() - kept)
        self.git.using("gc.auto=6700", "gc.autoDetach=false").attempt("gc", "--auto", "--quiet")
        return Holdings([refs[ref] for ref in kept], roots)

    def receive(self, chunk: bytes, is_first: bool) -> None:
        with self._upload.open("wb" if is_first else "ab") as file:
            file.write(chunk)

    def add_objects(self, held: list[str], commits: list[bytes]) -> None:
        """Those that were received, and `commits` of submodules, which come without their history."""
        with self._upload.open("rb") as file:
            unpack(self.git, iter(partial(file.read, CHUNK_BYTES), b""))
        self._upload.unlink()
        for commit in commits:
            self.git.run("hash-object", "-w", "-t", "commit", "--literally", "--stdin", stdin=commit)
        self.hold(held)

    def hold(self, ids: Iterable[str]) -> None:
        self._set_refs({f"{_HELD}/{time.time_ns()}-{name}": name for name in ids})

    def check_out(self, checkout: Checkout) -> list[str]:
        """Returns the paths of the user's files that are still to be sent."""
        for key, value in checkout.settings.items():
            self.git.run("config", key, value)
        (self._bare / "info").mkdir(exist_ok=True)
        for name, content in checkout.info.items():
            (self._bare / "info" / name).write_bytes(content)
        here, old = set(present(self.git, checkout.refs.values())), list_refs(self.git, *_USERS_REFS)
        refs = {ref: name for ref, name in checkout.refs.items() if name in here}
        delete_refs(self.git, old.keys() - refs.keys())
        self._set_refs({ref: name for ref, name in refs.items() if old.get(ref) != name})
        git = Git(self._root).without_hooks() if (self._root / ".git").exists() else None
        if not git or git.attempt("checkout", "--quiet", "--force", "--detach", checkout.commit).status:
            self._remove_checkout()
            self.git.run("worktree", "add", "--quiet", "--detach", str(self._root), checkout.commit)
        others = Git(self._root).paths("ls-files", "-z", "--others")
        current = {path for path in others if _stamp(self._root / path) == checkout.files.get(path)}
        for path in set(others) - current:
            remove_tree(self._root / path)
            with contextlib.suppress(OSError):
                os.removedirs((self._root / path).parent)
        return [path for path in checkout.files if path not in current]

    def add_files(self, files: Mapping[str, FileStamp]) -> None:
        """What was received is their contents, one after another."""
        with self._upload.open("rb") as contents:
            for path, (left, written_ns, mode, link) in files.items():
                (target := self._root / path).parent.mkdir(parents=True, exist_ok=True)
                remove_tree(target)
                if link:
                    target.symlink_to(link)
                    continue
                with target.open("wb") as file:
                    while left and (chunk := contents.read(min(left, CHUNK_BYTES))):
                        left -= file.write(chunk)
                target.chmod(mode)
                os.utime(target, ns=(written_ns, written_ns))
        self._upload.unlink()

    def repository(self, lent: Iterable[str]) -> Repository:
        git_version(repo := Repository.find(self._root))
        return repo._replace(lent=frozenset(lent))

    def wipe(self) -> None:
        remove_tree(self._root)
        remove_tree(self._bare)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            remove_tree(self.temporary)
        os.close(self._lock)

    def _set_refs(self, refs: Mapping[str, str]) -> None:
        if commands := "".join(f"update {ref} {name}\n" for ref, name in refs.items()):
            self.git.run("update-ref", "--stdin", stdin=os.fsencode(commands))

    def _remove_checkout(self) -> None:
        remove_tree(self._root)
        remove_tree(self._bare / "worktrees")


def _stamp(file: Path) -> FileStamp:
    if file.is_symlink():
        return FileStamp(link=os.readlink(file))
    found = file.lstat()
    return FileStamp(found.st_size, found.st_mtime_ns, stat.S_IMODE(found.st_mode))
