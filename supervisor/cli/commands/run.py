"""`supervise run`"""

import os
from functools import partial
from typing import Annotated

import typer

from supervisor.cli.options import (
    BranchOption,
    CheckOption,
    GatewayOption,
    IsolationOption,
    JsonOption,
    OverlapOption,
    parse_gateway,
    parse_isolation,
    parse_jobs,
    parse_overlap,
    parse_workers,
)
from supervisor.cli.render.follow import follow
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation
from supervisor.run.start import Mode, start_run


def command(
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help="The task file; tasks.yaml.")] = None,
    jobs: Annotated[
        str | None, typer.Option("--jobs", "-j", metavar="N|auto", help="How many agents run at once.")
    ] = None,
    overlap: OverlapOption = None,
    isolation: IsolationOption = None,
    check: CheckOption = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The preset that runs each --task.")
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="SCOPE:PROMPT", help="A task without a file. SCOPE is owners or paths."),
    ] = None,
    branch: BranchOption = None,
    base: Annotated[str | None, typer.Option(metavar="REV", help="Start from this commit.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="ID", help="Run only this task.")] = None,
    gateway: GatewayOption = None,
    workers: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Send checks and shell tasks to this Dask scheduler; '' for none."
        ),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Take up what the last run did not land.")] = False,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="With --resume: this run, not the last.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start over after an interrupted run.")] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Stay while work awaits review, or a provider's limit.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would wait for what, and check the scopes.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run tasks in parallel, and land the work that stays in scope and passes the check."""
    for clash, message, hint in (
        (resume and fresh, "--resume and --fresh exclude each other", "keep one"),
        (resume and dry_run, "--resume has no dry run", "`supervise status` shows what has not landed"),
        (run and not resume, "--run goes with --resume", "add --resume to take that run up again"),
        (file and task, "tasks come from a file or from --task, not both", "keep one"),
        (agent and not task, "--agent goes with --task", "in a task file, write 'defaults: {agent: NAME}'"),
    ):
        if clash:
            raise SuperviseError(message, hint)
    repo = Repository.find()
    asked = Invocation(
        file=os.path.abspath(file) if file else None,
        tasks=task or [],
        agent=agent,
        only=only or [],
        jobs=None if jobs is None else parse_jobs(jobs),
        overlap=parse_overlap(overlap),
        isolation=parse_isolation(isolation),
        check=check,
        branch=branch,
        base=base,
        wait=wait,
        gateway=parse_gateway(gateway),
        workers=parse_workers(workers),
    )
    if dry_run:
        from supervisor.cli.commands.dry_run import show_forecast

        asked.redo = fresh
        show_forecast(repo, asked, as_json)
    else:
        mode: Mode = "resume" if resume else "fresh" if fresh else "plain"
        follow(repo.state_dir, as_json, partial(start_run, repo, asked, mode, run))
