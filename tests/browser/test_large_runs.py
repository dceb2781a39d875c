"""Runs too large or too long to play in a test, so their journal is written directly."""

import contextlib
import time

from playwright.sync_api import expect

from supervisor.journal.records import AttemptRecord, Hold, Invocation, RunRecord, ScopeRecord, TaskRecord
from supervisor.journal.store import Journal


def write_run(project, started, tasks):
    run = RunRecord("large", started, project.base, project.base, "main", Invocation(), state="finished")
    run.ended = max(task.last.settled for task in tasks)
    for task in tasks:
        task.commit, task.branch = project.base, "main"
    with contextlib.closing(Journal(project.repo / ".git/supervise", create=True)) as journal:
        journal.write(run.id, run, *tasks)


def landed(number, owner, start, settled):
    attempt = AttemptRecord(1, "", admitted=start, started=start + 1, ended=start + 30, settled=settled)
    return TaskRecord(f"t{number}", number, "", ScopeRecord([owner]), "landed", attempts=[attempt])


def test_a_thousand_tasks_and_hundreds_of_owners_make_a_small_page(project, ui, page):
    owners = {f"o{n}": {"paths": [f"p/{n}"], "depends_on": [f"o{n // 4}"] if n else []} for n in range(400)}
    project.configure(owners=owners)
    start = time.time() - 2000
    tasks = [landed(n, f"o{n % 400}", start + n, start + n + 35) for n in range(1000)]
    tasks[700].state = "failed"
    write_run(project, start, tasks)
    page.goto(ui.url)
    expect(page.locator("#figures")).to_contain_text("999 of 1,000 tasks")
    expect(page.locator(".edge").first).to_be_attached()
    assert page.locator("*").count() < 1000

    page.locator("#scroller").evaluate("(box) => box.scrollTo(0, box.scrollHeight)")
    expect(page.locator(".row .name").last).to_have_text("✓t999")
    page.get_by_role("button", name="1 failed").click()
    expect(page.locator(".row .name")).to_have_text(["✗t700"])
    page.get_by_role("button", name="1 failed").click()
    page.get_by_role("searchbox").fill("t123")
    expect(page.locator(".row .name")).to_have_text(["✓t123"])
    page.get_by_role("searchbox").fill("")

    page.get_by_role("button", name="Show all").click()
    expect(page.locator(".owner")).to_have_count(400)
    page.locator(".owner[data-key=o399]").click()
    expect(page.locator(".row .name")).to_have_text(["✓t399", "✓t799"])


def test_a_night_of_waiting_is_folded(project, ui, page):
    night = 8 * 3600
    start = time.time() - 2 * night
    task = landed(0, "a", start, start + night + 40)
    task.holds = [Hold("result", "tree", 1, start + 30, until=start + night + 30, decision="approved")]
    write_run(project, start, [task])
    page.goto(ui.url)
    expect(page.locator(".fold")).to_have_text("8h")
    work, wait = (page.locator(f".row .span.{kind}").bounding_box() for kind in ("running", "review"))
    assert work["width"] > wait["width"] > 20
