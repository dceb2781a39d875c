"""`supervise audit`."""

import sys
from enum import StrEnum
from itertools import groupby
from typing import Annotated, TextIO

import typer

from boundary.ownership import OWNERSHIP_FILE
from boundary.verdict import explain
from boundary.words import abridged, count
from supervisor.audit.audit import Audit, AuditRequest, audit
from supervisor.audit.judging import SUPERVISORS_RULES, AuditViolation
from supervisor.cli.render.audit_formats import annotations, sarif
from supervisor.cli.render.output import print_json, say
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository

_LISTED = 100


class Format(StrEnum):
    TEXT = "text"
    GITHUB = "github"
    SARIF = "sarif"


def command(
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="Judge the commits that REV lacks, and their merge.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="REV", help="Where the range ends; HEAD by default.")
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Judge the index.")] = False,
    owner: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Allow this owner's paths. Repeatable.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Allow these paths. Repeatable.")
    ] = None,
    allow_reserved: Annotated[
        bool, typer.Option("--allow-reserved", help="Allow reserved and unowned paths, and ownership.yaml.")
    ] = False,
    revert: Annotated[
        bool, typer.Option("--revert", help="On a violation, save the working tree, then revert all of it.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    form: Annotated[
        Format | None, typer.Option("--format", help="Print words, GitHub's annotations or SARIF 2.1.0.")
    ] = None,
) -> None:
    """Judge the working tree, the index or a range of commits against the ownership."""
    if as_json and form:
        raise SuperviseError("--json and --format exclude each other", "choose one")
    request = AuditRequest(base, head, staged, owner or (), paths or (), allow_reserved, revert)
    result = audit(Repository.find(), request)
    findings = result.judgement.findings
    if as_json:
        print_json(_document(result))
    elif form is Format.SARIF:
        print_json(sarif(findings))
    elif form is Format.GITHUB:
        # No other line holds a name: the runner obeys `##[...]` anywhere in a line that is no command.
        for line in annotations(findings):
            print(line)
        strays = len({finding.violation.path for finding in findings})
        say(f"{strays:,} out of scope, of {count(result.judgement.paths, 'changed path')}")
    else:
        _describe(request, result)
    if result.saved and not as_json:
        _tell_saved(result.saved, sys.stderr if form is Format.SARIF else sys.stdout)
    raise typer.Exit(1 if findings else 0)


def _tell_saved(ref: str, stream: TextIO) -> None:
    say("  ", ("Reverted the whole working tree", "bold"), ", after saving it.", stream=stream)
    say(f"  To get the work back: git stash apply --index {ref}", stream=stream)


def _document(result: Audit) -> dict[str, object]:
    judgement = result.judgement
    return {
        "version": 1,
        "ok": not judgement.findings,
        "violations": [
            {**violation._asdict(), "commit": batch.commit if batch else None}
            for violation, batch in judgement.findings
        ],
        "changed": judgement.paths,
        "commits": result.commits,
        "inferred_owner": judgement.inferred,
        "policy": result.policy.source,
        "saved": result.saved,
    }


def _describe(request: AuditRequest, result: Audit) -> None:
    judgement = result.judgement
    if result.commits is None:
        place = "the index" if request.staged else "the working tree"
    else:
        place = f"{count(result.commits, 'commit')} since {request.base}"
    changed = f"{count(judgement.paths, 'changed path')} in {place}"
    if judgement.findings:
        strays = len({finding.violation.path for finding in judgement.findings})
        say(("✗ ", "red"), (f"{strays:,} out of scope", "bold"), f", of {changed}")
        _list(judgement.findings)
    elif judgement.paths:
        say(("✓ ", "green"), ("in scope", "bold"), f": {changed}")
    else:
        say(("✓ ", "green"), ("nothing changed", "bold"), f" in {place}")
        return
    if scope := _scope(request, result):
        say(f"  Scope: {scope}.")
    if result.policy.source != "committed":
        used = (
            "the uncommitted one"
            if result.policy.source == "uncommitted"
            else "what `plan` proposes without history"
        )
        say(f"  {request.base or 'HEAD'} has no {OWNERSHIP_FILE}, so this was judged by {used}.")
    if result.saved:
        return
    violations = [finding.violation for finding in judgement.findings]
    if others := sorted({v.owner for v in violations if v.owner}):
        say(f"  Move the changes to {abridged(others)} elsewhere, or name every owner you mean with --owner.")
    if any(violation.rule in SUPERVISORS_RULES for violation in violations):
        say("  If the changes to the supervisor's paths are meant, add --allow-reserved.")


def _list(findings: list[AuditViolation]) -> None:
    for batch, group in groupby(findings[:_LISTED], key=lambda finding: finding.batch):
        if batch is None:
            say("  ", ("the merge result", "yellow"))
        elif batch.commit:
            say("  ", (batch.commit[:10], "yellow"), f" {batch.subject}")
        for (path, change, owner, rule), _ in group:
            say(f"    {change:<8}  {path}  ", (f"({explain(rule, owner)})", "dim"))
    if len(findings) > _LISTED:
        say(f"    and {len(findings) - _LISTED:,} more, which --json lists")


def _scope(request: AuditRequest, result: Audit) -> str:
    judgement = result.judgement
    if given := [*request.owners, *request.paths]:
        return abridged(given)
    parts = [f"the trailers of {count(judgement.declared, 'commit')}"] if judgement.declared else []
    if judgement.inferred:
        parts.append(f"{judgement.inferred}, the owner with the most changed paths")
    return "; for the rest, ".join(parts)
