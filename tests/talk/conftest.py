import pytest

from tests.talk.conversation import Conversation


@pytest.fixture
def talk(sandbox):
    """With whatever kind of workspace works here."""
    return Conversation(sandbox, "auto")


@pytest.fixture(params=["overlay", pytest.param("copy", marks=pytest.mark.slow)])
def talk_in_each(request, sandbox):
    talk = Conversation(sandbox, request.param)
    if request.param == "overlay":
        talk.require_overlay()
    else:
        talk.env["SUPERVISE_NO_NAMESPACES"] = "1"
    return talk
