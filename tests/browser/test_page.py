"""The page in Chromium, over real runs."""

import re

from playwright.sync_api import expect

from tests.browser.looking import MARKUP, await_polls, button, card, receipt, row
from tests.gateway.provider import CLIENT, TOKENS, Provider, answer, error
from tests.run.project import EDIT_A, EDIT_B, EDIT_C, await_signal, task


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


def test_a_comment_goes_back_to_the_agent_and_an_approval_lands(project, ui, page):
    run = project.launch(task("a", EDIT_A, "echo did it", review=True, gates=["true"]), flags=["--wait"])
    page.goto(ui.url)
    held = card(page, "a")
    expect(held.locator(".diff .added")).to_have_text("+edit")
    expect(held.locator("blockquote")).to_have_text("did it")
    expect(held.locator(".gates")).to_have_text("✓ true")
    expect(page).to_have_title(re.compile(r"^\(1\) "))
    held.get_by_role("textbox").fill("once more")
    await_polls(page)
    page.reload()  # what was typed must outlast both
    held.get_by_role("button", name="Reject").click()
    expect(held).to_contain_text("attempt 2")
    expect(held.locator("figure").first).to_have_text("You rejected attempt 1once more")
    assert project.landed_tasks() == [] and "    | once more" in project.supervise("review").out
    held.get_by_role("textbox").fill("good enough")
    button(held, "Approve with note").click()
    expect(receipt(page, "a")).to_contain_text("landed")
    expect(held).to_have_count(0)
    assert project.outcome(run).states == {"a": "landed"} and project.landed_tasks() == ["a"]
    row(page, "a").click()
    expect(page.locator("#task-facts")).to_contain_text(
        re.compile("rejected: once more.*approved: good enough")
    )


def test_an_irreversible_task_shows_its_command_and_takes_two_clicks(project, ui, page):
    project.run(task("a", 'touch "$OUT/published"', irreversible=True), expect=None)
    page.goto(ui.url)
    expect(card(page, "a")).to_contain_text('touch "$OUT/published"')
    approve, armed = button(page, "Approve"), button(page, "Yes, run it")
    for leave in ("Escape", "Shift+Tab"):
        expect(approve).to_be_enabled()
        approve.press("Enter")
        expect(armed).to_be_enabled()
        expect(armed).to_be_focused()
        page.keyboard.press(leave)
        assert armed.count() == 0
    approve.dblclick()
    expect(armed).to_be_enabled()
    assert ui.get("state")["receipts"] == []
    page.keyboard.press("Enter")
    expect(receipt(page, "a")).to_contain_text("approved it to start")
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


def test_the_chart_the_costs_and_the_waits_are_those_of_the_real_traffic(project, ui, page):
    limit = error(429, "rate_limit_error", headers={"retry-after": 2})
    with Provider(answer(), limit) as provider:
        project.box.env |= provider.variables
        tasks = task("a", f"{CLIENT} 3", EDIT_A), task("b", CLIENT, EDIT_B, needs=["a"]), task("c", EDIT_C)
        outcome = project.run(*tasks)
    page.goto(ui.url)
    figures = page.locator("#figures")
    expect(figures).to_contain_text("Requests51 rate-limited")
    expect(figures).to_contain_text(f"Estimated cost${outcome.json['cost_usd']:.4f}{4 * TOKENS} tokens")
    for name in "ab":
        expect(row(page, name).get_by_title("Estimated cost")).to_have_text(
            f"~${outcome[name]['cost_usd']:.4f}"
        )

    titles = page.locator(".chart > span").evaluate_all("(all) => all.map((bar) => bar.title)")
    counts = [
        tuple(map(int, re.search(r": (\d+) requests?, (\d+) rate", title).groups())) for title in titles
    ]
    assert tuple(map(sum, zip(*counts, strict=True))) == (5, 1)
    unit = page.locator(".chart .limited").bounding_box()["height"]
    heights = [bar.bounding_box()["height"] for bar in page.locator(".chart .running").all()]
    assert [round(height / unit) for height in heights] == [made - cut for made, cut in counts if made > cut]

    [wait] = row(page, "a").locator(".span.limited").all()
    assert float(re.search(r"[\d.]+", wait.get_attribute("title"))[0]) >= 1.9
    wait, work = wait.bounding_box(), row(page, "a").locator(".span.running").bounding_box()
    assert work["x"] < wait["x"] < wait["x"] + wait["width"] <= work["x"] + work["width"] + 1
    expect(page.locator(".row .span.limited")).to_have_count(1)


def test_no_arrow_runs_behind_a_box(project, ui, page):
    owners = {f"o{n}": {"paths": [f"p/{n}"], "depends_on": [f"o{n - 3}"] * (n > 2)} for n in range(12)}
    project.configure(owners=owners)
    project.run(task("far", "mkdir -p p/0 p/1", "touch p/0/x p/1/x", owner="o10"), expect=1)
    hidden = """() => [...document.querySelectorAll(".edge")].flatMap((edge) =>
        Array.from({ length: 200 }, (_, n) => edge.getPointAtLength((edge.getTotalLength() * n) / 200))
          .map((point) => new DOMPoint(point.x, point.y).matrixTransform(edge.getScreenCTM()))
          .filter(({ x, y }) => [...document.querySelectorAll(".owner rect")].some((box) => {
            const { left, right, top, bottom } = box.getBoundingClientRect();
            return x > left + 1 && x < right - 1 && y > top + 2 && y < bottom - 2;
          }))).length"""
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(ui.url)
        expect(page.locator(".edge.stray")).to_have_count(2)
        expect(page.locator(".edge.needs")).to_have_count(9)
        assert page.evaluate(hidden) == 0
