"""An audit's findings for other programs: GitHub's annotations, and SARIF."""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from boundary.verdict import explain
from supervisor.audit.judging import AuditViolation
from supervisor.cli.render.output import printable

_RULES = {
    "foreign": "A change to another owner's path",
    "reserved": "A change to a reserved path",
    "unowned": "A change to a path without an owner",
    "config": "A change to the supervisor's configuration",
}


def annotations(findings: Sequence[AuditViolation]) -> Iterator[str]:
    """One workflow command for each finding."""
    for finding in findings:
        path = finding.violation.path
        file = _escaped(path).replace(":", "%3A").replace(",", "%2C")
        message = _escaped(f"{printable(path)}: {_reason(finding)}")
        yield f"::error file={file},title=Out of scope::{message}"


def sarif(findings: Sequence[AuditViolation]) -> dict[str, object]:
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in _RULES.items()]
    run = {"tool": {"driver": {"name": "supervise", "rules": rules}}, "results": list(map(_result, findings))}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: AuditViolation) -> dict[str, object]:
    violation, batch = finding
    text = printable(f"{violation.path}: {_reason(finding)}")
    # In a message, brackets make a link and braces a placeholder.
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")
    file = {"uri": quote(os.fsencode(violation.path)), "uriBaseId": "%SRCROOT%"}
    return {
        "ruleId": violation.rule,
        "level": "error",
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": {"startLine": 1}}}],
        "properties": {
            "change": violation.change,
            "owner": violation.owner,
            "commit": batch.commit if batch else None,
        },
    }


def _reason(finding: AuditViolation) -> str:
    (_, change, owner, rule), batch = finding
    place = " by the merge result" if batch is None else f" in {batch.commit[:10]}" if batch.commit else ""
    return f"{change}{place} ({explain(rule, owner)})"


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
