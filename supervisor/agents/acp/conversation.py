"""One task's conversation: what the agent says, and what it is allowed when it asks."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from boundary.verdict import Change, Violation, explain
from supervisor.agents.events import dig, one_line
from supervisor.agents.steps.tools import VERBS, on_files

Judge = Callable[[Sequence[Change]], Sequence[Violation]]

_WRITING = ("edit", "delete", "move")
_PATH_KEYS = ("path", "file_path", "filePath", "filepath")
_FILE_VERBS = {"read": "Read", "edit": "Edit", "delete": "Delete", "move": "Move"}
_OTHER_VERBS = {"execute": "Run", "search": "Search for"}
_LONGEST_MESSAGE = 4096


class Conversation:
    def __init__(self, root: Path, judge: Judge, write: Callable[[bytes], None]) -> None:
        self.root = root
        self.session: str | None = None
        self.said: str | None = None
        #: Whether it has said anything, or called a tool, in this turn.
        self.answered = False
        self.denied: dict[str, str] = {}
        #: Why the agent should get no further task.
        self.retire_reason: str | None = None
        self.last_output = (time.time(), "")
        self._judge, self._write = judge, write
        self._message = ""
        self._mid_line = False
        #: Tool calls under way. A permission request may name one and no more.
        self._calls: dict[str, dict[str, Any]] = {}
        #: Calls that we denied, whose failure the log has already.
        self._refused: set[str] = set()

    @property
    def unfinished(self) -> bool:
        return any(call.get("status") == "in_progress" for call in self._calls.values())

    def end_line(self) -> None:
        if self._mid_line:
            self._write(b"\n")
        self._mid_line = False

    def log(self, line: str) -> None:
        self.end_line()
        self._write(f"{line}\n".encode(errors="replace"))
        self.last_output = time.time(), line.strip() or self.last_output[1]

    def update(self, update: dict[str, Any]) -> None:
        kind = update.get("sessionUpdate")
        self.last_output = time.time(), self.last_output[1]
        if kind == "agent_message_chunk" and (text := dig(update, "content", "text")):
            self._message, self.answered = (self._message + text)[:_LONGEST_MESSAGE], True
            self.said = one_line(self._message) or self.said
            self._write(text.encode(errors="replace"))
            self._mid_line = not text.endswith("\n")
            self.last_output = time.time(), self.said or ""
        elif kind == "tool_call_update" and self._is_known_failure(update):
            self._refused.remove(update["toolCallId"])
        elif kind in ("tool_call", "tool_call_update"):
            call = self._note(update)
            if call.get("status") in ("completed", "failed"):
                del self._calls[update["toolCallId"]]
                self.log(f"[{call['status']}] {self._title(call)}")

    def permit(self, asked: dict[str, Any], options: Sequence[dict[str, Any]]) -> str | None:
        """The option to choose; None to cancel. What a command will write is left to the verdict."""
        call = self._note(asked)
        refusals = self._refusals(call)
        for path, why in refusals.items():
            self.log(f"[denied] {path} ({why})")
        self.denied |= refusals
        if refusals:
            del self._calls[asked["toolCallId"]]
            self._refused.add(asked["toolCallId"])
            self.log(f"[failed] {self._title(call)}")
        offered = {option["kind"]: str(option["optionId"]) for option in reversed(options)}
        answer = "reject" if refusals else "allow"
        if f"{answer}_once" in offered:
            return offered[f"{answer}_once"]
        if not refusals and "allow_always" in offered:
            self.retire_reason = "it took a permission that would outlast its task"
            return offered["allow_always"]
        return None

    def _note(self, update: dict[str, Any]) -> dict[str, Any]:
        if update["toolCallId"] not in self._calls:
            self._message, self.answered = "", True
            self._refused.discard(update["toolCallId"])
            self.log(f"[tool] {self._title(update)}")
        call = self._calls.setdefault(update["toolCallId"], {})
        call.update(update)
        return call

    def _is_known_failure(self, update: dict[str, Any]) -> bool:
        return update["toolCallId"] in self._refused and update.get("status") == "failed"

    def _title(self, call: dict[str, Any]) -> str:
        """With a verb, since an agent's own title may be a bare path or command."""
        kind, title = call.get("kind", ""), one_line(call.get("title"))
        paths = [place["path"] for place in call.get("locations", ())]
        if kind in _FILE_VERBS and paths:
            return one_line(on_files(_FILE_VERBS[kind], paths, str(self.root)).title) or kind
        # Until it has the input, opencode gives the tool's name.
        if (verb := _OTHER_VERBS.get(kind)) and title and title not in VERBS:
            return title if title.startswith(verb.split()[0]) else f"{verb} {title}"
        return title or kind or "a tool call"

    def _refusals(self, call: dict[str, Any]) -> dict[str, str]:
        named = [part.get("path") for part in call.get("content", ()) if part.get("type") == "diff"]
        if named or call.get("kind") in _WRITING:
            named += [place.get("path") for place in call.get("locations", ())]
            named += [dig(call, "rawInput", key) for key in _PATH_KEYS]
        refusals, changes, root = {}, [], self.root.resolve()
        for name in dict.fromkeys(name for name in named if name and isinstance(name, str)):
            path = Path(os.path.realpath(root / name))
            if not path.is_relative_to(root):
                refusals[name] = "outside the workspace"
            elif path != root:
                changes.append(Change(path.relative_to(root).as_posix(), "modified"))
        return refusals | {found.path: explain(found.rule, found.owner) for found in self._judge(changes)}
