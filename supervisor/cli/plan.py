"""`supervise plan`: packages, owners and waves."""

import gc
import os
from typing import Annotated

import typer

from boundary.ownership import OWNERSHIP_FILE
from boundary.words import count
from supervisor.cli.output import print_json, say, warn
from supervisor.cli.plan_text import show_plan
from supervisor.git.repository import Repository
from supervisor.planning.plan import Plan, make_plan, write_plan

_MAX_WARNINGS = 3


def command(
    write: Annotated[bool, typer.Option("--write", help=f"Save the proposal as {OWNERSHIP_FILE}.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole plan as JSON.")] = False,
) -> None:
    """Propose owners from the manifests, and show what can run in parallel."""
    gc.disable()  # all that is made here lives until the command ends
    repo = Repository.find()
    plan = make_plan(repo)
    written = write and write_plan(repo, plan)
    if as_json:
        print_json(_document(plan))
        return
    show_plan(plan)
    say()
    warnings = plan.graph.warnings
    for warning in warnings[:_MAX_WARNINGS]:
        warn(str(warning))
    if len(warnings) > _MAX_WARNINGS:
        warn(f"and {len(warnings) - _MAX_WARNINGS:,} more, which --json lists")
    if written:
        owners = count(len(plan.proposal.spec.owners), "owner")
        say((f"Wrote {OWNERSHIP_FILE}", "green"), f" with {owners}. Set `check` in it, then commit it.")
    elif write:
        say(f"{OWNERSHIP_FILE} already holds this proposal.")
    elif os.path.lexists(repo.root / OWNERSHIP_FILE):
        say(f"This is what the manifests suggest. Runs and audits follow your {OWNERSHIP_FILE}.")
    else:
        say("Save it with: ", ("supervise plan --write", "bold"), "   Every package and edge: --json")


def _document(plan: Plan) -> dict[str, object]:
    graph, spec, owner_at = plan.graph, plan.proposal.spec, plan.proposal.owner_at
    return {
        "version": 1,
        "packages": [
            {"path": p.path or ".", "name": p.name, "ecosystem": p.ecosystem, "owner": owner_at.get(p.path)}
            for p in graph.packages
        ],
        "edges": [
            {"from": source or ".", "to": target or ".", "kind": kind, "evidence": f"{file}:{line}"}
            for source, target, kind, file, line in graph.edges
        ],
        "artifacts": [artifact._asdict() for artifact in plan.artifacts],
        "owners": {
            name: {"paths": [pattern.text for pattern in owner.paths], "depends_on": owner.depends_on}
            | ({"except": [pattern.text for pattern in owner.excepted]} if owner.excepted else {})
            for name, owner in spec.owners.items()
        },
        "reserved": [pattern.text for pattern in spec.reserved],
        "discard": [pattern.text for pattern in spec.discard],
        "waves": plan.waves.waves,
        "warnings": [str(warning) for warning in graph.warnings],
    }
