"""`supervise plan --write` and `--check`."""

import os
from collections.abc import Iterator
from typing import TextIO

from boundary.folders import role_of
from boundary.manifests import ECOSYSTEMS
from boundary.ownership import OWNERSHIP_FILE, OwnershipSpec
from boundary.words import abridged, count
from supervisor.cli.render.output import say, warn
from supervisor.git.repository import Repository
from supervisor.planning import upkeep
from supervisor.planning.plan import Plan

_WIDTH = 90
_CHECKS_SHOWN = 3


def write_file(repo: Repository, plan: Plan, stream: TextIO) -> None:
    if os.path.lexists(repo.root / OWNERSHIP_FILE):
        drift = upkeep.compare(repo, plan)
        upkeep.update(repo, drift)
        additions = list(drift.additions())
        nothing = (
            f"Added nothing to {OWNERSHIP_FILE}." if drift.disputed else f"{OWNERSHIP_FILE} lacks nothing."
        )
        say((f"Added to {OWNERSHIP_FILE}:", "green") if additions else nothing, stream=stream)
        for addition in additions:
            say("  ", addition, stream=stream)
        for leftover in drift.leftovers():
            warn(f"{leftover}; remove it if it is gone for good")
        for difference in drift.disputed:
            warn(f"{difference}; move the path by hand")
        return
    spec, doubts, missing = upkeep.create(repo, plan)
    owners, is_checked = count(len(spec.owners), "owner"), bool(spec.check or spec.checks)
    advice = "Read its commands, which runs will execute" if is_checked else "Set `check` in it"
    say((f"Wrote {OWNERSHIP_FILE}", "green"), f" with {owners}. {advice}, then commit it.", stream=stream)
    for label, text in _command_rows(spec):
        say(f"  {label:12}", text if len(text) <= _WIDTH else text[:_WIDTH] + "…", stream=stream)
    if doubts:
        say(f"  Not checked package by package: {abridged(doubts, 1)}.", stream=stream)
    unread = [p for p in plan.graph.packages if not ECOSYSTEMS[p.ecosystem].is_read]
    if is_checked and (left := [p.manifest or p.path for p in unread if role_of(p.path)[0] == "source"]):
        warn(f"the check has no step for what was not read: {abridged(left, 3)}; add your own")
    if missing:
        warn(f"those commands need what is not on PATH here: {', '.join(missing)}")


def _command_rows(spec: OwnershipSpec) -> Iterator[tuple[str, str]]:
    for key in ("setup", "regenerate", "check"):
        if command := getattr(spec, key):
            yield f"{key}:", command
    names = list(spec.checks)
    for index, name in enumerate(names[:_CHECKS_SHOWN]):
        yield "" if index else "checks:", f"{name}: {spec.checks[name].run}"
    if rest := names[_CHECKS_SHOWN:]:
        yield "", f"and {len(rest)} more: {', '.join(rest)}"


def check_file(repo: Repository, plan: Plan, imports: bool, stream: TextIO) -> list[str]:
    """Returns the drift."""
    flags = ["--codeowners"] * bool(plan.codeowners) + ["--no-imports"] * (not imports)
    write = " ".join(["supervise plan", *flags, "--write"])
    if not os.path.lexists(repo.root / OWNERSHIP_FILE):
        say(("✗", "red"), f" there is no {OWNERSHIP_FILE}", stream=stream)
        say(f"  Write it with: {write}", stream=stream)
        return [f"there is no {OWNERSHIP_FILE}"]
    drift = upkeep.compare(repo, plan)
    additions = list(drift.additions())
    if drift.open_packages:
        names = abridged(drift.open_packages)
        warn(f"'merge' lets any task edit the source and manifest of {names}; narrow it unless that is meant")
    lines = [*additions, *drift.disputed, *drift.leftovers()]
    if not lines:
        say(("✓", "green"), f" {OWNERSHIP_FILE} is in step with the repository", stream=stream)
        return []
    say(("✗", "red"), f" {OWNERSHIP_FILE} has drifted: {count(len(lines), 'difference')}", stream=stream)
    for line in lines:
        say("    ", line, stream=stream)
    for due, step in (
        (additions, f"Add what is new with: {write}"),
        (drift.disputed, "Edit the file where a path has another owner now."),
        (drift.vacant, "Remove paths that are gone by hand."),
    ):
        if due:
            say("  ", step, stream=stream)
    return lines
