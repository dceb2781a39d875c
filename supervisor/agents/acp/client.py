"""Our side of the protocol. It offers no files and no terminal: the agent uses its workspace itself."""

import logging
from collections.abc import Callable
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from supervisor.agents.acp.conversation import Conversation
from supervisor.agents.acp.wire import Wire
from supervisor.agents.events import dig, one_line

# It would print tracebacks over the run's output. What matters of them comes back as a failure.
logging.getLogger("acp").addHandler(logging.NullHandler())

_STOPS = {
    "max_tokens": "ran out of tokens",
    "max_turn_requests": "reached its limit of turns",
    "refusal": "refused the task",
    "cancelled": "cancelled its turn",
}


class Broken(Exception):
    """The agent answered with an error, or with nonsense."""


class Client:
    """Our end of the connection to one agent.

    `find` gives the conversation under way that has this session, if there is one.
    """

    def __init__(self, wire: Wire, find: Callable[[str, bool], Conversation | None]) -> None:
        self._find = find
        self._agent = ClientSideConnection(cast(acp.Client, self), wire)
        self._sessions: set[str] = set()

    async def greet(self) -> None:
        answer = await _ask(self._agent.initialize(protocol_version=acp.PROTOCOL_VERSION))
        if answer.protocol_version != acp.PROTOCOL_VERSION:
            raise Broken(f"speaks version {answer.protocol_version} of ACP, not {acp.PROTOCOL_VERSION}")

    async def open(self, conversation: Conversation) -> None:
        answer = await _ask(self._agent.new_session(cwd=str(conversation.root), mcp_servers=[]))
        if answer.session_id in self._sessions:
            raise Broken("gave an earlier task's conversation in place of a new one")
        self._sessions.add(answer.session_id)
        conversation.session = answer.session_id

    async def prompt(self, conversation: Conversation, text: str) -> str | None:
        """Gives the agent a turn, and returns why it failed, if it did."""
        block = schema.TextContentBlock(type="text", text=text)
        answer = await _ask(self._agent.prompt(session_id=conversation.session or "", prompt=[block]))
        reason = str(answer.stop_reason)
        return None if reason == "end_turn" else _STOPS.get(reason, f"stopped early ({reason})")

    async def close(self) -> None:
        await self._agent.close()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        data = _plain(update)
        if conversation := self._find(session_id, data.get("sessionUpdate") == "tool_call"):
            conversation.update(data)

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[Any], **_: Any
    ) -> schema.RequestPermissionResponse:
        conversation = self._find(session_id, True)
        choice = conversation.permit(_plain(tool_call), list(map(_plain, options))) if conversation else None
        if choice is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=choice)
        return schema.RequestPermissionResponse(outcome=outcome)


def _plain(model: Any) -> dict[str, Any]:
    return cast(dict[str, Any], model.model_dump(mode="json", by_alias=True, exclude_none=True))


async def _ask(request: Any) -> Any:
    try:
        return await request
    except acp.RequestError as error:
        details = one_line(dig(error.data, "details"))
        raise Broken(": ".join(filter(None, ["reported an error", one_line(str(error)), details]))) from None
    except ValueError:
        raise Broken("gave an answer that is not valid ACP") from None
