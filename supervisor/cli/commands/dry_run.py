"""`supervise run --dry-run`"""

import contextlib

from boundary.words import abridged
from supervisor.cli.render import forecast_text
from supervisor.cli.render.output import print_json, say, warn
from supervisor.git.objects import Objects
from supervisor.git.repository import Repository
from supervisor.journal.records import Invocation
from supervisor.journal.store import Journal
from supervisor.run.features.maps import is_done
from supervisor.run.opening import new_run
from supervisor.run.scheduling.advice import overlap_advice
from supervisor.run.scheduling.forecast import Forecast, forecast
from supervisor.run.scope_notes import review_scopes, shortened
from supervisor.run.start import landed_already, with_default_file
from supervisor.run.workload import load


def show_forecast(repo: Repository, asked: Invocation, as_json: bool) -> None:
    invocation = with_default_file(repo, asked)
    assignment = load(repo, invocation)
    run = new_run(repo, invocation)
    ownership, workload = assignment.ownership, assignment.workload
    assignment.configure(run)
    check, jobs = run.check, run.jobs or "auto"
    with contextlib.closing(Objects(repo.git)) as objects:
        done = {task.id: task for task in workload.tasks if is_done(repo, objects, run, run.head, task)}
    to_do = tuple(task for task in workload.tasks if task.id not in done)
    forecasts = forecast(to_do, ownership, workload.pools, workload.dependencies)
    repeated = [] if asked.redo else landed_already(Journal(repo.state_dir), invocation, assignment)
    advice = [] if asked.isolation == "shared" else overlap_advice(to_do, workload, ownership, run.jobs)
    scopes = review_scopes(repo, run.base, to_do, ownership)
    of_scopes = [*scopes.mistakes, *scopes.cautions]
    for warning in (*workload.warnings, *shortened(of_scopes), *repeated, *advice):
        warn(warning)
    if as_json:
        tasks = [
            {
                "id": task.id,
                "map": task.item and task.item.map,
                "pool": task.pool,
                "state": "unchanged" if task.id in done else "pending",
                "scope": [pattern.text for pattern in task.scope.patterns(ownership)],
                "new": scopes.new.get(task.id, []),
                "waits_for": [wait._asdict() for wait in waits],
            }
            for task, waits in (*forecasts, *(Forecast(task, []) for task in done.values()))
        ]
        warnings = [*workload.warnings, *of_scopes, *repeated, *advice]
        about = {"version": 1, "dry_run": True, "base": run.base, "jobs": jobs, "check": check}
        about["workers"] = run.cluster and run.cluster.address
        print_json(about | {"named_checks": run.named_checks, "tasks": tasks, "warnings": warnings})
        return
    say(*forecast_text.heading(forecasts, jobs))
    for line in forecast_text.entries(forecasts, list(done.values()), workload, ownership):
        say(*line)
    if new := dict.fromkeys(pattern for patterns in scopes.new.values() for pattern in patterns):
        say(f"Taken as new, since no file matches yet: {abridged(new)}")
    say(f"Work would start from {run.base[:10]} and land on {run.target}.")
    if check or not run.named_checks:
        say(f"The check: {check}" if check else "Nothing would be checked.")
    for name in run.named_checks:
        say(f"The check '{name}': {ownership.spec.checks[name].run}")
    if run.cluster:
        say(f"Checks and shell tasks would go to the workers of {run.cluster.address}.")
