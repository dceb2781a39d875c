"""Collects the steps of one log. A step keeps its place, and only one that is still open changes."""

from supervisor.agents.steps.step import Kind, Step
from supervisor.agents.steps.tools import Call
from supervisor.agents.steps.values import headline, printable

_OUTPUT_LINES = 200


class Draft:
    """A step whose text is kept in parts, so that adding to it copies nothing."""

    __slots__ = ("failed", "kind", "parts", "title")

    def __init__(self, kind: Kind, title: str, text: str, failed: bool = False) -> None:
        self.kind, self.title, self.parts, self.failed = kind, title, [text], failed

    def step(self) -> Step:
        if self.kind == "output":
            return Step("output", text="\n".join(self.parts))
        if self.kind in ("said", "thought"):
            return Step(self.kind, text=printable("".join(self.parts)))
        text = "\n\n".join(filter(None, map(printable, self.parts)))
        return Step(self.kind, headline(self.title), text, self.failed)


class Builder:
    def __init__(self, root: str) -> None:
        #: The workspace, as the agent saw it, if that is known.
        self.root = root
        #: The tool calls that await their result, by id.
        self.open_calls: dict[str, Draft] = {}
        self._drafts: list[Draft] = []
        #: The newest step that is not output, and whether deltas may still join it.
        self._latest: Draft | None = None
        self._is_streaming = False

    def steps(self) -> list[Step]:
        return [draft.step() for draft in self._drafts]

    def output(self, line: str) -> None:
        last = self._drafts[-1] if self._drafts else None
        if last and last.kind == "output" and len(last.parts) < _OUTPUT_LINES:
            last.parts.append(line)
        else:
            self._drafts.append(Draft("output", "", line))

    def words(self, kind: Kind, text: str) -> None:
        if printable(text):
            self._add(Draft(kind, "", text))

    def delta(self, text: str) -> None:
        """A piece of what the agent says. Standard error may come between two, and does not part them."""
        if self._is_streaming and self._latest:
            self._latest.parts.append(text)
        elif printable(text):
            self._add(Draft("said", "", text))
            self._is_streaming = True

    def notice(self, text: str, failed: bool = False) -> None:
        self._add(Draft("notice", text, "" if headline(text) == printable(text) else text, failed))

    def error(self, text: str) -> None:
        self.notice(text if printable(text) else "The agent reported an error", failed=True)

    def closing_error(self, text: str) -> None:
        """The error that ends a turn, which programs tend to have told just before."""
        latest = self._latest
        if not (latest and latest.kind == "notice" and latest.failed and text in ("", latest.title)):
            self.error(text)

    def closing_words(self, text: str) -> None:
        """The answer that ends a turn, unless the agent has just said it."""
        if not (self._latest and self._latest.kind == "said"):
            self.words("said", text)

    def prompt(self, text: str) -> None:
        self._add(Draft("notice", "The prompt", text))

    def message(self, text: str) -> None:
        self.notice(f"Message to the agent: {text}")

    def tool(self, call: Call) -> Draft:
        return self._add(Draft("tool", call.title, call.text))

    def begin(self, call_id: str, call: Call) -> None:
        self.open_calls[call_id] = self.tool(call)

    def update(self, call_id: str, call: Call) -> None:
        """Begins the call, or describes it anew if it is open."""
        if draft := self.open_calls.get(call_id):
            draft.title, draft.parts = call.title, [call.text]
        else:
            self.begin(call_id, call)

    def end(self, call_id: str, result: str, failed: bool) -> None:
        # The end of a log may hold a result without its call.
        draft = self.open_calls.pop(call_id, None) or self.tool(Call("An earlier tool call"))
        draft.parts.append(result)
        draft.failed = failed

    def _add(self, draft: Draft) -> Draft:
        self._drafts.append(draft)
        self._latest, self._is_streaming = draft, False
        return draft
