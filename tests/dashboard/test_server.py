"""`supervise ui` over HTTP. What a browser makes of it is in tests/browser."""

import psutil
import pytest

from supervisor.dashboard.requests import ORDERS
from supervisor.dashboard.server import serve
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from tests.dashboard.serving import Dashboard
from tests.run.project import EDIT_A, EDIT_B, Project, task


def test_only_its_own_page_with_the_token_is_answered(sandbox):
    ui = Dashboard(sandbox)
    sockets = psutil.Process(ui.process.pid).net_connections()
    assert [tuple(each.laddr) for each in sockets if each.status == "LISTEN"] == [("127.0.0.1", ui.port)]

    page = ui.request("")
    assert page.status == 200 and "default-src 'none'" in page.getheader("Content-Security-Policy")
    assert ui.request("main.js").getheader("Content-Type").startswith("text/javascript")
    assert ui.request(ui.prefix[:-1]).getheader("Location") == ui.prefix
    assert ui.request("", headers={"Host": f"localhost:{ui.port}"}).status == 200
    for path in ("/", "/main.js", "/api/state", ui.prefix[:-2] + "/api/state", "/%C3%A9/"):
        refusal = ui.request(path)
        assert refusal.status == 403 and ui.prefix[1:-1].encode() not in refusal.data
    for headers in (
        {"Host": f"example.invalid:{ui.port}"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{ui.port + 1}"},
        {"Origin": "null"},
    ):
        assert ui.request("api/state", headers=headers).status == 403
    assert ui.request("..%2Fserver.py").status == 404
    assert ui.request("api/task?run=x&task=y&attempt=z").status == 400
    assert ui.request("api/decide", "{", {"Content-Type": "application/json"}).status == 400

    assert ui.get("state")["run"] is None and not (sandbox.repo / ".git/supervise").exists()
    tag = ui.request("api/state").getheader("ETag")
    assert ui.request("api/state", headers={"If-None-Match": tag}).status == 304

    with pytest.raises(SuperviseError, match=f"cannot listen on port {ui.port}"):
        serve(Repository.find(sandbox.repo), ui.port, pytest.fail)
    ui.process.terminate()
    sandbox.finish(ui.process)


def test_a_run_is_shown_and_its_held_work_is_decided(sandbox):
    project = Project(sandbox, "copy")
    ui = Dashboard(sandbox)
    assert ui.get("state")["runs"] == []
    project.run(
        task("a", EDIT_A, "echo did a", review=True, gates=["echo gate ran"]),
        task("b", EDIT_B, review=True),
        task("c", EDIT_A),
        expect=None,
    )
    state = ui.get("state")
    run, held = state["run"]["id"], {entry["task"]: entry for entry in state["waiting"]}
    assert [each["state"] for each in state["run"]["tasks"]] == ["held", "held", "rejected"]
    assert state["run"]["tasks"][2]["violations"][0]["why"] == "owned by a"
    assert held["a"]["gates"] == [{"command": "echo gate ran", "failure": None}]
    assert [owner["name"] for owner in ui.get("owners")["owners"]] == ["a", "b", "c"]
    agent, gate = ui.get("task", run=run, task="a")["logs"]
    assert "did a" in agent["lines"] and "gate ran" in gate["lines"]
    assert "+edit" in ui.get("diff", run=run, task="a", subject=held["a"]["subject"])["lines"]
    assert "+edit" in ui.get("diff", run=run, task="c")["lines"]
    assert "no attempt 2" in ui.get("task", 409, run=run, task="a", attempt=2)["error"]
    assert "no run is called" in ui.get("state", 409, run="other")["error"]

    assert ui.decide(held["a"], True, subject=held["b"]["subject"]).status == 409
    assert ui.decide(held["a"], True, subject="").status == 409
    assert ui.decide(held["a"], True, {"Origin": "http://example.invalid"}).status == 403
    assert ui.decide(held["a"], True, {"Content-Type": "text/plain"}).status == 415
    assert ui.get("state")["receipts"] == []

    assert "too short" in ui.outcome(ui.decide(held["b"], False, comment="too short"))["reason"]
    assert ui.outcome(ui.decide(held["a"], True))["state"] == "landed"
    assert project.landed_tasks() == ["a"] and ui.get("state")["waiting"] == []
    assert ui.decide(held["a"], True).status == 409


def test_every_order_needs_the_token_and_none_takes_a_command(sandbox):
    project = Project(sandbox, "copy")
    run = project.run(task("a", EDIT_A, EDIT_B, "echo '<b>bold</b>'"), expect=1).json["run"]
    ui, work = Dashboard(sandbox), {"run": run, "task": "a"}
    for name in (*ORDERS, "dismiss"):
        assert ui.request(f"/api/{name}", "{}", {"Content-Type": "application/json"}).status == 403
        assert ui.post(name, {}, {"Origin": "http://example.invalid"}).status == 403
        assert ui.post(name, {}, {"Content-Type": "text/plain"}).status == 415
        assert ui.request(f"api/{name}").status in (404, 405)
    command = 'touch "$OUT/ran"'
    for extra in ({"run": command}, {"command": [command]}, {"file": str(project.file)}):
        assert ui.post("add", {"prompt": "x"} | extra).status == 400
    assert ui.post("add", {"prompt": "x", "agent": command}).status == 409
    for extra in ({"check": command}, {"force": True}):
        assert ui.post("land", work | {"attempt": 1} | extra).status == 400
    assert ui.post("dismiss", {"number": 0}).status == ui.post("stop", work | {"task": "b"}).status == 409
    assert ui.get("state")["receipts"] == []

    assert "no longer as it was shown" in ui.outcome(ui.post("land", work | {"attempt": 2}))["error"]
    assert "another branch" in ui.outcome(ui.post("land", work | {"attempt": 1, "branch": "other"}))["error"]
    assert "cannot be stopped" in ui.outcome(ui.post("stop-all", {"run": run}))["error"]
    assert "retry" in ui.outcome(ui.post("send", work | {"comment": "hello"}))["hint"]
    assert not project.changed() and not (project.outside / "ran").exists()

    [log] = ui.get("task", **work)["logs"]
    whole = ui.request(f"api/log.txt?name={log['name']}")
    assert whole.data == b"<b>bold</b>\n" and whole.getheader("Content-Type").startswith("text/plain")
    assert whole.getheader("X-Content-Type-Options") == "nosniff"
    (secret := project.outside / "secret.log").write_text("secret")
    (project.repo / ".git/supervise/logs/link.log").symlink_to(secret)
    for route in ("log", "log.txt"):
        assert ui.request(f"/api/{route}?name={log['name']}").status == 403
        for name in ("journal.sqlite", "logs/../../../../outside/secret.log", secret, "logs/link.log", "\0"):
            assert "no such log" in ui.get(route, 409, name=name)["error"]
