"""The page in Chromium, over real runs."""

import re

from playwright.sync_api import expect

from tests.gateway.provider import CLIENT, Provider, error
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, task

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def row(page, name):
    return page.locator(".row").filter(has=page.locator(".name", has_text=re.compile(f"^.{name}$")))


def card(page, name):
    return page.locator(".card").filter(has=page.locator("summary b", has_text=re.compile(f"^{name}$")))


def test_it_follows_a_run_from_before_its_start(project, ui, page):
    page.goto(ui.url)
    expect(page.get_by_text("Nothing has been run here yet")).to_be_visible()
    with Provider(error(429, "rate_limit_error", headers={"retry-after": 1})) as provider:
        project.box.env |= provider.variables
        steps = CLIENT, "echo first", await_signal("on"), "echo second", EDIT_A
        run = project.launch(
            task("a", *steps, pool="few"), pools={"few": {"size": 2}}, flags=["--check", "true"]
        )
        expect(page.locator(".owner.taken")).to_have_attribute("data-key", "a")
        expect(page.locator("#pools")).to_contain_text("1 of 2")
        row(page, "a").click()
        expect(page.locator("#task-logs")).to_contain_text("first")
        project.raise_flag("on")
        expect(page.locator("#task-logs")).to_contain_text("second")
        project.outcome(run)
    expect(page.locator("#task-diff .added")).to_have_text("+edit")
    page.keyboard.press("Escape")
    expect(row(page, "a")).to_contain_text("landed")
    expect(row(page, "a").locator(".span.limited").first).to_be_visible()
    expect(page.locator("#checks")).to_contain_text("1 passed")
    expect(page.locator("#figures")).to_contain_text(re.compile(r"1 rate-limited.*\$0\.\d+"))
    expect(page.locator(".chart .limited")).to_have_count(1)
    expect(page.locator(".owner.taken")).to_have_count(0)

    ui.process.terminate()
    expect(page.locator("#trouble")).to_contain_text("The dashboard has stopped")


def test_a_comment_goes_back_to_the_child_and_an_approval_lands(project, ui, page):
    run = project.launch(task("a", EDIT_A, "echo did it", review=True, gates=["true"]), flags=["--wait"])
    page.goto(ui.url)
    held = card(page, "a")
    expect(held.locator(".diff .added")).to_have_text("+edit")
    expect(held.locator("blockquote")).to_have_text("did it")
    expect(held.locator(".gates")).to_have_text("✓ true")
    expect(page).to_have_title(re.compile(r"^\(1\) "))
    held.get_by_role("textbox").fill("once more")
    with page.expect_response(re.compile("api/state")):
        pass  # what was typed must outlast a poll
    held.get_by_role("button", name="Reject").click()
    expect(held).to_contain_text("attempt 2")
    assert project.landed_tasks() == []
    held.get_by_role("button", name="Approve").click()
    expect(page.locator("#queue")).to_be_hidden()
    assert project.outcome(run).states == {"a": "landed"} and project.landed_tasks() == ["a"]
    row(page, "a").click()
    expect(page.locator("#task-facts")).to_contain_text("rejected: once more")


def test_an_irreversible_task_shows_its_command_and_takes_two_clicks(project, ui, page):
    project.run(task("a", 'touch "$OUT/published"', irreversible=True), expect=None)
    page.goto(ui.url)
    expect(card(page, "a")).to_contain_text('touch "$OUT/published"')
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("button", name="Yes, run it")).to_be_enabled()
    assert ui.get("state")["receipts"] == []
    page.get_by_role("button", name="Yes, run it").click()
    expect(page.locator("#receipts")).to_contain_text("approved to start")
    expect(page.locator("#notes")).to_contain_text("supervise run --resume")
    assert not (project.outside / "published").exists()
    project.run(flags=["--resume"])
    assert (project.outside / "published").exists()


def test_text_stays_text_and_fits_in_past_runs_too(project, ui, page):
    says = f"echo '{MARKUP}{'w' * 200}'"
    first = project.run(
        task("a", f"{says} > pkg/a/a.txt", r"printf '\342\200\256\n' >> pkg/a/a.txt", says, review=True),
        task("b", EDIT_B, "touch 'pkg/c/<img src=x>'", says),
        expect=None,
    )
    project.run(task("c", EDIT_C), expect=None)
    page.goto(ui.url)
    expect(row(page, "c")).to_contain_text("landed")
    expect(card(page, "a").locator(".added")).to_contain_text([MARKUP, r"+\u202e"])
    expect(card(page, "a").locator("blockquote")).to_contain_text(MARKUP)

    page.get_by_label("Run", exact=True).select_option(first.json["run"])
    expect(page.locator("#violations")).to_have_text("✗ b added pkg/c/<img src=x> (owned by c)")
    expect(page.locator(".owner.violated")).to_have_attribute("data-key", "c")
    expect(page.locator(".edge.stray")).to_have_count(1)
    page.reload()
    row(page, "b").click()
    expect(page.locator("#task-logs")).to_contain_text(MARKUP)
    expect(page.locator("main img, dialog img, body script")).to_have_count(0)
    page.keyboard.press("Escape")

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    colour = "() => getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(colour)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colour) != light
