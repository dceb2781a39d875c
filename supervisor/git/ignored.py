"""The files in the user's checkout that no commit holds."""

import tempfile
from collections.abc import Collection
from pathlib import Path

import msgspec

from supervisor.git.entries import GITLINK
from supervisor.git.ignore_rules import check_ignore
from supervisor.git.listing import tree_entries
from supervisor.git.repository import Repository
from supervisor.git.tracked import checked_out_submodules, join, parents

#: git tries every pathspec on every path, so with more than this it is quicker to look at all files.
_MOST_NAMED = 100


class UserFiles(msgspec.Struct):
    """The ignored and the untracked files of the user's checkout."""

    #: Topmost ignored files and directories. These are lent to workspaces.
    ignored: list[str] = msgspec.field(default_factory=list)
    #: Work in progress, which no child may see.
    untracked: list[str] = msgspec.field(default_factory=list)
    #: The untracked files that only an uncommitted rule ignores. Lent, a child's own would be left out.
    newly_ignored: list[str] = msgspec.field(default_factory=list)


def list_user_files(repo: Repository) -> UserFiles:
    found, files, rules = UserFiles(), [], set()
    flags = ("--porcelain", "-z", "-uall", "--ignored=matching", "--no-renames", "--ignore-submodules=all")
    for folder in ("", *checked_out_submodules(repo.root)):
        for line in repo.git.at(repo.root / folder).paths("status", *flags):
            kind, path = line[0], join(folder, line[3:].removesuffix("/"))
            if kind in "!?":
                (found.ignored if kind == "!" else found.untracked).append(path)
            if not folder and kind == "!" and not line.endswith("/"):
                files.append(path)
            elif not folder and path.rpartition("/")[2] == ".gitignore":
                rules.add(path)
    if rules and files:
        found.newly_ignored = _not_ignored_at_head(repo, files, rules)
        found.ignored = sorted(set(found.ignored).difference(found.newly_ignored))
        found.untracked += found.newly_ignored
    found.ignored += (path for path in found.untracked if path in repo.lent)
    found.untracked = [path for path in found.untracked if path not in repo.lent]
    return found


def ignored_among(repo: Repository, paths: list[str]) -> list[str]:
    ignored = check_ignore(repo.git, paths)
    return [path for path in paths if path in ignored]


def out_of_reach(repo: Repository, paths: list[str]) -> dict[str, str]:
    """Those of `paths` that lie beyond a link or in a submodule, each with that link or submodule."""
    folders = {folder for path in paths for folder in parents(path)}
    rows = repo.git.paths("ls-files", "-z", "--stage") if folders else []
    barriers = {row.partition("\t")[2] for row in rows if row.startswith(GITLINK)}
    barriers.update(folder for folder in folders if (repo.root / folder).is_symlink())
    return {path: folder for path in paths for folder in parents(path) if folder in barriers}


def untracked_among(repo: Repository, paths: list[str]) -> list[str]:
    tracked = tree_entries(repo.git, "HEAD") if paths else {}
    return [path for path in paths if path not in tracked]


def _not_ignored_at_head(repo: Repository, files: list[str], edited: set[str]) -> list[str]:
    """Those of `files` that would not be ignored if the `edited` rule files were as committed."""
    with tempfile.TemporaryDirectory(prefix="supervise-") as scratch:
        for name in {join(up, ".gitignore") for path in files for up in ("", *parents(path))}:
            if name in edited:
                content = repo.git.run("cat-file", "blob", f"HEAD:{name}", ok=(0, 128))
            elif (repo.root / name).is_file():
                content = (repo.root / name).read_bytes()
            else:
                continue
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        git = repo.over(Path(scratch), Path(scratch, ".git"))
        ignored = check_ignore(git, files, even_if_tracked=True)
    return [path for path in files if path not in ignored]


def edited_paths(repo: Repository, commit: str, among: Collection[str]) -> set[str]:
    """Those of these paths where the checkout differs from `commit`, or may: files are not read."""
    flags = ("--name-only", "-z", "--no-renames", "--ignore-submodules=all")
    named = among if len(among) <= _MOST_NAMED else ()
    return set(repo.git.paths("diff-index", *flags, commit, "--", *named)).intersection(among)
