"""`draft`, with a script for its agent."""

import json

import pytest

from tests.run.project import EDIT_A, await_signal, signal
from tests.talk.conversation import told

GOOD = """\
tasks:
  - {id: core, owner: a, prompt: Add the core}
  - {id: use, owner: b, prompt: Use it, needs: [core]}
"""


def with_agent(talk, *steps):
    script = "\n".join(["set -e", 'cat >> "$OUT/prompts"', *steps])
    talk.commit({"tasks.yaml": json.dumps({"agents": {"mine": {"command": ["sh", "-c", script]}}})})
    talk.git("config", "supervise.agent", "mine")
    (talk.outside / "good").write_text(GOOD)


def test_mistakes_are_fed_back_and_nothing_else_that_the_agent_does_is_kept(talk_in_each):
    talk = talk_in_each
    mends = f"if {told('unknown owner')}; then sed -i s/aa/a/ tasks.yaml; else"
    with_agent(
        talk, EDIT_A, "git commit -qam x", f'{mends} sed "s/owner: a/owner: aa/" "$OUT/good" > tasks.yaml; fi'
    )
    head = talk.git("rev-parse", "HEAD")
    result = talk.supervise("draft", "Add a core", "--output", talk.file)
    assert "1 of 2 tasks can start at once" in result.out and "waits for core" in result.out
    assert "tasks.yaml:2: unknown owner 'aa'" in talk.noted("prompts") and "- a: pkg/a" in talk.noted(
        "prompts"
    )
    assert talk.git("status", "--porcelain") == "" and talk.git("rev-parse", "HEAD") == head
    assert talk.file.read_text().startswith(GOOD) and talk.supervise("status", "--json").json["run"] is None
    assert len(talk.supervise("run", talk.file, "--dry-run", "--json").json["tasks"]) == 2


@pytest.mark.slow
def test_it_never_overwrites_a_file_and_loses_no_draft(talk):
    with_agent(talk, signal("drafting"), await_signal("go"), 'cp "$OUT/good" tasks.yaml')
    assert "overwrites nothing" in talk.refused("draft", "Go", "-o", "tasks.yaml")
    assert not (talk.outside / "prompts").exists()
    drafting = talk.start("draft", "Go", "-o", "new.yaml")
    talk.wait_for("drafting")
    talk.write({"new.yaml": "mine"})
    talk.raise_flag("go")
    assert talk.finish(drafting, 2).out.startswith(GOOD) and talk.read("new.yaml") == "mine"
    assert talk.supervise("draft", "Go").out.startswith(GOOD)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "status", "words"),
    [
        ("true", 1, "it was not written"),
        ("echo 'tasks: [' > tasks.yaml", 1, "after 3 tries"),
        ("echo no login; exit 1", 2, "mine failed: exited with status 1: no login"),
    ],
)
def test_an_agent_that_gives_no_valid_file_is_an_error(talk, script, status, words):
    with_agent(talk, script)
    result = talk.supervise("draft", "Go", "-o", "new.yaml", expect=status)
    assert words in result.err and not (talk.repo / "new.yaml").exists()
