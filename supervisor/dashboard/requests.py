"""What the page may ask for. No field is a command or a check: those come from the user's files alone."""

from typing import Annotated, Literal

import msgspec

from supervisor.config.spec import Again

_Name = Annotated[str, msgspec.Meta(min_length=1)]


class Request(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class LineComment(Request):
    path: str
    line: int
    text: str
    #: The line's own text, by which it can be found when the numbers have shifted.
    quote: str = ""
    #: Whether the change removed the line. Its number is then that in the old file.
    removed: bool = False


class OfATask(Request):
    run: _Name
    task: _Name


class _WithWords(OfATask, kw_only=True):
    comment: str | None = None
    line_comments: list[LineComment] = []

    @property
    def words(self) -> str:
        """All that the person wrote, as the agent is to read it."""
        parts = [(self.comment or "").strip()]
        for each in self.line_comments:
            place = f"{each.path}:{each.line}" + " (a line that you removed)" * each.removed
            quote = f"\n  > {each.quote.strip()}" if each.quote.strip() else ""
            parts.append(f"{place}: {each.text.strip()}{quote}" if each.text.strip() else "")
        return "\n\n".join(filter(None, parts))


class Decision(_WithWords):
    subject: str
    approve: bool


class Message(_WithWords):
    pass


class Retrial(_WithWords):
    again: Again | None = None


class Stop(OfATask):
    pass


class Landing(OfATask):
    #: The one whose work was shown.
    attempt: int
    #: The one that was named as its target; None for a new one.
    branch: str | None = None
    #: What becomes of the paths outside its scope.
    strays: Literal["drop", "allow"] = "drop"


class StopAll(Request):
    run: _Name


class Addition(Request):
    prompt: str
    id: str | None = None
    scope: str = "."
    #: A name, of a preset or from tasks.yaml.
    agent: str | None = None
    needs: list[str] = []
    review: bool = False


class Dismissal(Request):
    number: int


Order = Decision | Message | Retrial | Stop | Landing | StopAll | Addition
#: By the last part of its route.
ORDERS: dict[str, type[Order]] = {
    "decide": Decision,
    "send": Message,
    "retry": Retrial,
    "stop": Stop,
    "land": Landing,
    "stop-all": StopAll,
    "add": Addition,
}
