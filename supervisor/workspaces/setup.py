"""Running `setup`, and knowing when its result can be used again."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

from supervisor.git.entries import GITLINK, Blob
from supervisor.git.tracked import TREE, Tracked
from supervisor.processes.protocol import Command, Process, shell
from supervisor.workspaces.protocol import SetupFailed
from supervisor.workspaces.source import Source

_MANIFEST = re.compile(
    r"""package\.json | npm-shrinkwrap\.json | pnpm-workspace\.yaml | \.npmrc | \.yarnrc(\.yml)?
    | deno\.jsonc? | .*[.-]lock(b|file|\.json|\.ya?ml)? | pylock\..*toml
    | Cargo\.toml | rust-toolchain(\.toml)? | go\.(mod|sum|work|work\.sum) | pubspec(_overrides)?\.yaml
    | pyproject\.toml | setup\.(py|cfg) | Pipfile | uv\.toml | .*(requirements|constraints).*\.(txt|in)
    | environment\.ya?ml | \.python-version | \.tool-versions | \.nvmrc
    | Gemfile | .*\.gemspec | composer\.json | mix\.exs | pom\.xml | .*\.gradle(\.kts)? | .*\.[cf]sproj
    | Package\.(swift|resolved) | Podfile""",
    re.VERBOSE,
)
_IMPLIED = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}
_digests: WeakKeyDictionary[Source, dict[Blob | None, str]] = WeakKeyDictionary()


def setup_key(source: Source, command: str, commit: str) -> str:
    """Equal for two commits if `setup` would do the same for both."""
    known = _digests.setdefault(source, {})
    if None not in known:
        known[None] = _lent_fingerprint(source)
    words = re.findall(r"[^\s;&|<>()'\"`=]+", command)
    names = [os.path.normpath(name) for word in words for name in (word, *_IMPLIED.get(word, ()))]
    # `cd web && ./install.sh` names web/install.sh.
    folders = [name for name in names if source.tracked.children(commit, name)]
    names += [f"{folder}/{name}" for folder in folders for name in names]
    named = [source.tracked.get(commit, name) for name in names if source.tracked.is_file(commit, name)]
    return _digest((command, named, _manifests(source.tracked, Blob(TREE, commit), known), known[None]))


def run_setup(start: Callable[[Command], Process], command: str, log: Path) -> None:
    ended = start(Command(shell(command), log)).wait()
    assert ended
    if ended.status != 0:
        raise SetupFailed(
            f"setup failed with exit status {ended.status}: {command}", f"its output is in {log}"
        )


def _manifests(tracked: Tracked, folder: Blob, known: dict[Blob | None, str]) -> str:
    """Empty for a directory without any, so that a new one does not call for setup."""
    if folder not in known:
        found = []
        for name, blob in tracked.inside(folder).items():
            if blob.mode in (TREE, GITLINK):
                if inner := (blob.id if name == "requirements" else _manifests(tracked, blob, known)):
                    found.append((name, inner))
            elif _MANIFEST.fullmatch(name):
                found.append((name, blob.id))
        known[folder] = _digest(found) if found else ""
    return known[folder]


def _lent_fingerprint(source: Source) -> str:
    """Notices an install without reading every file: it changes a directory near the top."""
    seen: list[tuple[str, int, int]] = []
    for path in source.user.ignored:
        name = path.rpartition("/")[2]
        if name.endswith(("cache", "cache__", ".log", ".pyc", ".DS_Store")):
            continue  # these change whenever the user runs a test
        top = source.repo.root / path
        inner = [*top.glob("*"), *top.glob("lib/*/site-packages")] if top.is_dir() else []
        for file in (top, *inner):
            try:
                stat = file.lstat()
            except OSError:
                continue
            seen.append((str(file), stat.st_mtime_ns, stat.st_size))
    return _digest(sorted(seen))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
