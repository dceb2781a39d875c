"""Asking git which paths its ignore rules match. The hook loads this, so it imports little."""

from collections.abc import Iterable

from supervisor.git.command import Git, join_z


def check_ignore(git: Git, paths: Iterable[str], *, even_if_tracked: bool = False) -> set[str]:
    """Those of `paths` that the rules of git's working tree ignore. They need not exist."""
    # The command refuses literal pathspecs. './' does their job, and keeps ':x' a file name.
    asked = join_z(f"./{path}" for path in paths)
    if not asked:
        return set()
    flags = ("-z", "--stdin", *["--no-index"] * even_if_tracked)
    found = git.using(GIT_LITERAL_PATHSPECS="0").paths("check-ignore", *flags, stdin=asked, ok=(0, 1))
    return {path.removeprefix("./") for path in found}
