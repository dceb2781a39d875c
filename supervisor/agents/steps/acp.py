"""The lines that our ACP client writes about tool calls.

What the agent says has no mark, and so cannot be told from its standard error: both are output.
"""

import re
from collections import OrderedDict, defaultdict, deque

from supervisor.agents.steps.builder import Builder, Draft
from supervisor.agents.steps.tools import Call

LINE = re.compile(r"\[(tool|completed|failed|denied)\] (.+)")


class AcpLines:
    """The lines have no ids, so an ending goes to the oldest open call with its title, or else of all."""

    def __init__(self, steps: Builder) -> None:
        self._steps = steps
        self._open: OrderedDict[Draft, None] = OrderedDict()
        self._by_title: defaultdict[str, deque[Draft]] = defaultdict(deque)

    def take(self, line: str) -> bool:
        if not (found := LINE.fullmatch(line)):
            return False
        tag, words = found.groups()
        if tag == "tool":
            draft = self._steps.tool(Call(words))
            self._open[draft] = None
            self._by_title[words].append(draft)
        elif not self._open:  # any program might print '[failed] …'
            return False
        elif tag == "denied":
            self._steps.error(f"Denied: {words}")
        else:
            draft = self._close(words)
            draft.title, draft.failed = words, tag == "failed"
        return True

    def _close(self, title: str) -> Draft:
        namesakes = self._by_title[title]
        while namesakes and namesakes[0] not in self._open:
            namesakes.popleft()
        draft = namesakes[0] if namesakes else next(iter(self._open))
        del self._open[draft]
        return draft
