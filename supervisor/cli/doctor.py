"""`supervise doctor`"""

from typing import Annotated

import typer

from supervisor.cli.options import JsonOption
from supervisor.cli.output import print_json, say
from supervisor.git.repository import Repository
from supervisor.run.diagnosis import diagnose
from supervisor.run.trial import find_agent, try_agent

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


AgentOption = Annotated[
    str | None,
    typer.Option("--agent", metavar="NAME", help="Also try one request with this agent, at its usual price."),
]


def command(agent: AgentOption = None, as_json: JsonOption = False) -> None:
    """Say whether a run would work here, with which isolation, and what to do if not."""
    repo = Repository.find()
    spec = None if agent is None else find_agent(agent, repo.root)
    findings = list(diagnose(repo))
    if agent and spec:
        findings += (("trial", finding) for finding in try_agent(agent, spec, repo.root))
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
