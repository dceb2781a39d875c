"""The repository that a child sees: the user's history, and nothing through which to change theirs."""

import contextlib
import os
import re
from pathlib import Path

from supervisor.git.export import LOOSE_STAT
from supervisor.git.repository import Repository
from supervisor.git.tracked import Tracked, quoted

_CARRIED = (
    *("user.name", "user.email", "author.", "committer.", "filter."),
    *("core.autocrlf", "core.eol", "core.symlinks", "core.ignorecase", "core.precomposeunicode"),
    *("core.excludesfile", "core.attributesfile"),
)
_FIXED = (
    *LOOSE_STAT,
    *("core.bare=false", "core.filemode=true", "core.logAllRefUpdates=true", "core.hooksPath=/dev/null"),
    *("core.fsmonitor=false", "core.sparseCheckout=false", "gc.auto=0", "maintenance.auto=false"),
    *("commit.gpgSign=false", "tag.gpgSign=false"),  # nobody is there to unlock a key
)
_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
_LEFT_DETACHED = re.compile(r"\tcheckout: moving from ([0-9a-f]{40,64}) to ")


class Throwaway:
    """Asks git once, then writes any number of repositories as plain files."""

    def __init__(self, repo: Repository, tracked: Tracked) -> None:
        self._repo = repo
        self._branch = repo.current_branch() or "main"
        settings = {key: value for key, value in tracked.config.items() if key.startswith(_CARRIED)}
        settings |= dict(setting.split("=") for setting in _FIXED)
        for key in tracked.config:
            if key.startswith("submodule.") and key.endswith(".url"):  # their files are there already
                settings[key.removesuffix("url") + "update"] = "none"
        settings["core.repositoryFormatVersion"] = "0" if repo.object_format == "sha1" else "1"
        if repo.object_format != "sha1":
            settings["extensions.objectFormat"] = repo.object_format
        self._files = {
            "HEAD": os.fsencode(f"ref: refs/heads/{self._branch}\n"),
            "config": os.fsencode("".join(_setting(key, value) for key, value in settings.items())),
            # Builds take their version from `git describe`.
            "packed-refs": repo.git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"),
        }
        for name in ("shallow", "info/exclude", "info/attributes"):
            with contextlib.suppress(FileNotFoundError):
                self._files[name] = (repo.common_dir / name).read_bytes()

    def write(self, git_dir: Path, commit: str, objects: Path | None = None) -> None:
        """`objects` is the real object store, as the child sees it. The index is the caller's to add."""
        store = objects or self._repo.common_dir / "objects"
        files = self._files | {
            "objects/info/alternates": os.fsencode(f"{store}\n"),
            f"refs/heads/{self._branch}": f"{commit}\n".encode(),
        }
        for folder in sorted({name.rpartition("/")[0] for name in files}):
            os.makedirs(git_dir / folder, exist_ok=True)
        for name, content in files.items():
            (git_dir / name).write_bytes(content)


def _setting(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"


def rescue_aside(repo: Repository, git_dir: Path, start: str) -> dict[str, str]:
    """Copies a child's stashes, and branches and detached commits that it left, into the real repository."""
    refs = _read_refs(git_dir)
    head = _read(git_dir / "HEAD")
    head = refs.get(head.removeprefix("ref: "), head)
    logged = [line.split(" ")[1:2] for line in reversed(_read(git_dir / "logs/refs/stash").splitlines())]
    stashes = dict.fromkeys([refs.get("refs/stash", ""), *(word for words in logged for word in words)])
    tips = {
        f"stash-{number}" if number else "stash": commit
        for number, commit in enumerate(filter(_ID.fullmatch, stashes))
    }
    for ref, commit in sorted(refs.items()):
        if ref.startswith("refs/heads/") and commit not in (head, start):
            name = "branch-" + re.sub(r"[^A-Za-z0-9_-]", "-", ref.removeprefix("refs/heads/"))
            tips[f"{name}-{commit[:8]}" if name in tips else name] = commit
    for commit in _LEFT_DETACHED.findall(_read(git_dir / "logs/HEAD")):
        if commit not in (head, start, *tips.values()):
            tips[f"detached-{commit[:8]}"] = commit
    if not tips:
        return {}
    git = repo.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(str(git_dir / "objects")))
    reached = [f"^{commit}" for commit in (start, head) if _ID.fullmatch(commit)]
    new = set(git.text("rev-list", *tips.values(), *reached, "--").split())
    tips = {name: commit for name, commit in tips.items() if commit in new}
    if tips:
        wanted = "".join(f"{line}\n" for line in (*tips.values(), f"^{start}")).encode()
        pack = git.run("pack-objects", "--quiet", "--revs", "--stdout", stdin=wanted)
        repo.git.run("unpack-objects", "-q", stdin=pack)
    return tips


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _read_refs(git_dir: Path) -> dict[str, str]:
    """From the files, since the child may have broken its config or aimed it elsewhere."""
    packed = (line.partition(" ") for line in _read(git_dir / "packed-refs").splitlines())
    refs = {ref: commit for commit, _, ref in packed}
    for folder, _, names in os.walk(git_dir / "refs"):
        for name in names:
            refs[Path(folder, name).relative_to(git_dir).as_posix()] = _read(Path(folder, name))
    return {ref: commit for ref, commit in refs.items() if _ID.fullmatch(commit)}
