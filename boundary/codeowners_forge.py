"""Finds the CODEOWNERS file, and tells whether it is GitHub's or GitLab's.

A file at the root or in `docs` is GitLab's if it has a section, a subgroup or a role, or if the root has
`.gitlab-ci.yml` or `.gitlab` and no `.github`.
"""

from boundary import codeowners_file
from boundary.codeowners_file import Source, read_codeowners
from boundary.codeowners_gitlab import GitLabCodeowners, gitlab_syntax
from boundary.problems import BadValue
from boundary.text import decode
from boundary.tree import Tree

_GITHUB_ONLY, _GITLAB_ONLY = ".github/CODEOWNERS", ".gitlab/CODEOWNERS"
#: Both forges agree on the order of the places that they share.
_PLACES = (*codeowners_file.PLACES, _GITLAB_ONLY)


def find_codeowners(tree: Tree) -> Source:
    """Only the tree decides, and not the remotes, so that every clone gets the same owners."""
    for file in _PLACES:
        if file in tree and (data := tree.read(file)) is not None:
            if file == _GITLAB_ONLY:
                return GitLabCodeowners(file, decode(data, file))
            if file != _GITHUB_ONLY:
                text = decode(data, file)
                if sign := gitlab_syntax(text) or _gitlab_files(tree):
                    return GitLabCodeowners(file, text, sign)
            return read_codeowners(tree)
    raise BadValue(
        f"there is no CODEOWNERS file: looked for {', '.join(_PLACES)}",
        "leave out --codeowners to take the owners from the manifests",
    )


def _gitlab_files(tree: Tree) -> str | None:
    names = set(tree.top_level())
    name = next((name for name in (".gitlab-ci.yml", ".gitlab") if name in names), None)
    return f"there is {name} and no .github" if name and ".github" not in names else None
