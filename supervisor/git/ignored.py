"""The files in the user's checkout that no commit holds."""

from dataclasses import dataclass, field, replace

from supervisor.git.repository import Repository
from supervisor.git.tracked import checked_out_submodules, join


@dataclass
class UserFiles:
    #: Topmost ignored files and directories. These are lent to workspaces.
    ignored: list[str] = field(default_factory=list)
    #: Work in progress, which no child may see.
    untracked: list[str] = field(default_factory=list)


def list_user_files(repo: Repository) -> UserFiles:
    found = UserFiles()
    flags = ("--porcelain=v2", "-z", "-uall", "--ignored=matching", "--no-renames", "--ignore-submodules=all")
    for folder in ("", *checked_out_submodules(repo.root)):
        for line in replace(repo.git, cwd=repo.root / folder).paths("status", *flags):
            if line[0] in "!?":
                path = join(folder, line[2:].removesuffix("/"))
                (found.ignored if line[0] == "!" else found.untracked).append(path)
    return found


def edited_paths(repo: Repository, commit: str) -> list[str]:
    """Tracked paths where the checkout differs from `commit`, or may: files are not read."""
    flags = ("--name-only", "-z", "--no-renames", "--ignore-submodules=all")
    return repo.git.paths("diff-index", *flags, commit, "--")
