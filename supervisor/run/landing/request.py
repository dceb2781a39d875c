"""The command to land saved work, as the command line and the dashboard give it."""

from supervisor.git.repository import Repository
from supervisor.journal.commands import LandSaved
from supervisor.journal.records import Invocation, RunRecord
from supervisor.run.opening import new_run


def landing_of(
    repo: Repository, origin: RunRecord, task: str | None, flags: Invocation
) -> tuple[RunRecord, LandSaved]:
    """The landing told as a run, and its command. What `flags` leave open is as it was for `origin`."""
    earlier = origin.invocation
    invocation = Invocation(
        isolation=flags.isolation or earlier.isolation,
        check=earlier.check if flags.check is None else flags.check,
        branch=flags.branch or earlier.branch,
    )
    place = new_run(repo, invocation)
    return place, LandSaved(task, place.target, place.base, invocation, run=origin.id)
