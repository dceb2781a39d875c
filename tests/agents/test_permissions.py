"""How an ACP agent's requests for permission are answered."""

import pytest

from boundary.verdict import Violation
from supervisor.agents.acp.conversation import Conversation

EVERY = ("allow_always", "allow_once", "reject_always", "reject_once")


@pytest.fixture
def conversation(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/link").symlink_to("../theirs")

    def judge(changes):
        return [
            Violation(*change, "b", "foreign") for change in changes if not change.path.startswith("mine/")
        ]

    return Conversation(tmp_path, judge, lambda data: None)


def ask(conversation, kinds=EVERY, **call):
    return conversation.permit({"toolCallId": "1", **call}, [{"kind": k, "optionId": k} for k in kinds])


@pytest.mark.parametrize(
    ("call", "denied"),
    [
        ({"kind": "edit", "locations": [{"path": "mine/a"}]}, []),
        ({"kind": "read", "locations": [{"path": "theirs/a"}]}, []),
        ({"kind": "execute", "rawInput": {"command": "make"}}, []),
        ({"kind": "move", "locations": [{"path": "mine/a"}, {"path": "theirs/a"}]}, ["theirs/a"]),
        ({"kind": "edit", "rawInput": {"filePath": "mine/../theirs/a"}}, ["theirs/a"]),
        ({"kind": "delete", "locations": [{"path": "mine/link/a"}]}, ["theirs/a"]),
        ({"content": [{"type": "diff", "path": "../elsewhere"}]}, ["../elsewhere"]),
    ],
)
def test_only_writes_outside_the_scope_are_denied(conversation, call, denied):
    assert ask(conversation, **call) == ("reject_once" if denied else "allow_once")
    assert list(conversation.denied) == denied and not conversation.retire_reason


def test_a_request_that_only_names_a_call_is_judged_by_its_announcement(conversation):
    call = {"toolCallId": "1", "kind": "edit", "locations": [{"path": "theirs/a"}], "status": "in_progress"}
    conversation.update({"sessionUpdate": "tool_call", **call})
    assert conversation.unfinished
    assert ask(conversation) == "reject_once" and not conversation.unfinished


def test_no_answer_outlasts_its_task(conversation):
    lasting = ("allow_always", "reject_always")
    assert ask(conversation, lasting, kind="edit", locations=[{"path": "theirs/a"}]) is None
    assert not conversation.retire_reason
    assert ask(conversation, lasting, kind="execute") == "allow_always" and conversation.retire_reason
