"""Partial clones, which fetch an object when it is first read."""

from collections.abc import Mapping

from supervisor.git.command import Git, GitError


def promisor_remotes(config: Mapping[str, str]) -> list[str]:
    """The remotes that objects are fetched from. None in a full clone."""
    names = [
        key.removeprefix("remote.").removesuffix(".promisor")
        for key, value in config.items()
        if key.startswith("remote.")
        and key.endswith(".promisor")
        and value.lower() in ("true", "yes", "on", "1")
    ]
    return list(dict.fromkeys(filter(None, [*names, config.get("extensions.partialclone")])))


def fetch_files(git: Git, config: Mapping[str, str], commit: str) -> None:
    """Brings all that a commit holds in a few requests. Left to itself, git would make one for each file."""
    remotes, before = promisor_remotes(config), None
    listing = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", commit, "--")
    flags = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin")
    while remotes:  # trees may be missing too, and they name more
        missing = b"".join(line[1:] + b"\n" for line in git.run(*listing).split(b"\n") if line[:1] == b"?")
        if not missing:
            return
        fetch = git.using("fetch.negotiationAlgorithm=noop").attempt(
            "fetch", *flags, remotes[0], stdin=missing
        )
        if (fetch.status != 0 or missing == before) and not (remotes := remotes[1:]):
            raise GitError(
                f"this partial clone lacks files of {commit[:12]}, and cannot fetch them: {fetch.complaint}",
                "a workspace holds the whole tree, so make `git fetch` work without a prompt",
            )
        before = missing
