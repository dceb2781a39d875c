"""The page says of a task what the terminal says, and what is so."""

import re
import shlex

from playwright.sync_api import expect

from tests.browser.looking import PHONE, await_polls, button, card, confirm, receipt, row, sheet
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, task


def test_each_waiting_task_says_what_it_waits_for(project, ui, page):
    busy, waits = task("a", await_signal("go"), EDIT_A), task("b", EDIT_B, needs=["a"])
    run = project.launch(busy, waits, task("a2", EDIT_A), task("c", EDIT_C), jobs=1)
    page.goto(ui.url)
    for name, words in (
        ("b", "waits for a: .*needs"),
        ("a2", "waits for a: both have a"),
        ("c", "waits.*slot"),
    ):
        expect(row(page, name).locator(".detail")).to_have_text(re.compile(words))
    status, text = project.status(), project.supervise("status").out
    page.set_viewport_size(PHONE)
    for name in ("b", "a2", "c"):
        expect(row(page, name).get_by_text(status[name]["detail"])).to_be_visible()
        assert status[name]["detail"] in text
    project.raise_flag("go")
    project.outcome(run)


def test_a_silent_agent_is_shown_as_stalled(project, ui, page):
    run = project.launch(task("a", "echo thinking", await_signal("go"), EDIT_A, timeout="20s"))
    page.goto(ui.url)
    expect(row(page, "a")).to_contain_text(re.compile("stalled.*last output: thinking"))
    expect(page.locator("#figures")).to_contain_text("1 of 4")
    project.raise_flag("go")
    project.outcome(run)


def test_a_task_that_did_not_land_has_the_terminals_next_steps(project, ui, page):
    tasks = task("a", EDIT_A, EDIT_C), task("b", EDIT_B), task("c", EDIT_C, gates=["echo gated; false"])
    outcome = project.run(*tasks, flags=["--check", "! grep edit pkg/b/b.txt"], expect=1)
    assert outcome.states["a"] == "rejected" and outcome.states["b"] == "check_failed"
    page.goto(ui.url)
    for name, log in (("a", []), ("b", ["The check's log"]), ("c", ["Gate: echo gated; false"])):
        row(page, name).click()
        commands = [step["command"] for step in outcome[name]["next_steps"] if step["command"]]
        commands = [command.replace(f"--run {outcome.json['run']} ", "") for command in commands]
        assert f"supervise retry {name}" in commands
        expect(sheet(page).locator(".steps .command")).to_have_text(commands)
        expect(sheet(page).locator("#task-logs h3")).to_have_text(["Its log", *log])
        text = project.supervise("show", name).out
        assert [command for command in commands if command not in text] == [f"supervise show {name}"]
        assert ("The check's log" in text) == (name == "b")
        page.keyboard.press("Escape")
    button(page.locator("#checks"), re.compile(r"\d failed")).click()
    expect(sheet(page).locator(".log")).to_contain_text("edit")


def test_an_earlier_attempt_has_its_own_verdict_and_review(project, ui, page):
    steps = 'echo "try $SUPERVISE_ATTEMPT" > pkg/a/a.txt', 'test "$SUPERVISE_ATTEMPT" != 1'
    run = project.launch(task("a", *steps, review=True, retries=1), flags=["--wait"])
    page.goto(ui.url)
    expect(card(page, "a")).to_contain_text("attempt 2")
    project.supervise("review", "reject", "a", "-m", "this is broken")
    expect(card(page, "a")).to_contain_text("attempt 3")
    project.supervise("review", "approve", "a")
    outcome = project.outcome(run)
    commit = outcome["a"]["commit"][:10]
    assert "supervise retry" not in outcome.text

    row(page, "a").click()
    facts, state = page.locator("#task-facts"), page.locator("#task-state")
    expect(facts).to_contain_text(f"{commit} on main")
    page.get_by_label("Attempt", exact=True).select_option("2")
    expect(state).to_have_text("rejected")
    expect(sheet(page).locator(".added")).to_have_text("+try 2")
    expect(facts).to_contain_text("rejected: this is broken")
    expect(facts).not_to_contain_text(re.compile(f"{commit}|main|approved"))
    page.get_by_label("Attempt", exact=True).press("ArrowUp")
    expect(state).to_have_text("failed")
    expect(page.get_by_label("Attempt", exact=True)).to_be_focused()
    expect(facts).not_to_contain_text("this is broken")
    text = project.supervise("show", "a", "--attempt", "2").out
    assert text.startswith("a  attempt 2 of 3, rejected") and commit not in text


def test_work_that_is_kept_off_the_branch_is_not_called_landed(project, ui, page):
    project.run(task("a", EDIT_A, review=True))
    project.write({"pkg/a/a.txt": "mine\n"})
    page.goto(ui.url)
    button(card(page, "a"), "Approve").click()
    expect(receipt(page, "a")).to_contain_text(re.compile("not delivered.*not on main yet.*pkg/a/a.txt"))
    expect(receipt(page, "a")).to_contain_text("When the way is clear: supervise land")
    expect(page.locator("#notes")).to_contain_text("main was not moved")
    expect(page.locator("#run-state")).to_have_text("not delivered")
    expect(page.locator("#figures")).to_contain_text("0 of 1 task")
    expect(page.locator("body")).not_to_contain_text(re.compile("landed|finished"), use_inner_text=True)

    row(page, "a").click()
    confirm(sheet(page), "Land", "Yes, land on main")
    expect(sheet(page).locator(".status")).to_contain_text("main was not moved")
    project.git("checkout", "pkg/a/a.txt")
    confirm(sheet(page), "Land", "Yes, land on main")
    expect(page.locator("#task-state")).to_have_text("landed")
    expect(page.locator("#run-state")).to_have_text("finished")
    assert project.landed_tasks() == ["a"]
    project.git("reset", "--hard", project.base)
    expect(row(page, "a")).to_contain_text("its commit is no longer on main")


def test_a_receipt_follows_its_task_to_the_end_and_stays_dismissed(project, ui, page):
    check = f'test ! -e "$OUT/strict" || ! grep edit pkg/a/a.txt || {{ {await_signal("end")}; false; }}'
    tasks = (
        task("a", EDIT_A, review=True),
        task("b", await_signal("strict"), EDIT_B),
        task("c", await_signal("over")),
    )
    run = project.launch(*tasks, flags=["--wait", "--check", check])
    page.set_viewport_size(PHONE)
    page.goto(ui.url)
    expect(card(page, "a")).to_be_visible()
    project.raise_flag("strict")
    project.until("b", "landed")
    button(card(page, "a"), "Approve").click()
    expect(receipt(page, "a")).to_contain_text("checking")
    expect(receipt(page, "a")).to_be_focused()
    expect(receipt(page, "a")).to_be_in_viewport()
    project.raise_flag("end")
    expect(receipt(page, "a")).to_contain_text(re.compile("check failed.*supervise retry a"))
    button(page, "Dismiss").click()
    expect(page.locator("#queue")).to_be_hidden()
    page.reload()
    expect(row(page, "a")).to_contain_text("check failed")
    expect(page.locator("#queue")).to_be_hidden()
    project.raise_flag("over")
    project.outcome(run, expect=1)


def test_a_refusal_is_said_beside_the_button_that_was_pressed(project, ui, page):
    tasks = task("a", "seq 200 > pkg/a/a.txt", review=True), task("b", EDIT_B, review=True)
    project.run(*tasks, jobs=1)  # so that `a` is held first, and its card is the open one
    project.write({"ownership.yaml": "ownres: {}\n"})
    page.set_viewport_size(PHONE)
    page.goto(ui.url)
    button(card(page, "a"), "Approve").click()
    refusal = card(page, "a").locator(".status")
    expect(refusal).to_contain_text("did you mean 'owners'?")
    expect(refusal).to_be_in_viewport()
    expect(button(card(page, "a"), "Approve")).to_be_enabled()
    expect(receipt(page, "a")).to_be_hidden()


def test_a_review_shows_only_what_will_land(project, ui, page):
    project.configure(discard=["build"])
    steps = (
        "mkdir build; echo junk > build/out",
        r"printf 'one\r\ntwo\r\n' > pkg/a/dos",
        r"printf 'a\r\n' > pkg/a/a.txt",
    )
    project.run(task("a", *steps, review=True))
    page.goto(ui.url)
    held = card(page, "a")
    expect(held.locator(".file")).to_have_text(["pkg/a/a.txt", "pkg/a/dos · CRLF"])
    expect(held.locator(".added")).to_have_text(["+a", "+one", "+two"])
    expect(held.locator(".ending")).to_have_count(1)  # where the ending is the change
    expect(held.locator(".note")).to_have_text("Left out, as ownership.yaml discards it: build/out")
    for command in (["review"], ["show", "a"]):
        text = project.supervise(*command).out
        assert "+one" in text and "discarded: build/out" in text and "junk" not in text
    button(held, "Approve").click()
    expect(receipt(page, "a")).to_contain_text("landed")
    assert project.changed() == ["pkg/a/a.txt", "pkg/a/dos"]
    row(page, "a").click()
    expect(sheet(page).locator(".file")).to_have_count(2)


def test_the_place_outlasts_a_reload_and_back_closes_the_sheet(project, ui, page):
    older = project.run(task("a", EDIT_A), task("a2", "false"), task("b", "false"), expect=1).json["run"]
    project.run(task("c", EDIT_C))
    page.goto(ui.url)
    page.get_by_label("Run", exact=True).select_option(older)
    button(page, "2 failed").click()
    page.get_by_role("searchbox").fill("a")
    row(page, "a2").click()
    page.reload()
    expect(page.locator("#task-state")).to_have_text("failed")
    for close in (page.go_back, lambda: page.keyboard.press("Escape")):
        expect(page.locator("#task-name")).to_have_text("a2")
        close()
        expect(sheet(page)).to_be_hidden()
        expect(page).not_to_have_url(re.compile("task="))
        expect(page.get_by_label("Run", exact=True)).to_have_value(older)
        expect(page.get_by_role("searchbox")).to_have_value("a")
        expect(page.locator(".row .name")).to_have_text(["✗a2"])
        page.go_forward()
        expect(sheet(page)).to_be_visible()

    page.goto(ui.url)
    row(page, "c").click()
    project.run(task("b", EDIT_B))
    await_polls(page)
    expect(page.locator(".row .name")).to_have_text(["✓c"])
    button(page, "Close").click()
    expect(page.locator(".row .name")).to_have_text(["✓b"])


def test_the_commands_given_for_an_older_run_act_on_that_run(project, ui, page):
    older = project.run(task("a", "seq 6000 > pkg/a/long", EDIT_C), expect=1).json["run"]
    project.run(task("a", EDIT_A))
    page.goto(f"{ui.url}#run={older}&task=a")
    cut = sheet(page).locator("#task-diff .warning .command")
    assert "\n+6000\n" in project.supervise(*shlex.split(cut.inner_text())[1:]).out
    land = sheet(page).locator(".steps .command", has_text="supervise land").inner_text()
    project.supervise(*shlex.split(land)[1:])
    assert project.changed() == ["pkg/a/a.txt", "pkg/a/long"]
    expect(sheet(page).locator("#task-diff h3")).to_have_text("What landed")
    expect(sheet(page).locator(".file")).to_have_text(["pkg/a/long"])


def test_a_whole_log_is_within_reach_and_holds_still_while_it_is_read(project, ui, page):
    steps = (
        "seq -f 'early %g' 700",
        await_signal("on"),
        "seq -f 'late %g' 300000",
        await_signal("end"),
        EDIT_A,
    )
    check = "! grep -q edit pkg/a/a.txt || { echo FAIL; seq 700; false; }"
    run = project.launch(task("a", *steps), flags=["--check", check])
    page.goto(ui.url)
    row(page, "a").click()
    log = page.get_by_role("region", name="Its log")
    expect(log).to_contain_text("early 700")
    log.evaluate("(box) => box.scrollTo(0, 300)")
    project.raise_flag("on")
    expect(log).to_contain_text("late 300000")
    assert log.evaluate("(box) => [box.scrollTop, box.textContent.slice(0, 8)]") == [300, "early 1\n"]

    page.reload()
    expect(page.locator("#task-logs")).to_contain_text("Its first 2 MB are only in the whole log")
    whole = page.get_by_role("link", name="Whole log as text").get_attribute("href")
    assert ui.request(whole).data.startswith(b"early 1\n")
    project.raise_flag("end")
    expect(page.get_by_role("region", name="The check's log")).to_contain_text(
        re.compile(r"FAIL\s1\s.*700", re.S)
    )
    project.outcome(run, expect=1)


def test_the_items_of_a_map_over_a_deep_folder_can_be_told_apart(project, ui, page):
    folder = "pkg/a/src/main/resources/scanned/documents/archive"
    project.configure(
        {f"{folder}/quarterly-report-{n:02}/original-scan-of-the-page.txt": "" for n in range(12)}
    )
    project.run({"id": "transcribe", "map": f"{folder}/*/*.txt", "run": "false"}, expect=1)
    clipped = "(all) => all.filter((part) => part.scrollWidth > part.clientWidth + 1).length"
    for size in ({"width": 1280, "height": 900}, PHONE):
        page.set_viewport_size(size)
        page.goto(ui.url)
        expect(page.locator(".row .name").first).to_have_text("✗transcribe/…00…")
        assert len(set(page.locator(".row .name").all_text_contents())) == page.locator(".row").count() > 8
        assert page.locator(".row .name > :is(.start, .end)").evaluate_all(clipped) == 0
