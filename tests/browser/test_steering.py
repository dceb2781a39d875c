"""Starting and steering agents from the page. The agent is a script that acts on its prompt."""

import json
import shlex

import pytest
from playwright.sync_api import expect

from tests.browser.looking import MARKUP, button, card, confirm, receipt, row, sheet
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, task
from tests.talk.conversation import keep_prompt, told


@pytest.fixture
def agent(project):
    """Commits a tasks.yaml whose one agent runs these steps."""

    def configure(*steps):
        command = ["sh", "-ec", "\n".join([keep_prompt(), *steps])]
        project.configure({"tasks.yaml": json.dumps({"agents": {"scripted": {"command": command}}})})

    return configure


def add(page, prompt, **fields):
    button(page, "Add a task").click()
    form = page.locator("#adding")
    form.get_by_label("Prompt").fill(prompt)
    form.get_by_label("Agent").select_option("scripted")
    for label, text in fields.items():
        form.get_by_label(label, exact=True).fill(text)
    button(form, "Add").click()
    return form


def test_a_task_is_added_steered_stopped_and_retried(project, agent, ui, page):
    agent(EDIT_A, "echo at work", f"{told('now finish')} || sleep 600")
    page.goto(ui.url)
    prompt = f'Edit a $(touch "$OUT/ran") {MARKUP}'
    form = add(page, prompt, Id="x/y", Scope="a")
    expect(form.locator(".status")).to_contain_text("cannot be an id")
    form.get_by_label("Id", exact=True).fill("first")
    button(form, "Add").click()
    expect(receipt(page, "first")).to_contain_text("at work")
    assert prompt in project.noted("first.1") and not (project.outside / "ran").exists()

    row(page, "first").click()
    expect(sheet(page).locator(".added")).to_have_text("+edit")
    expect(page.locator("#task-facts")).to_contain_text("<img src=x")
    page.get_by_label("Message to the agent").fill("mind the dates")
    button(page, "Send").click()
    expect(page.get_by_label("Attempt", exact=True)).to_contain_text("Attempt 2: running")
    expect(page.locator("#task-logs")).to_contain_text("at work")
    assert "mind the dates" in project.noted("first.2")

    confirm(sheet(page), "Stop", "Yes, stop it")
    expect(page.locator("#task-state")).to_have_text("cancelled")
    page.get_by_label("Message to the agent").fill("now finish")
    button(page, "Retry with this message").click()
    expect(page.locator("#task-state")).to_have_text("landed")
    assert project.landed_tasks() == ["first"]
    expect(page.locator("main img, dialog img, body script")).to_have_count(0)
    expect(sheet(page).locator(".steering button:visible")).to_have_count(0)


def test_all_tasks_are_stopped_at_once(project, ui, page):
    run = project.launch(task("a", await_signal("never")), task("b", EDIT_B, needs=["a"]))
    page.goto(ui.url)
    expect(row(page, "a")).to_contain_text("running")
    confirm(page, "Stop all", "Yes, stop all")
    expect(page.locator(".receipt:visible")).to_contain_text("You stopped 2 tasks")
    assert project.outcome(run, expect=1)["a"]["state"] == "cancelled"


@pytest.mark.parametrize(
    ("choice", "ending"), [("Approve 1 path and answer", "landed"), ("Answer without the paths", "rejected")]
)
def test_a_request_for_scope_is_answered(project, ui, page, choice, ending):
    ask = shlex.join(["supervise", "ask", f"May I change b? {MARKUP}", "--allow", "pkg/b"])
    project.run(task("a", f"if {told('The client moved')}; then {EDIT_B}; else {ask}; fi"))
    page.goto(ui.url)
    expect(card(page, "a")).to_contain_text(f"May I change b? {MARKUP}It asks to change: pkg/b")
    card(page, "a").get_by_label("Answer").fill("The client moved")
    button(card(page, "a"), choice).click()
    expect(receipt(page, "a").locator(".badge")).to_have_text(ending)
    expect(row(page, "a")).to_contain_text(ending)  # as a guest of the run that took it up
    assert project.changed() == ["pkg/b/b.txt"] * (ending == "landed")


def test_rejected_work_lands_with_or_without_its_stray_paths(project, ui, page):
    tasks = task("a", EDIT_A, "touch 'pkg/c/{a,*}'"), task("b", EDIT_B, EDIT_C, "echo >> ownership.yaml")
    project.run(*tasks, flags=["--check", 'echo verdict; test ! -e "$OUT/broken"'], expect=1)
    page.goto(ui.url)
    row(page, "a").click()
    project.raise_flag("broken")
    confirm(sheet(page), "Land without 1 stray path", "Yes, land on main")
    expect(sheet(page).locator(".steering")).to_contain_text("a did not land")
    button(sheet(page), "See the log").click()
    expect(sheet(page).locator(".log")).to_contain_text("verdict")
    page.go_back()
    (project.outside / "broken").unlink()
    confirm(sheet(page), "Land without 1 stray path", "Yes, land on main")
    expect(page.locator("#task-state")).to_have_text("landed")
    assert project.changed() == ["pkg/a/a.txt"]

    button(page, "Close").click()
    row(page, "b").click()
    confirm(sheet(page), "Land with 1 stray path", "Yes, land on main")
    expect(page.locator("#task-state")).to_have_text("landed")
    assert project.changed() == ["pkg/a/a.txt", "pkg/b/b.txt", "pkg/c/c.txt"]


def test_comments_on_lines_go_back_with_their_places(project, ui, page):
    edit = r"printf 'one\ntwo\n' > 'pkg/a/new file'; rm -f pkg/a/a.txt"
    run = project.launch(task("a", keep_prompt(), edit, review=True), flags=["--wait"])
    page.goto(ui.url)
    held = card(page, "a")
    held.locator(".added", has_text="two").click()
    page.keyboard.type(f"say three {MARKUP}")
    page.keyboard.press("Escape")
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("keep this")
    page.reload()
    expect(held.get_by_label("Comment on pkg/a/a.txt, line 1")).to_have_value("keep this")
    expect(held).to_contain_text("With 2 comments")
    button(held, "Reject and send back").click()
    expect(held).to_contain_text("attempt 2")
    prompt = project.noted("a.2")
    assert f"pkg/a/new file:2: say three {MARKUP}\n  > two" in prompt
    assert "pkg/a/a.txt:1 (a line that you removed): keep this\n  > a" in prompt
    expect(held.locator(".line-comment")).to_have_count(0)
    button(held, "Reject").click()
    project.outcome(run, expect=1)


def test_an_agents_events_are_shown_as_steps(project, ui, page):
    def said(kind, *content):
        return json.dumps({"type": kind, "session_id": "s", "message": {"role": kind, "content": content}})

    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest -q"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": f"1 failed {MARKUP}", "is_error": True}
    events = said("assistant", {"type": "text", "text": "I will run the tests."}, call), said("user", result)
    (project.outside / "events").write_text("\n".join([*events, "plain output\r\n"]))
    project.run(task("a", 'cat "$OUT/events"', EDIT_A))
    page.goto(ui.url)
    row(page, "a").click()
    log = page.get_by_role("region", name="Its log")
    expect(log.locator(".said")).to_have_text("I will run the tests.")
    log.get_by_text("✗ Run pytest -q").click()
    expect(log.get_by_text(f"1 failed {MARKUP}")).to_be_visible()
    expect(log.locator(".output")).to_have_text("plain output")
    assert "tool_use" not in log.inner_text() + project.supervise("show", "a").out


def test_what_waits_for_a_resumed_run_is_started_from_its_receipt(project, ui, page):
    published = task("b", 'touch "$OUT/published"', irreversible=True)
    project.run(task("a", keep_prompt(), EDIT_A, review=True), expect=None)
    page.goto(ui.url)
    card(page, "a").get_by_label("Comment").fill("once more")
    button(card(page, "a"), "Reject and send back").click()
    expect(receipt(page, "a")).to_contain_text(
        "Its next attempt gets the comment. Go on with: supervise run --resume"
    )
    button(receipt(page, "a"), "Start it now").click()
    expect(card(page, "a")).to_contain_text("attempt 2")
    expect(card(page, "a").get_by_label("Comment")).to_have_value("")
    assert "once more" in project.noted("a.2")
    button(card(page, "a"), "Approve").click()
    expect(receipt(page, "a")).to_contain_text("landed")

    project.wait()
    project.run(published, expect=None)
    confirm(card(page, "b"), "Approve", "Yes, run it")
    button(receipt(page, "b"), "Start it now").click()
    project.wait_for("published")


def test_nothing_that_was_typed_is_lost_when_its_task_goes_on(project, ui, page):
    run = project.launch(task("a", EDIT_A, "echo ready", await_signal("go"), review=True), flags=["--wait"])
    page.goto(ui.url)
    expect(row(page, "a")).to_contain_text("ready")
    row(page, "a").click()
    sheet(page).locator(".added").click()
    page.keyboard.type("too terse")
    project.raise_flag("go")
    expect(button(page, "Go to its card")).to_be_visible()
    sheet(page).get_by_label("Comment on pkg/a/a.txt, line 2").fill("far too terse")
    button(page, "Go to its card").click()
    expect(card(page, "a").get_by_label("Comment on pkg/a/a.txt, line 2")).to_have_value("far too terse")

    project.supervise("review", "approve", "a")
    expect(receipt(page, "a")).to_contain_text("What you typed was not sent")
    button(receipt(page, "a"), "a").click()
    expect(sheet(page).get_by_label("Comment on pkg/a/a.txt, line 2")).to_have_value("far too terse")
    project.outcome(run)

    page.keyboard.press("Escape")
    button(page, "Add a task").click()
    page.get_by_label("Hold its work for my review").check()
    page.reload()
    expect(page.get_by_label("Hold its work for my review")).to_be_checked()


def test_a_landing_names_its_branch_and_says_when_its_outcome_is_unknown(project, ui, page):
    check = f'touch "$OUT/checking"; {await_signal("never")}'
    project.run(task("a", EDIT_A, EDIT_C), flags=["--check", check], expect=1)
    project.git("checkout", "-q", "-b", "other")
    page.goto(ui.url)
    row(page, "a").click()
    confirm(sheet(page), "Land without 1 stray path", "Yes, land on other")
    project.wait_for("checking")
    ui.process.terminate()
    expect(sheet(page).locator(".status")).to_contain_text("The outcome is not known")
    expect(sheet(page).locator("#trouble")).to_contain_text("The dashboard has stopped")
