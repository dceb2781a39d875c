"""The repository that a child sees: the user's history, and nothing through which to change theirs."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from supervisor.git.command import hooks_off
from supervisor.git.export import LOOSE_STAT
from supervisor.git.partial import promisor_remotes
from supervisor.git.refs import LENT_REFS
from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked, quoted

#: What HEAD is on while the target branch points at the commit under it.
CANDIDATE = "supervise-candidate"

_CARRIED = re.compile(
    r"""user\.(name|email) | (author|committer|filter|git-crypt|transcrypt)\..* | (diff|merge)\..+\.\w+
    | core\.(autocrlf|eol|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile)""",
    re.VERBOSE,
)
_FIXED = (
    *LOOSE_STAT,
    *("core.bare=false", "core.filemode=true", "core.logAllRefUpdates=true", "core.hooksPath=/dev/null"),
    *("core.fsmonitor=false", "core.sparseCheckout=false", "gc.auto=0", "maintenance.auto=false"),
    *("commit.gpgSign=false", "tag.gpgSign=false"),  # nobody is there to unlock a key
    "push.default=nothing",
)
_FOR_FETCHING = ("credential.", "http.", "url.", "core.sshcommand", "ssh.", "protocol.")
_NOWHERE = "/dev/null/a-workspace-cannot-push"
_GITS_OWN = re.compile(
    r"""objects | refs | reftable | logs | hooks | info | modules | worktrees | branches | remotes | lfs
    | rr-cache | rebase-.* | sequencer | fsmonitor.* | [A-Z_]+ | config.* | (shared)?index.* | packed-refs.*
    | shallow | commondir | gitdir | locked | gc\..* | .*\.lock | supervise.*""",
    re.VERBOSE,
)
_LARGEST_KEYS = 1 << 20


class Throwaway:
    """The maker of children's repositories. It asks git once, then writes any number as plain files."""

    def __init__(self, repo: Repository, tracked: Tracked) -> None:
        self._repo = repo
        self._branch = repo.current_branch() or "main"
        self._files: dict[str, bytes] = {}
        self._modes: dict[str, int] = {}
        if tracked.has_own_filters:
            for name, file in _tool_files(repo):
                self._files[name], self._modes[name] = file.read_bytes(), file.stat().st_mode
        settings = _settings(repo, tracked.config) | self._lend_refs()
        self._files["config"] = os.fsencode("".join(_setting(*item) for item in settings.items()))
        for name in ("shallow", "info/exclude", "info/attributes"):
            with contextlib.suppress(FileNotFoundError):
                self._files[name] = (repo.common_dir / name).read_bytes()

    def write(
        self, git_dir: Path, commit: str, branch: str | None, stacked_on: str | None, objects: Path | None
    ) -> None:
        """Writes a child's `.git`, with HEAD at `commit`.

        `objects` is the real object store, as the child sees it. The index is the caller's to add.
        """
        store = objects or self._repo.common_dir / "objects"
        branch = branch or self._branch
        head = CANDIDATE if stacked_on else branch
        files = self._files | {
            "HEAD": os.fsencode(f"ref: refs/heads/{head}\n"),
            "objects/info/alternates": os.fsencode(f"{store}\n"),
            f"refs/heads/{branch}": f"{stacked_on or commit}\n".encode(),
            f"refs/heads/{head}": f"{commit}\n".encode(),
        }
        for folder in sorted({name.rpartition("/")[0] for name in files}):
            os.makedirs(git_dir / folder, exist_ok=True)
        for name, content in files.items():
            (git_dir / name).write_bytes(content)
        for name, mode in self._modes.items():
            (git_dir / name).chmod(stat.S_IMODE(mode))

    def _lend_refs(self) -> dict[str, str]:
        """Returns the settings by which `@{upstream}` works without a remote."""
        shape = "--format=%(objectname) %(refname) %(symref) %(upstream)"
        listing = self._repo.git.text("for-each-ref", shape, "refs/heads", "refs/remotes", "refs/tags")
        packed = []
        settings: dict[str, str] = {}
        for commit, ref, symbolic, upstream in (line.split(" ") for line in listing.split("\n") if line):
            if symbolic:
                self._files[ref] = os.fsencode(f"ref: {symbolic}\n")
                continue
            packed.append(f"{commit} {ref}\n")
            if upstream:
                branch = ref.removeprefix("refs/heads/")
                settings |= {f"branch.{branch}.remote": ".", f"branch.{branch}.merge": upstream}
        self._files["packed-refs"] = self._files[LENT_REFS] = os.fsencode("".join(packed))
        return settings


def _settings(repo: Repository, config: Mapping[str, str]) -> dict[str, str]:
    settings = {key: value for key, value in config.items() if _CARRIED.fullmatch(key)}
    settings |= dict(setting.split("=") for setting in _FIXED) | hooks_off(config)
    for key in config:
        if key.startswith("submodule.") and key.endswith(".url"):  # their files are there already
            settings[key.removesuffix("url") + "update"] = "none"
    # A partial clone reads its history by fetching, here into the child's own store.
    for remote in promisor_remotes(config):
        url = config.get(f"remote.{remote}.url", "")
        settings |= {key: value for key, value in config.items() if key.startswith(_FOR_FETCHING)}
        settings |= {
            f"remote.{remote}.url": url if ":" in url else os.path.join(repo.root, os.path.expanduser(url)),
            f"remote.{remote}.pushurl": _NOWHERE,
            f"remote.{remote}.promisor": "true",
        }
    settings["core.repositoryFormatVersion"] = "0" if repo.object_format == "sha1" else "1"
    if repo.object_format != "sha1":
        settings["extensions.objectFormat"] = repo.object_format
    return settings


def _tool_files(repo: Repository) -> Iterator[tuple[str, Path]]:
    """The small things that other tools keep in `.git`, as git-crypt does its keys."""
    for top in dict.fromkeys((repo.common_dir, repo.git_dir)):
        for entry in top.iterdir():
            if _GITS_OWN.fullmatch(entry.name):
                continue
            files, size = [], 0
            for file in entry.rglob("*") if entry.is_dir() else [entry]:
                if file.is_file() and os.access(file, os.R_OK):
                    files.append(file)
                    if (size := size + max(file.stat().st_size, 4096)) > _LARGEST_KEYS:
                        break
            else:
                yield from ((file.relative_to(top).as_posix(), file) for file in files)


def _setting(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"
