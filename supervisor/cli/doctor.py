"""`supervise doctor`"""

import typer

from supervisor.cli.options import JsonOption
from supervisor.cli.output import print_json, say
from supervisor.git.repository import Repository
from supervisor.run.diagnosis import diagnose

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


def command(as_json: JsonOption = False) -> None:
    """Say whether a run would work here, with which isolation, and what to do if not."""
    findings = list(diagnose(Repository.find()))
    ok = all(finding.level != "error" for _, finding in findings)
    if as_json:
        rows = [{"topic": topic, **finding._asdict()} for topic, finding in findings]
        print_json({"version": 1, "ok": ok, "findings": rows})
    else:
        for topic, (level, text, hint) in findings:
            say(_MARKS[level], " ", (f"{topic:<10}", "bold"), " ", text)
            if hint:
                say(" " * 13, (hint, "cyan"))
    raise typer.Exit(0 if ok else 2)
