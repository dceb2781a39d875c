"""Writing `ownership.yaml`, and keeping it in step with the repository."""

import os
import shutil
import tempfile
from pathlib import Path

from msgspec.structs import replace

from boundary.codeowners import find_codeowners_drift
from boundary.commands import Commands, propose_commands
from boundary.drift import Drift, find_drift
from boundary.ownership import OWNERSHIP_FILE
from boundary.ownership_edit import add_to
from boundary.ownership_file import parse_ownership
from boundary.ownership_text import render_ownership
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.planning.plan import Plan

_FROM_CODEOWNERS = "# Taken from CODEOWNERS. Keep it in step with `supervise plan --codeowners --write`.\n"


def create(repo: Repository, plan: Plan) -> tuple[Commands, list[str]]:
    """Writes ownership.yaml. Returns the commands that it proposed, and their missing programs."""
    spec = plan.proposal.spec
    commands, programs = propose_commands(plan.tree, plan.graph, [pattern.text for pattern in spec.discard])
    path = repo.root / OWNERSHIP_FILE
    content = render_ownership(replace(spec, **commands._asdict()), plan.standing.unknown).encode()
    if plan.codeowners:
        content = _FROM_CODEOWNERS.encode() + content
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # half a file would pass for one with fewer owners
        raise
    return commands, [program for program in programs if not shutil.which(program)]


def compare(repo: Repository, plan: Plan) -> Drift:
    path, afresh = repo.root / OWNERSHIP_FILE, "remove it, and `supervise plan --write` writes a new one"
    if not path.is_file():
        raise SuperviseError(f"{OWNERSHIP_FILE} is neither a file nor a link to one", afresh)
    if not (data := path.read_bytes()).strip():
        raise SuperviseError(f"{OWNERSHIP_FILE} is empty", afresh)
    current, scan = parse_ownership(data), plan.scan
    if plan.codeowners:
        return find_codeowners_drift(
            current, plan.without_history, plan.codeowners, plan.tree, plan.graph, scan
        )
    if data.startswith(_FROM_CODEOWNERS.strip().encode()):
        # Package owners would be carved out of the teams' paths, by their longer prefixes.
        hint = "add --codeowners, or remove its first line to follow the manifests from now on"
        raise SuperviseError(f"{OWNERSHIP_FILE} was taken from CODEOWNERS", hint)
    return find_drift(current, plan.without_history, plan.tree, plan.graph, scan)


def update(repo: Repository, drift: Drift) -> None:
    if not (additions := list(drift.additions())):
        return
    path = (repo.root / OWNERSHIP_FILE).resolve()
    content = add_to(path.read_bytes(), drift)
    if content is None:
        message = f"{OWNERSHIP_FILE} has no safe place for these, so it was left as it is:"
        raise SuperviseError("\n".join([message, *additions]), "add them by hand, or write out its aliases")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
