"""Rules of the features that depend on time or on long sequences, played on the machine alone."""

from dataclasses import replace

import pytest

from supervisor.config.spec import AgentSpec, PoolSpec, ReviewSpec
from supervisor.journal import causes
from supervisor.run.machine import events
from supervisor.run.machine.step import waits
from tests.machine.world import World, one


class Run(World):
    def __init__(self, *tasks, **settings):
        super().__init__()
        self.name = self.begin(tasks, **settings)

    def end(self, name, outcome=None):
        """Ends the task's child, and lets its work land."""
        job = next(job for job in self.jobs if getattr(job, "name", None) == name)
        self._report(job, outcome)
        self.wait(0.3)
        while landings := [job for job in self.jobs if isinstance(job, events.Land | events.CheckForReview)]:
            self._report(landings[0], None)

    def _report(self, job, outcome):
        for event in self.carry_out(job, outcome):
            self.feed(event)

    def wait(self, seconds):
        self.now += seconds
        self.feed(events.Tick())

    def __getitem__(self, name):
        return self.record((self.name, name))


def test_queue_time_runs_only_while_a_slot_is_all_that_a_task_lacks():
    tasks = [one("t0", pool="p"), one("t1", pool="p"), one("first"), one("late", pool="p", needs=("first",))]
    run = Run(*tasks, one("same", "t0", pool="p"), jobs=4, pools={"p": PoolSpec(queue_timeout=10)})
    assert run.state.wake_at == run.now + 10
    run.wait(9)
    run.end("first")
    run.wait(1)
    assert run["t1"].reason == "pool p had no slot within 10s (queue_timeout)"
    assert run["late"].state == "pending"
    run.wait(99)
    assert (run["late"].state, run["same"].state) == ("skipped", "pending")


def test_a_stagger_spaces_the_starts_of_its_pool_alone_and_retries_too():
    tasks = [one("t0", pool="p", retries=1), one("t1", pool="p"), one("other")]
    run = Run(*tasks, jobs=4, pools={"p": PoolSpec(size=2, stagger=10)})
    assert run.state.schedule.running == {"t0", "other"} and run.state.wake_at == run.now + 10
    (([wait], names),) = waits(run.state)[run.name].groups
    assert (wait.why, names) == ("pool p starts its agents 10s apart (stagger)", ["t1"])
    for name in ("other", "t0"):
        run.end(name, causes.ChildFailed("x"))
    assert not run.state.schedule.running and not run.state.is_idle
    run.wait(10)
    assert run.state.schedule.running == {"t0"}
    run.wait(10)
    assert run.state.schedule.running == {"t0", "t1"} and run.state.wake_at is None


def test_a_stagger_neither_uses_up_queue_time_nor_sets_it_back():
    tasks = [one(f"t{number}", pool="p") for number in range(3)]
    run = Run(*tasks, jobs=4, pools={"p": PoolSpec(size=2, stagger=10, queue_timeout=3)})
    run.wait(10)
    assert [run[task.id].state for task in tasks] == ["running", "running", "pending"]
    run.wait(3)
    assert run["t2"].state == "skipped"


def test_the_breaker_counts_different_tasks_in_a_row():
    def is_open(*endings):
        tasks = [one(f"t{number}", pool="p") for number in range(len(endings) + 2)]
        run = Run(
            *tasks, one("other", pool="q", after=("t0",)), jobs=2, pools={"p": PoolSpec(), "q": PoolSpec()}
        )
        for task, ending in zip(tasks, endings, strict=False):
            if ending == "breaks":
                run.breakers.add((run.name, task.id))
            run.end(task.id, causes.ChildFailed("x") if ending == "fails" else None)
        assert run["other"].state == "running"
        return isinstance(run[tasks[-1].id].cause, causes.Parked)

    assert is_open(*["fails"] * 5) and is_open(*["breaks"] * 5)
    assert not is_open(*["fails"] * 4, "lands", *["fails"] * 4)
    assert not is_open(*["breaks"] * 4, "lands", "breaks")

    run = Run(one("t", pool="p", retries=9), one("next", pool="p"), pools={"p": PoolSpec()})
    for _ in range(10):
        run.end("t", causes.ChildFailed("x"))
    assert run["next"].state == "running"


def test_a_run_stays_for_a_task_that_only_spacing_holds_back():
    run = Run(one("a", review=True), one("b", review=True), jobs=2, review=ReviewSpec(spacing=60))
    run.end("a")
    assert not run.jobs and not run.state.is_idle and run["b"].state == "pending"
    run.wait(60)
    assert run["b"].state == "running"


def test_merging_results_that_end_together_land_in_the_files_order_even_without_a_check(monkeypatch):
    monkeypatch.setattr(Run, "check", None)
    run = Run(*(one(name, "same", merges=True) for name in ("first", "second", "slow")), jobs=3)
    for job in reversed(run.jobs[:2]):
        run._report(job, None)
    run.wait(0.3)
    (landing,) = (job for job in run.jobs if isinstance(job, events.Land))
    assert [result.key[1] for result in landing.results] == ["first", "second"]


def test_a_merging_result_waits_a_while_for_work_that_is_being_saved():
    run = Run(*(one(name, "same", merges=True) for name in ("first", "second")), jobs=2)
    run.feed(events.ChildEnded("first"))
    run._report(run.jobs[1], None)
    run.wait(1)
    assert not any(isinstance(job, events.Land) for job in run.jobs)
    run.wait(1.1)
    assert any(isinstance(job, events.Land) for job in run.jobs)


def test_a_claimant_starts_only_when_the_one_before_it_has_landed():
    run = Run(*(one(name, "same", merges=True) for name in ("a", "b", "slow")), jobs=3)
    run.rivals_of = lambda earlier, result: []
    run.conflicts = {(run.name, "a"), (run.name, "b")}
    for _ in range(2):
        run._report(next(job for job in run.jobs if job.name == "a"), None)
        run.end("b")
    run.conflicts = set()
    assert (run["a"].state, run["b"].state) == ("running", "pending")
    run.end("a")
    assert run["a"].state == "landed"
    assert (run.name, "a") in run.keys_in(run["b"].last.base)


def with_agent(name, model="x", **keys):
    return replace(one(name, **keys), agent=AgentSpec("claude", model))


def wait_of(run, seconds):
    return causes.Parked("wait", until=run.now + seconds, is_awaited=seconds < 1000)


def test_a_named_wait_that_two_have_met_parks_tasks_of_the_same_model_until_it_is_over():
    run = Run(*(with_agent(f"t{n}") for n in range(3)), with_agent("other", "y"), jobs=1)
    run.end("t0", wait_of(run, 100))
    run.end("t1", wait_of(run, 100))
    run.end("other")
    assert [run[name].reason for name in ("t0", "t1", "t2")] == ["parked: wait"] * 3
    assert run["other"].state == "landed" and not run.state.is_idle
    run.wait(100)
    while run.jobs:
        run._report(run.jobs[0], None)
        run.wait(0.3)
    assert [(len(run[f"t{n}"].attempts), run[f"t{n}"].state) for n in (0, 2)] == [
        (2, "landed"),
        (1, "landed"),
    ]


@pytest.mark.parametrize("stays", [False, True])
def test_only_a_run_that_was_told_to_stays_for_a_long_wait(stays):
    run = Run(one("t0"), stays=stays)
    run.end("t0", wait_of(run, 10_000))
    assert (run.state.wake_at is not None) == stays


def test_a_run_that_is_still_at_work_takes_up_a_task_that_it_would_not_stay_for():
    run = Run(one("t0"), one("t1"), jobs=2)
    run.end("t0", wait_of(run, 10_000))
    assert run.state.wake_at is not None
    run.wait(10_000)
    assert run["t0"].state == "running"


def test_a_task_whose_provider_is_down_uses_its_retries_before_it_is_parked():
    run = Run(with_agent("t0", retries=1), with_agent("t1"), with_agent("t2"), jobs=1)
    for name in ("t0", "t0", "t1"):
        run.end(name, causes.ProviderDown("down", until=run.now + 30, is_awaited=True))
    assert [run[f"t{n}"].reason for n in range(3)] == ["parked: down", "parked: down", None]
