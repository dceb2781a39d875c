"""`supervise doctor`"""

from functools import partial
from itertools import chain
from typing import Annotated

import typer

from supervisor.cli.options import IsolationOption, JsonOption, parse_isolation, parse_workers
from supervisor.cli.render.output import print_json, say
from supervisor.cluster import require_dask
from supervisor.doctor.agent_trial import find_agent, try_agent
from supervisor.doctor.diagnosis import diagnose
from supervisor.doctor.rehearsal import rehearse
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


TrialOption = Annotated[
    str | None,
    typer.Option("--agent", metavar="NAME", help="Also try one request with this agent, at its usual price."),
]


QuickOption = Annotated[
    bool, typer.Option("--quick", help="Do not try `setup` and the check in a real workspace.")
]


WorkersOption = Annotated[
    bool, typer.Option("--workers", help="Try them on each worker of a cluster, and not on this machine.")
]


AddressArgument = Annotated[
    str | None,
    typer.Argument(metavar="[ADDRESS]", help="With --workers: the scheduler, if not that of tasks.yaml."),
]


def command(
    address: AddressArgument = None,
    agent: TrialOption = None,
    isolation: IsolationOption = None,
    quick: QuickOption = False,
    workers: WorkersOption = False,
    as_json: JsonOption = False,
) -> None:
    """Say whether a run would work here, by trying `setup` and the check, and what to do if not."""
    kind = parse_isolation(isolation) or "auto"
    if kind == "shared":
        raise SuperviseError("`shared` has no workspace to try", "run the check in your checkout")
    if address is not None and not workers:
        raise SuperviseError(
            f"`doctor` takes no argument such as '{address}'", "an address goes after --workers"
        )
    repo = Repository.find()
    spec = None if agent is None else find_agent(agent, repo.root)
    if workers:
        require_dask()
        from supervisor.doctor.workers import try_workers  # it brings Dask

        trial = partial(try_workers, address=parse_workers(address), isolation=kind, quick=quick)
        found = diagnose(repo, trial, "workers")
    else:
        found = diagnose(repo, None if quick else partial(rehearse, isolation=kind))
    if agent and spec:
        found = chain(found, (("trial", finding) for finding in try_agent(agent, spec, repo.root)))
    rows = []
    for topic, finding in found:  # shown as they come, since the check may take long
        rows.append({"topic": topic, **finding._asdict()})
        if not as_json:
            say(_MARKS[finding.level], " ", (f"{topic:<10}", "bold"), " ", finding.text)
            if finding.hint:
                say(" " * 13, (finding.hint, "cyan"))
    ok = all(row["level"] != "error" for row in rows)
    if as_json:
        print_json({"version": 1, "ok": ok, "findings": rows})
    raise typer.Exit(0 if ok else 2)
