"""The preset's command line and its reading of the output, against the real program."""

import subprocess

from supervisor.agents import claude
from supervisor.agents.protocol import Options, Outcome, Site
from tests.agents.model.server import Call, Say


def converse(sandbox, server, replies, **options):
    server.script = lambda request: replies[len(request.results)]
    given = Options(**options), Site(sandbox.repo, sandbox.outside, sandbox.outside / "prompt", {}, ())
    launch = claude.launch(*given)
    done = subprocess.run(
        [*sandbox.prefix, *launch.argv],
        input="--not-a-flag",
        cwd=sandbox.repo,
        env=sandbox.env | launch.env,
        capture_output=True,
        text=True,
        timeout=120,
    )
    transcript = claude.transcript(*given)
    for line in done.stdout.splitlines():
        transcript.feed(line)
    return transcript.outcome(done.returncode)


def test_the_default_tools_need_no_permission(sandbox, model):
    replies = [
        Call("Write", {"file_path": "a", "content": "written"}),
        Call("Bash", {"command": "python3 -c 'print(6 * 7)' > b"}),
        Say("## Summary\nMade two files."),
    ]
    assert converse(sandbox, model, replies) == Outcome(None, "Made two files.")
    assert (sandbox.read("a"), sandbox.read("b")) == ("written", "42\n")
    assert sandbox.git("status", "--porcelain", "--ignored") == "?? a\n?? b"
    first = model.requests[0]
    assert (first.prompt, sorted(first.tools)) == ("--not-a-flag", sorted(claude.DEFAULT_TOOLS))
    assert claude.TESTED in first.headers["user-agent"]


def test_model_and_tools_narrow_it_and_a_denial_is_reported(sandbox, model):
    replies = [Call("Bash", {"command": 'python3 -c \'open("a", "w")\''}), Say("Could not.")]
    outcome = converse(sandbox, model, replies, model="haiku", tools=["Read", "Agent", "Bash(npm test:*)"])
    assert outcome == Outcome(None, "Could not. (permission denied: Bash)")
    assert not (sandbox.repo / "a").exists()
    assert "haiku" in model.requests[0].model
    assert sorted(model.requests[0].tools) == ["Bash", "Read"]
