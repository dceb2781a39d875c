"""What checking ahead costs when results come faster than they land."""

from supervisor.run.machine import events
from tests.machine.world import World, one


def end(world, job):
    for event in world.carry_out(job):
        world.feed(event)


def stacked_ahead(tasks):
    """How many commits are made in hope, while one landing lasts until every agent has ended."""
    world, commits = World(), 0
    run = world.begin([one(f"t{number}") for number in range(tasks)])
    while attempt := next((job for job in world.jobs if isinstance(job, events.RunAttempt)), None):
        end(world, attempt)
        world.now += 60
        world.feed(events.RoomChanged(True))
    while world.jobs:
        job = world.jobs[0]
        commits += len(job.results) if isinstance(job, events.CheckAhead) else 0
        end(world, job)
    assert {task.state for task in world.runs[run].tasks.values()} == {"landed"}
    return commits


def test_twice_the_queue_is_at_most_twice_the_work_to_check_ahead():
    assert 0 < stacked_ahead(120) <= 2 * stacked_ahead(60)
