"""`doctor --agent`, with programs that stand in for agents. tests/agents/real tries a real one."""

TASKS = """
    agents:
      echo: {command: [sh, agent.sh]}
      broken: {command: [sh, -c, 'echo no login >&2; exit 3']}
    tasks: [{id: a, paths: [a], run: 'true'}]
"""


def test_a_trial_says_what_happened_and_leaves_the_checkout_alone(sandbox):
    sandbox.commit({"tasks.yaml": TASKS, "agent.sh": "touch litter; grep -o OK", "a": ""})
    text = sandbox.supervise("doctor", "--agent", "echo").out
    assert "echo answered in" in text and "s: OK" in text and "unmetered" in text
    assert sandbox.git("status", "--porcelain") == ""

    report = sandbox.supervise("doctor", "--agent", "broken", "--json", expect=2).json
    assert report["findings"][-1]["text"] == "broken failed: exited with status 3: no login"
    assert "did you mean 'codex'?" in sandbox.supervise("doctor", "--agent", "codx", expect=2).err
