"""Killing the supervisor around each command."""

import pytest

from tests.harness import in_turns
from tests.talk.conversation import Conversation
from tests.talk.kills import WRITES, converse


@pytest.mark.parametrize(("fatal", "when"), in_turns(range(1, WRITES + 5), ["before", "after"]))
def test_an_accepted_command_takes_effect_once(sandbox, fatal, when):
    converse(Conversation(sandbox, "auto"), fatal, when)
