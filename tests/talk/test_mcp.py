"""`mcp`, through the SDK's own client."""

import asyncio
import subprocess
import sys

import pytest

from tests.harness import SUPERVISE
from tests.run.project import EDIT_A, EDIT_B, await_signal, signal
from tests.talk.conversation import told


def converse(talk, conversation):
    from mcp import ClientSession, StdioServerParameters, stdio_client

    async def main():
        server = StdioServerParameters(
            command=str(SUPERVISE), args=["mcp"], env=talk.env, cwd=talk.repo / "pkg"
        )
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(name, /, **arguments):
                result = await session.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            await conversation(session, call)

    asyncio.run(main())


@pytest.mark.slow
def test_a_lead_adds_steers_and_retries_but_cannot_approve(talk):
    async def conversation(session, call):
        names = {tool.name for tool in (await session.list_tools()).tools}
        assert names == {"add", "status", "wait", "show", "send", "stop", "retry", "who"}
        assert (await call("status"))["run"] is None
        assert (await call("who", paths=["pkg/b/x"]))["paths"][0]["owner"] == "b"
        assert "did you mean 'review'" in await call("add", run="true", reveiw=True)
        asks = f"if {told('Yes')}; then {EDIT_B}; else supervise ask 'And b?' --allow pkg/b; fi"
        assert (await call("add", prompt="Do a", scope="a", run=asks))["tasks"] == [{"id": "do"}]
        assert (await call("wait"))["tasks"][0]["question"] == "And b?"
        assert "your answer" in (await call("send", task="do", text="Yes", allow=["pkg/b"]))["outcome"]
        assert (await call("wait", tasks=["do"]))["tasks"][0]["delivered"]

        runs_away = (
            f"{EDIT_A}; printf '\\377' > pkg/a/odd; {told('Enough')} || {{ {signal('b')}; sleep 600; }}"
        )
        await call("add", id="b", run=runs_away, review=True)
        waiting = asyncio.create_task(call("wait", timeout=100))
        await asyncio.to_thread(talk.wait_for, "b")
        assert (await call("wait", timeout=0))["timed_out"] and "+edit" in (await call("show", task="b"))[
            "diff"
        ]
        assert (await call("stop", tasks=["b"]))["tasks"] == [{"id": "b", "state": "cancelled"}]
        assert not (await waiting)["ok"]
        await call("retry", task="b", message="Enough")
        assert (await call("wait", tasks=["b"]))["tasks"][0]["state"] == "held"
        assert "supervise review" in await call("send", task="b", text="I approve")
        assert "no task is called 'c'; choose from" in await call("show", task="c")
        await call("add", id="last", run=f"{await_signal('go')}; touch pkg/c/last")

    converse(talk, conversation)
    talk.raise_flag("go")  # the run outlives the server
    talk.wait()
    assert talk.landed_tasks() == ["do", "last"]


def test_only_the_command_mcp_imports_the_sdk_and_it_says_how_to_get_it(talk):
    script = "import sys; sys.modules['mcp'] = None; from supervisor.cli.main import main; main()"

    def without_the_sdk(*words):
        argv = [sys.executable, "-c", script, *words]
        return subprocess.run(argv, cwd=talk.repo, env=talk.env, capture_output=True, text=True)

    assert without_the_sdk("--help").returncode == 0
    assert (done := without_the_sdk("mcp")).returncode == 2 and "[mcp]" in done.stderr


def test_who_has_json(talk):
    found = talk.supervise("who", "--json", "pkg/a/x", "ownership.yaml", "other").json["paths"]
    assert [(it["kind"], it["owner"]) for it in found] == [
        ("owned", "a"),
        ("config", None),
        ("unowned", None),
    ]
