"""The ownership that applies: the repository's own file, else what `plan` would propose."""

from contextlib import nullcontext

from boundary.ownership import OWNERSHIP_FILE, Ownership
from boundary.ownership_file import read_ownership
from boundary.problems import InvalidInput, Problem
from supervisor.git.repository import Repository


def proposed_ownership(repo: Repository, commit: str | None = None) -> Ownership:
    """The ownership that `plan` would propose for the working tree, or for `commit`.

    It has no check, setup or regenerate command: nobody agreed to run those. Nor is it fitted to the history,
    or an owner could vanish, and a verdict change, with any commit or with the depth of a clone.
    """
    # Imported here: a repository with an ownership.yaml never needs the manifest readers.
    from boundary.graph import read_graph
    from boundary.imports import with_imports
    from boundary.proposal import propose
    from supervisor.planning.trees import commit_tree, working_tree

    with commit_tree(repo, commit) if commit else nullcontext(working_tree(repo)) as tree:
        return Ownership(propose(tree, with_imports(tree, read_graph(tree))).spec)


def load_ownership(repo: Repository, problems: list[Problem]) -> tuple[Ownership, bool]:
    """The working tree's ownership.yaml and True, with its mistakes added to `problems`.

    Without that file: the proposal, and False.
    """
    path = repo.root / OWNERSHIP_FILE
    if not path.exists() and not path.is_symlink():
        return proposed_ownership(repo), False
    return read_ownership(path.read_bytes(), OWNERSHIP_FILE, problems), True


def require_ownership(repo: Repository) -> tuple[Ownership, bool]:
    """As `load_ownership`, but raises InvalidInput with the mistakes."""
    problems: list[Problem] = []
    loaded = load_ownership(repo, problems)
    if problems:
        raise InvalidInput(problems)
    return loaded
