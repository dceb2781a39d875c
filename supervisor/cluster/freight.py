"""What of the user's repository goes to workers."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from boundary.patterns import Pattern
from boundary.words import abridged
from supervisor.cluster.messages import Checkout, FileStamp
from supervisor.errors import SuperviseError
from supervisor.git.entries import GITLINK
from supervisor.git.packs import CHUNK_BYTES
from supervisor.git.partial import fetch_files, promisor_remotes
from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked

#: With what holds where the user has set nothing. A worker's own settings must not decide.
_SETTINGS = {
    "user.name": "supervise",
    "user.email": "supervise@localhost",
    "core.autocrlf": "false",
    "core.eol": "native",
}
#: By file of `.git/info`: the setting that names the user's own such file, and that file's usual name.
_RULES = {"exclude": ("core.excludesfile", "ignore"), "attributes": ("core.attributesfile", "attributes")}


class Freight:
    """`named` are the patterns of files that travel though no commit holds them. So do a map's items."""

    def __init__(self, repo: Repository, base: str, named: Sequence[Pattern]) -> None:
        self.repo, self.base, self._named = repo, base, named
        #: Those that match no such file, once `checkout` is known.
        self.unmatched: list[Pattern] = []
        self._tracked = Tracked(repo)
        #: It reads the objects of submodules too.
        self.git = repo.git.using(**self._tracked.with_submodules)

    @property
    def name(self) -> str:
        """That of the worker's folder."""
        digest = hashlib.sha256(os.fsencode(f"{self.repo.common_dir} {self.repo.object_format}"))
        return f"{re.sub(r'[^A-Za-z0-9_]+', '-', self.repo.root.name)[:40]}-{digest.hexdigest()[:12]}"

    def require_no_filter(self) -> None:
        """A worker has neither the filter's keys nor its store, so it would test other files."""
        drivers = {key[7:].rpartition(".")[0] for key in self._tracked.config if key.startswith("filter.")}
        git = self.repo.git.using(GIT_LITERAL_PATHSPECS="0")
        for driver in sorted(drivers):
            if paths := git.paths("ls-files", "-z", f":(attr:filter={driver})", ok=(0, 128)):
                raise SuperviseError(
                    f"workers cannot check out files that pass the filter '{driver}': {abridged(paths, 3)}",
                    "keep all on this machine with `--workers ''`",
                )

    @cached_property
    def roots(self) -> list[str]:
        """The commits at which the history ends. A partial clone would have to fetch it, and sends none."""
        fetch_files(self.repo.git, self._tracked.config, self.base)
        shallow = _read(self.repo.common_dir / "shallow").decode().split()
        return [*shallow, self.base] if self._is_partial else shallow

    @cached_property
    def checkout(self) -> Checkout:
        config = self._tracked.config
        settings = {key: config.get(key, usual) for key, usual in _SETTINGS.items()}
        settings |= {key: os.devnull for key, _ in _RULES.values()}
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
        info = {}
        for name, (key, usual) in _RULES.items():
            own = self.repo.root / os.path.expanduser(config.get(key, str(folder / usual)))
            info[name] = _read(own) + b"\n" + _read(self.repo.common_dir / "info" / name)
        return Checkout(self.base, self._refs(), settings, info, self._files())

    def submodules(self, commit: str) -> dict[str, bytes]:
        """The text of each commit that this one names and this machine has, by the id of its tree."""
        if not self._tracked.get(commit, ".gitmodules"):
            return {}
        links = (blob.id for _, blob in self._tracked.under(commit) if blob.mode == GITLINK)
        texts = (self._tracked.read(name) for name in links if self._tracked.find(name))
        return {text.split(maxsplit=2)[1].decode(): text for text in texts}

    def contents(self, paths: Sequence[str], stamps: dict[str, FileStamp]) -> Iterator[bytes]:
        """Those files, one after another. It adds to `stamps` what it has read."""
        gathered = bytearray()
        for path in paths:
            size, stamps[path] = 0, self.checkout.files[path]
            if stamps[path].link:
                continue
            with (self.repo.root / path).open("rb") as file:
                while piece := file.read(CHUNK_BYTES):
                    size += len(piece)
                    gathered += piece
                    if len(gathered) >= CHUNK_BYTES:
                        yield bytes(gathered)
                        gathered.clear()
            stamps[path] = stamps[path]._replace(size=size)
        yield bytes(gathered)

    def close(self) -> None:
        self._tracked.close()

    @property
    def _is_partial(self) -> bool:
        return bool(promisor_remotes(self._tracked.config))

    def _refs(self) -> dict[str, str]:
        """The branches and tags within the history, for such as `git describe`."""
        which = "--points-at" if self._is_partial else "--merged"
        asked = ("--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/tags")
        lines = self.repo.git.text("for-each-ref", f"{which}={self.base}", *asked).split("\n")
        return dict(line.split(" ") for line in lines if line)

    def _files(self) -> dict[str, FileStamp]:
        paths = set(self.repo.lent)
        for pattern in self._named:
            # From the top if the anchor has accents, which the disk may spell in another way.
            within = pattern.anchor if pattern.anchor.isascii() else ""
            others = self.repo.git.paths("ls-files", "-z", "--others", "--", within or ".")
            paths.update(found := [path for path in others if pattern.matches(path.removesuffix("/"))])
            self.unmatched += [] if found else [pattern]
        stamps = (
            (path, self._stamp(path)) for path in sorted(paths) if not self._tracked.get(self.base, path)
        )
        return {path: stamp for path, stamp in stamps if stamp}

    def _stamp(self, path: str) -> FileStamp | None:
        """A link within the checkout stays one, since nobody may have named its target."""
        file, root = self.repo.root / path, self.repo.root
        if file.is_symlink() and path not in self.repo.lent:
            target = Path(os.path.normpath(file.parent / os.readlink(file)))
            if target.is_relative_to(root):
                return FileStamp(link=os.path.relpath(target, file.parent))
        if not file.is_file():
            return None
        found = file.stat()
        return FileStamp(found.st_size, found.st_mtime_ns, stat.S_IMODE(found.st_mode))


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
