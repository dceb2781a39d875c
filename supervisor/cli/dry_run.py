"""`supervise run --dry-run`"""

from boundary.words import abridged, count
from supervisor.cli.output import print_json, say, warn
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation
from supervisor.run.forecast import forecast
from supervisor.run.opening import new_run
from supervisor.run.start import with_default_file
from supervisor.run.workload import load

_REASONS_SHOWN = 3


def show_forecast(repo: Repository, asked: Invocation, as_json: bool) -> None:
    invocation = with_default_file(repo, asked)
    assignment = load(repo, invocation)
    run = new_run(repo, invocation)
    ownership, workload = assignment.ownership, assignment.workload
    assignment.configure(run)
    check, jobs = run.check, run.jobs or "auto"
    forecasts = forecast(workload.tasks, ownership)
    for warning in workload.warnings:
        warn(warning)
    if as_json:
        tasks = [
            {
                "id": task.id,
                "state": "pending",
                "scope": [pattern.text for pattern in task.scope.patterns(ownership)],
                "waits_for": [wait._asdict() for wait in waits],
            }
            for task, waits in forecasts
        ]
        print_json(
            {"version": 1, "dry_run": True, "base": run.base, "jobs": jobs, "check": check, "tasks": tasks}
        )
        return
    free = sum(not waits for _, waits in forecasts)
    say((f"{free:,} of {count(len(forecasts), 'task')} can start at once", "bold"), f" (jobs: {jobs}).")
    for task, waits in forecasts:
        say("  ", (task.id, "bold"), "  ", (abridged(map(str, task.scope.patterns(ownership)), 3), "dim"))
        for other, why in waits[:_REASONS_SHOWN]:
            say(f"      waits for {other}: {why}")
        if len(waits) > _REASONS_SHOWN:
            say("      and for earlier ones")
    say(f"Work would start from {run.base[:10]} and land on {run.target}.")
    say(f"The check: {check}" if check else "Nothing would be checked.")
