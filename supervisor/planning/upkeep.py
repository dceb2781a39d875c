"""Writing `ownership.yaml`, and keeping it in step with the repository."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from boundary.checks import Checks, checks_for_new_owners, propose_checks
from boundary.codeowners import find_codeowners_drift
from boundary.commands import propose_commands
from boundary.drift import Drift, find_drift
from boundary.ownership import OWNERSHIP_FILE, Ownership, OwnershipSpec
from boundary.ownership_edit import add_to
from boundary.ownership_file import parse_ownership
from boundary.ownership_text import render_ownership
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.planning.plan import Plan

_FROM_CODEOWNERS = "# Taken from CODEOWNERS. Keep it in step with `supervise plan --codeowners --write`.\n"


class Written(NamedTuple):
    spec: OwnershipSpec
    #: Why packages share the whole check.
    doubts: list[str]
    #: The programs that its commands need, and PATH lacks.
    missing: list[str]


def _checks(plan: Plan, whole: str | None) -> Checks:
    if plan.codeowners:  # a new package falls to a team, so no new owner would bring its check
        return Checks(whole, {}, [])
    if not plan.imports:  # a package may use another that it does not declare
        return Checks(whole, {}, [])
    return propose_checks(
        plan.tree, plan.graph, Ownership(plan.proposal.spec), plan.standing.unknown, plan.scan
    )


def create(repo: Repository, plan: Plan) -> Written:
    spec = plan.proposal.spec
    commands, programs = propose_commands(plan.tree, plan.graph, [pattern.text for pattern in spec.discard])
    checks = _checks(plan, commands.check)
    spec = replace(spec, **commands._replace(check=checks.whole)._asdict(), checks=checks.named)
    path = repo.root / OWNERSHIP_FILE
    content = render_ownership(spec, plan.standing.unknown).encode()
    if plan.codeowners:
        content = _FROM_CODEOWNERS.encode() + content
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # half a file would pass for one with fewer owners
        raise
    return Written(spec, checks.doubts, [program for program in programs if not shutil.which(program)])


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
    drift = find_drift(current, plan.without_history, plan.tree, plan.graph, scan)
    if drift.owners and current.spec.checks:
        updated, proposed = Ownership(drift.applied_to(current.spec)), plan.proposal.spec.owners
        # The file may have other names for them. Without imports, no owner's edges are all known.
        homes = (proposed[name].paths[0].anchor for name in plan.standing.unknown)
        unknown = set(filter(None, map(updated.owner_of, homes)) if plan.imports else updated.owners)
        drift.checks = checks_for_new_owners(plan.tree, plan.graph, updated, unknown, scan, drift.owners)
    return drift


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
