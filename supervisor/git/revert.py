"""Saving all uncommitted work under a ref, in the shape of a stash, and then undoing it."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from supervisor.errors import SuperviseError
from supervisor.git.command import Git, GitError, join_z
from supervisor.git.entries import GITLINK, Blob
from supervisor.git.history import IDENTITY
from supervisor.git.ignore_rules import check_ignore
from supervisor.git.listing import tree_entries
from supervisor.git.preflight import operation_in_progress
from supervisor.git.refs import ROOT, set_ref
from supervisor.git.removal import remove_files
from supervisor.git.repository import Repository
from supervisor.git.worktree import working_changes


def revert_all(repo: Repository, keep: Collection[str]) -> str:
    """Saves all uncommitted work, undoes it, and returns the ref that holds it.

    Ignored files stay, and so do those in `keep` that are untracked.
    """
    head = repo.lookup("HEAD")
    if head is None:
        raise _refusal("there is no commit to go back to", "make the first commit")
    if operation_in_progress(repo) or repo.git.run("ls-files", "--unmerged"):
        raise _refusal("a merge, rebase or the like is in progress", "finish it or abort it first")
    work = working_changes(repo, head)
    committed = tree_entries(repo.git, head)
    paths = {change.path for change in work.changes} - work.untracked.intersection(keep)
    with tempfile.TemporaryDirectory(prefix="supervise-") as name:
        folder = Path(name)
        if any(PurePosixPath(path).name == ".gitignore" for path in paths):
            paths -= _ignored_at(repo, head, committed, work.untracked, folder)
        # The ref must be on disk before the only other copy goes.
        git = repo.git.with_index(folder / "index").using("core.fsync=loose-object,reference", **IDENTITY)
        if (repo.git_dir / "index").exists():
            shutil.copy2(repo.git_dir / "index", folder / "index")
        index = git.text("write-tree")
        staged = tree_entries(git, index)
        modes = {path: _mode(repo.root, path) for path in sorted(paths)}
        for path, mode in modes.items():
            _require_savable(repo.root, path, mode, committed.get(path), staged.get(path), paths)
        files = _store(repo, git, {p: m for p, m in modes.items() if m and not stat.S_ISDIR(m)}, staged)
        tracked = {path: files.get(path) for path in paths if path in committed or path in staged}
        untracked = {path: blob for path, blob in files.items() if path not in tracked}
        parents = [head, _commit(git, index, [head], "The index")]
        if untracked:
            parents.append(_commit(git, _tree(git, "--empty", untracked), [], "Untracked files"))
        saved = _commit(git, _tree(git, index, tracked), parents, "Work that audit --revert undid")
        ref = f"{ROOT}/reverted/{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{saved[:7]}"
        set_ref(git, ref, saved)
    try:
        _undo(repo, {path: committed.get(path) for path in paths}, files)
    except (GitError, OSError) as error:
        reason = error.message if isinstance(error, GitError) else error
        hint = f"the work is saved in {ref}; remove the cause, and revert again"
        raise SuperviseError(f"the revert did not finish: {reason}", hint) from None
    return ref


def _refusal(reason: str, hint: str) -> SuperviseError:
    return SuperviseError(f"nothing was reverted: {reason}", hint)


def _ignored_at(
    repo: Repository, head: str, committed: Iterable[str], paths: Iterable[str], folder: Path
) -> set[str]:
    """Those of `paths` that the committed rules ignore.

    Work that edits a .gitignore must not cost the user the files that it used to hide.
    """
    (folder / "rules").mkdir()
    git = repo.over(folder / "rules", folder / "rules-index")
    git.run("read-tree", head)
    rules = (path for path in committed if PurePosixPath(path).name == ".gitignore")
    git.run("checkout-index", "-z", "--stdin", stdin=join_z(rules))
    return check_ignore(git, paths, even_if_tracked=True)


def _obstacle(root: Path, path: str) -> str | None:
    """The file or link that stands where a directory above `path` would be."""
    for parent in reversed(PurePosixPath(path).parents[:-1]):
        place = root / parent
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            return str(parent)
    return None


def _mode(root: Path, path: str) -> int:
    """The mode of what is at `path`, or 0 if nothing is. What lies beyond a link is not the checkout's."""
    with suppress(FileNotFoundError):
        return 0 if _obstacle(root, path) else os.lstat(root / path).st_mode
    return 0


def _require_savable(
    root: Path, path: str, mode: int, committed: Blob | None, staged: Blob | None, saved: set[str]
) -> None:
    is_gitlink = any(blob and blob.mode == GITLINK for blob in (committed, staged))
    if is_gitlink or (stat.S_ISDIR(mode) and os.path.lexists(root / path / ".git")):
        reason = f"{path} is a repository of its own, whose changes a ref here cannot hold"
        raise _refusal(reason, "undo its changes or move it away, then revert again")
    if not committed:
        doomed = []
    elif stat.S_ISDIR(mode):
        inside = (file for file in (root / path).rglob("*") if file.is_symlink() or not file.is_dir())
        doomed = [file.relative_to(root).as_posix() for file in inside]
    else:
        doomed = list(filter(None, [_obstacle(root, path)]))
    if unsaved := set(doomed) - saved:
        reason = f"restoring {path} would destroy {min(unsaved)}, which git ignores"
        raise _refusal(reason, "move it away, then revert again")
    if mode and not (stat.S_ISREG(mode) or stat.S_ISLNK(mode) or stat.S_ISDIR(mode)):
        raise _refusal(f"{path} is a special file, which git cannot hold", "move it away, then revert again")


def _store(repo: Repository, git: Git, modes: dict[str, int], staged: dict[str, Blob]) -> dict[str, Blob]:
    """Stores the files byte for byte: a clean filter may drop some, such as a notebook's output."""
    plain = [path for path, mode in modes.items() if stat.S_ISREG(mode)]
    quoted = "".join('"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"\n' for path in plain)
    ids = git.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=quoted.encode()).split()
    trust_modes = git.text("config", "--type=bool", "--default=true", "--get", "core.fileMode") == "true"
    blobs = {}
    for path, id in zip(plain, ids, strict=True):
        runs = modes[path] & 0o100 if trust_modes else path in staged and staged[path].mode == "100755"
        blobs[path] = Blob("100755" if runs else "100644", id)
    for path in modes.keys() - blobs.keys():
        target = os.fsencode(os.readlink(repo.root / path))
        blobs[path] = Blob("120000", git.text("hash-object", "-w", "--stdin", stdin=target))
    return blobs


def _enter(git: Git, entries: Mapping[str, Blob | None]) -> None:
    nothing = "0" * len(git.text("rev-parse", "HEAD"))
    # Removals come first, since a file may take a directory's place.
    lines = [f"0 {nothing}\t{path}" for path, blob in entries.items() if not blob]
    lines += [f"{blob.mode} {blob.id}\t{path}" for path, blob in entries.items() if blob]
    git.run("update-index", "-z", "--index-info", stdin=join_z(lines))


def _tree(git: Git, start: str, entries: Mapping[str, Blob | None]) -> str:
    git.run("read-tree", start)
    _enter(git, entries)
    tree = git.text("write-tree")
    held = tree_entries(git, tree)
    for path, blob in entries.items():
        if held.get(path) != blob:  # git skips names such as `.GIT` without failing
            raise _refusal(f"git cannot hold the name {path}", "rename it, then revert again")
    return tree


def _commit(git: Git, tree: str, parents: list[str], message: str) -> str:
    flags = (word for parent in parents for word in ("-p", parent))
    return git.text("commit-tree", "--no-gpg-sign", *flags, "-m", message, tree)


def _undo(repo: Repository, wanted: dict[str, Blob | None], saved: Iterable[str]) -> None:
    _enter(repo.git, wanted)  # first, so that a locked index stops us before any file goes
    here = Path.cwd()
    remove_files(repo.root, saved, keep=lambda folder: repo.root / folder == here)
    restored = join_z(path for path, blob in wanted.items() if blob)
    repo.git.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=restored)
