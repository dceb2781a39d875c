"""What Codex says that it has used.

Its events tell that only when the turn ends, so its session's file is read as it grows. Both count from the
start of the conversation.
"""

from pathlib import Path
from typing import Any

from supervisor.agents.events import dig, number
from supervisor.agents.session_file import SessionFile
from supervisor.journal.measurements import ModelUsage, TokenCounts

_WORDS = (b'"turn_context"', b'_token_usage"')


class CodexUsage:
    def __init__(self, model: str, earlier: list[Path]) -> None:
        self._model, self._total = model, TokenCounts()
        self.file: SessionFile | None = None
        for path in earlier:
            self._catch_up(SessionFile(path))
        self._before = self._total

    def take_total(self, usage: object) -> None:
        cached, written = number(usage, "cached_input_tokens"), number(usage, "cache_write_input_tokens")
        fresh = max(number(usage, "input_tokens") - cached - written, 0)
        total = TokenCounts(fresh, cached, written, number(usage, "output_tokens"))
        self._total = max(self._total, total, key=lambda it: it.total)

    def read(self) -> dict[str, ModelUsage]:
        if self.file:
            self._catch_up(self.file)
        return {self._model: ModelUsage(self._total.plus(self._before, -1))}

    def _catch_up(self, file: SessionFile) -> None:
        for record in file.new_records(*_WORDS):
            payload: Any = record.get("payload")
            if record.get("type") == "turn_context" and isinstance(model := dig(payload, "model"), str):
                self._model = model
            self.take_total(dig(payload, "thread_token_usage") or dig(payload, "info", "total_token_usage"))
