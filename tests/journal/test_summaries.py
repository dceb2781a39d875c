"""How maps, pools and start-up are summed up."""

from pathlib import Path

import pytest

from supervisor.cli.render import map_text, pool_text, report_text, status_text
from supervisor.cli.render.map_progress import MapProgress
from supervisor.journal.records import PoolRecord, ScopeRecord
from supervisor.reports.documents import run_document
from supervisor.reports.maps import Map
from tests.journal.made_up import T0, attempt, run, task, text


def item(number, *attempts, state="landed", **keys):
    record = task(f"notes/scans/{number}.pdf", *attempts, state=state, map="notes", **keys)
    record.scope = ScopeRecord(paths=[f"text/{number}.md"])
    return record


def failed(number, reason):
    return item(number, attempt(state="failed"), state="failed", reason=reason)


def under_way(start):
    return attempt(start, state=None, ended=None, settled=None)


def test_a_thousand_items_take_a_few_lines_and_the_json_keeps_them_all():
    items = [failed(n, f"did not write text/{n}.md") for n in range(40)] + [failed(40, "exited with 3")]
    items += [item(n, state="unchanged") for n in range(41, 100)]
    items += [item(n, attempt(discarded=["lock"])) for n in range(100, 1000)]
    snapshot = run([*items, task("index", attempt())])
    assert text(status_text.lines(snapshot, 80)).splitlines()[1:9] == [
        "✗ notes  1,000 items: 59 already done, 900 landed, 41 failed",
        "    40 failed: did not write {output}",
        "      scans/0.pdf, scans/1.pdf, scans/2.pdf and 37 more",
        "    1 failed: exited with 3",
        "      scans/40.pdf",
        "    discarded: lock",
        "  List them all with: supervise show notes",
        "  See one with: supervise show notes/scans/0.pdf",
    ]
    assert "scans/39.pdf" in text(map_text.account(Map("notes", items), None, whole=True))
    times = text(report_text.measurements(snapshot))
    assert "notes (941 items)" in times and "all 942" in times and ".pdf" not in times
    document = run_document(snapshot)
    assert len(document["tasks"]) == 1001 and document["tasks"][0]["map"] == "notes"
    states = {"failed": 41, "unchanged": 59, "landed": 900}
    assert document["maps"] == [{"id": "notes", "items": 1000, "states": states, "already_done": 59}]


def test_reasons_that_all_differ_are_cut_short():
    lines = list(map_text.setbacks(Map("notes", [failed(n, f"error {n}") for n in range(100)])))
    assert len(lines) == 11 and text(lines[-1:]) == "    95 more, for 95 other reasons"


def test_the_estimate_counts_what_running_children_have_done_and_not_what_was_there():
    ended = [item(n, attempt(0, 10)) for n in range(2)]
    running = [item(n, under_way(10), state="running") for n in range(2, 4)]
    pending = [item(n, state="pending") for n in range(4, 10)]
    there = [item(n, state="unchanged") for n in range(10, 500)]
    assert Map("notes", ended + running + pending + there).seconds_left(T0 + 14) == pytest.approx(36)
    assert Map("notes", ended + running[:1]).seconds_left(T0 + 14) == pytest.approx(6)
    assert Map("notes", running + pending + there).seconds_left(T0 + 14) is None
    assert Map("notes", ended + pending).seconds_left(T0 + 600) is None


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_the_bar_fits(width):
    items = [failed(0, "no"), *(item(n, attempt()) for n in range(1, 500))]
    items += [item(n, state="pending") for n in range(500, 1000)]
    line = text([map_text.bar(Map("notes" * 20, items), width)])
    assert len(line) + len("  about 10m left") * (width > 40) <= width and "500/1,000  1 failed" in line
    assert line.count("█") == line.count("░") or width < 200


def test_a_pipe_gets_few_lines_however_many_items_fail():
    items = [item(n, state="pending") for n in range(1000)]
    progress, lines = MapProgress(Map("notes", items), Path(), narrates=True), []
    for number, each in enumerate(items):
        each.attempts, each.state, each.reason = [attempt(state="failed")], "failed", "exited with 1"
        lines += progress.changed(each, now=number / 10)
    said = text([*lines, *progress.summary()])
    assert said.startswith("✗ notes/scans/0.pdf  failed: exited with 1\n")
    assert said.count("/1,000: ") == 10 and said.count("1,000 items") == 1 and len(lines) < 20


def test_each_pool_has_its_use_and_queue_time():
    tasks = [task(f"h{n}", attempt(start, 10), pool="heavy") for n, start in enumerate((0, 2, 12))]
    tasks += [task("late", state="skipped", pool="heavy"), task("free", attempt(1, 3))]
    snapshot = run(tasks)
    assert not run_document(snapshot)["pools"] and not list(pool_text.table(snapshot))
    snapshot.run.pools = {"heavy": PoolRecord(1, 2, 10), "idle": PoolRecord(1, 1, 0)}
    assert [line.split() for line in text(pool_text.table(snapshot)).splitlines()[1:]] == [
        ["pool", "size", "tasks", "skipped", "peak", "busy", "queued", "longest"],
        ["heavy", "1-2", "4", "1", "2", "30s", "2s", "12s"],
        ["idle", "1", "-", "-", "-", "-", "-", "-"],
        ["(no", "pool)", "-", "1", "-", "1", "3s", "1s", "1s"],
    ]
    heavy, idle, _ = run_document(snapshot)["pools"]
    assert (heavy["priority"], heavy["peak"], heavy["longest_queued_seconds"]) == (10, 2, 12)
    assert idle["median_queued_seconds"] is None


def test_the_startup_share_leaves_out_what_was_not_seen_and_advises_only_where_it_pays():
    def said(*attempts):
        return text(report_text.measurements(run([task(f"t{n}", a) for n, a in enumerate(attempts)])))

    slow, quick, warm = attempt(startup=6.0), attempt(startup=1.0), attempt(startup=0.0, warm=True)
    cold = said(slow, slow, slow, attempt(seconds=1000))
    assert "Start-up: 60% of task time (6s of 10s on average; 3 attempts)." in cold and "'acp'" in cold
    assert "'acp'" not in said(quick, quick, quick) + said(slow) + said(slow, slow, slow, warm)
    assert "20% of task time (2s of 10s on average; 3 attempts, 2 warm)" in said(slow, warm, warm)
    assert "Start-up" not in said(attempt()) and run_document(run([task("a", attempt())]))["startup"] is None
    assert run_document(run([task("a", slow)]))["startup"]["share"] == 0.6
