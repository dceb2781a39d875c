"""Killing the supervisor around each command."""

import pytest

from tests.talk.conversation import Conversation
from tests.talk.kills import WRITES, converse


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("fatal", range(1, WRITES + 5))
def test_an_accepted_command_takes_effect_once(sandbox, fatal, when):
    converse(Conversation(sandbox, "auto"), fatal, when)
