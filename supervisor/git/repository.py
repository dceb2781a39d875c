"""Finding the user's repository, and asking it simple questions."""

import os
from pathlib import Path
from typing import NamedTuple

from supervisor.errors import SuperviseError
from supervisor.git.command import Git


class Repository(NamedTuple):
    """The user's checkout: where it and its `.git` lie, and a git that is aimed at it."""

    root: Path
    git_dir: Path
    common_dir: Path  # differs from git_dir in a linked worktree
    object_format: str
    git: Git
    #: Files that children are to see even if they are untracked, as they see ignored ones.
    lent: frozenset[str] = frozenset()
    #: Unless 0, its workspaces are those of this spare folder, which no run uses.
    spare: int = 0

    @classmethod
    def find(cls, start: Path | None = None) -> "Repository":
        start = start or Path.cwd()
        questions = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
        result = Git(start).attempt("rev-parse", "--path-format=absolute", *questions)
        if result.status != 0:
            raise SuperviseError(
                f"{start} is not inside a git repository with a working tree (git: {result.complaint})",
                "change to your checkout, or name it with `supervise -C DIR`",
            )
        answers = os.fsdecode(result.stdout).split("\n")[:-1]
        if len(answers) != len(questions):
            hint = "use git 2.38 or later, and a path without line breaks"
            raise SuperviseError(f"cannot locate the repository at {start}", hint)
        root, git_dir, common_dir = (Path(answer).resolve() for answer in answers[:3])
        return cls(root, git_dir, common_dir, answers[3], Git(root).without_hooks())

    @property
    def state_dir(self) -> Path:
        return self.common_dir / "supervise"

    @property
    def marker(self) -> str:
        """The name by which the processes in its workspaces are found."""
        return f"{self.common_dir}:{self.spare}" if self.spare else str(self.common_dir)

    def over(self, work_tree: Path, index: Path) -> Git:
        """git with this repository's objects and settings, but another tree and index."""
        git = self.git.with_index(index).using(GIT_DIR=str(self.git_dir), GIT_WORK_TREE=str(work_tree))
        return git.at(work_tree)

    def lookup(self, revision: str) -> str | None:
        """The id of the commit that `revision` names, if any."""
        args = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        answer = self.git.text(*args, ok=(0, 1, 128))
        return answer if answer.isalnum() else None  # git also answers for 'a..b' and '^a'

    def lookup_given(self, revision: str) -> str | None:
        """The id of the commit that a user's word names, if any.

        A branch, local or remote, wins over a tag of the same name, which could hide its changes.
        """
        names = [f"refs/heads/{revision}", f"refs/remotes/{revision}"] if revision != "HEAD" else []
        return next(filter(None, map(self.lookup, [*names, revision])), None)

    def resolve(self, revision: str) -> str:
        commit = self.lookup_given(revision)
        if not commit:
            raise SuperviseError(f"'{revision}' names no commit", "check the spelling, or fetch it first")
        return commit

    def current_branch(self) -> str | None:
        return self.git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).removeprefix("refs/heads/") or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or not self.git.run("rev-list", "--max-count=1", older, f"^{newer}", "--")

    def flag(self, key: str) -> bool:
        return self.git.text("config", "--type=bool", "--get", key, ok=(0, 1)) == "true"

    def relative(self, path: Path) -> str | None:
        """`path` as git names it, or None if it lies outside. A link is not followed."""
        absolute = Path(os.path.abspath(path))
        for candidate in (absolute.parent.resolve() / absolute.name, absolute.resolve()):
            if candidate.is_relative_to(self.root):
                return candidate.relative_to(self.root).as_posix()
        # A disk that ignores case takes other spellings of the root.
        for above in absolute.parents:
            if os.path.isdir(above) and above.samefile(self.root):
                return absolute.relative_to(above).as_posix()
        return None
