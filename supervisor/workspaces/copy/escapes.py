"""Noticing writes to the real checkout, where the kernel cannot block them."""

from pathlib import Path

from supervisor.errors import SuperviseError
from supervisor.git.ignored import edited_paths
from supervisor.git.refs import list_refs
from supervisor.git.tracked import parents
from supervisor.workspaces.source import WorkspaceSource
from supervisor.workspaces.survey import Survey

_SHOWN = 10


class EscapeWatch:
    def __init__(self, source: WorkspaceSource, file: Path) -> None:
        self._source = source
        self._head = source.repo.lookup("HEAD")
        self._git = self._git_state()
        self._survey = Survey(source.repo.root, file)
        self._survey.record()

    def warnings(self) -> list[str]:
        try:
            paths = self._survey.touched()
            if paths:
                landed = self._landed()
                paths = [path for path in paths if path not in landed]
            paths += sorted({name for name, _ in self._git ^ self._git_state()})
        except SuperviseError as error:
            return [f"cannot tell whether an agent wrote to your checkout: {error.message}"]
        if not paths:
            return []
        shown = ", ".join(paths[:_SHOWN]) + (f" and {len(paths) - _SHOWN} more" if paths[_SHOWN:] else "")
        return [
            f"your checkout changed during the run: {shown}. If that was not you, an agent wrote outside its "
            "workspace, which this system cannot block. Nothing was reverted"
        ]

    def _landed(self) -> set[str]:
        """The paths that our own commits changed. Any other commit may be a child's."""
        repo, head = self._source.repo, self._source.repo.lookup("HEAD")
        if head is None or head == self._head:
            return set()
        moved = {entry.path for entry in self._source.tracked.diff(self._head, head)}
        listing = ("log", "--format=", "--name-only", "-z", "--no-renames", "--no-show-signature")
        others = ("--invert-grep", "--basic-regexp", "--grep=^Supervise-Run: ", head)
        foreign = repo.git.paths(*listing, *others, *([f"^{self._head}"] if self._head else []), "--")
        clean = moved.difference(edited_paths(repo, head, moved), foreign)
        return clean | {parent for path in clean for parent in parents(path)}

    def _git_state(self) -> set[tuple[str, object]]:
        """What a careless git command would change. Branches are left out, since the run moves them."""
        repo = self._source.repo
        return {
            *list_refs(repo.git, "refs/tags", "refs/stash").items(),
            (".git/HEAD", repo.current_branch() or repo.lookup("HEAD")),
            (".git/config", repo.git.run("config", "--local", "--list", "-z")),
        }
