"""Running `setup`, and knowing when its result can be used again."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cached_property

from supervisor.git.entries import GITLINK, TREE, Blob
from supervisor.git.tracked import Tracked
from supervisor.processes.protocol import Command, Process, shell
from supervisor.processes.stop_switch import StopSwitch
from supervisor.workspaces.protocol import Request, SetupFailed
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.time_limit import TimedOut, TimeLimit
from supervisor.workspaces.toolchains import with_lent_environments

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


class Setup:
    """The `setup` command of one run. Safe from any thread."""

    def __init__(
        self, source: WorkspaceSource, command: str, timeout: float | None, shown: str | None = None
    ) -> None:
        self._source, self._command, self._shown = source, command, shown or command
        self._limit = TimeLimit(source.repo, "setup", timeout)
        self._manifests: dict[Blob, str] = {}
        self._hung: dict[str, SetupFailed] = {}

    def key(self, request: Request) -> str:
        """A digest that is equal for two requests if one's result may serve the other."""
        if request.fresh:  # it may generate code from any file, so nothing that it made earlier will do
            return os.urandom(12).hex()
        tracked, commit = self._source.tracked, request.setup_for or request.commit
        words = re.findall(r"[^\s;&|<>()'\"`=]+", self._command)
        names = [os.path.normpath(name) for word in words for name in (word, *_IMPLIED.get(word, ()))]
        # `cd web && ./install.sh` names web/install.sh.
        folders = [name for name in names if tracked.children(commit, name)]
        names += [f"{folder}/{name}" for folder in folders for name in names]
        named = [tracked.get(commit, name) for name in names if tracked.is_file(commit, name)]
        manifests = _manifests(tracked, Blob(TREE, commit), self._manifests)
        return _digest((self._command, named, manifests, self._lent))

    def run(self, key: str, start: Callable[[Command], Process], request: Request) -> None:
        if key in self._hung:  # or every task would wait out the limit in its turn
            raise self._hung[key]
        hint, switch = f"its output is in {request.log}", request.switch or StopSwitch()
        try:
            switch.watch(process := start(Command(shell(self._command), request.log, request.variables)))
            status = self._limit.wait(process)
        except TimedOut as error:
            self._hung[key] = SetupFailed(f"setup failed, as it {error}: {self._shown}", hint)
            raise self._hung[key] from None
        finally:
            switch.watch(None)
        switch.check()  # one that was stopped may still exit 0
        if status != 0:
            raise SetupFailed(f"setup failed with exit status {status}: {self._shown}", hint)

    @cached_property
    def _lent(self) -> str:
        return _lent_fingerprint(self._source)


def private_setup(source: WorkspaceSource, command: str | None, timeout: float | None) -> Setup | None:
    """The setup for a workspace that is not the checkout, which may need more than the user's command."""
    whole = with_lent_environments(source.projects, command)
    return Setup(source, whole, timeout, command) if whole else None


def _manifests(tracked: Tracked, folder: Blob, known: dict[Blob, str]) -> str:
    """A digest of the manifests below a folder. Empty if it has none, so a new one calls for no setup."""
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


def _lent_fingerprint(source: WorkspaceSource) -> str:
    """A value that changes when the user installs dependencies.

    It reads few files, since an install changes a directory near the top.
    """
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
