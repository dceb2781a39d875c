"""What Claude Code says that it has used.

The event of a message has only the start of its output, which its session's file completes. The cost comes
when it ends: in its result, or in that file if it was stopped.
Both include what a resumed conversation had used.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from supervisor.agents.events import dig, dollars, number
from supervisor.agents.session_file import SessionFile
from supervisor.journal.measurements import ModelUsage, TokenCounts

_IN_MESSAGES = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_IN_TOTALS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")


class ClaudeUsage:
    def __init__(self, earlier: Path | None, find_files: Callable[[], Iterable[Path]]) -> None:
        self._find_files = find_files
        self._before = _last_totals(earlier) if earlier else {}
        self._totals: dict[str, ModelUsage] = {}
        self._file: SessionFile | None = None
        #: The ids of this child's messages; and by id, the model and the tokens of any in its conversation.
        self._own: set[str] = set()
        self._messages: dict[str, tuple[str, TokenCounts]] = {}

    def take(self, event: dict[str, Any]) -> None:
        if event.get("type") == "result":
            self._totals = _totals(event) or self._totals
        elif event.get("type") == "assistant":
            self._own.add(str(dig(event, "message", "id")))
            self._take_message(event.get("message"))
        if event.get("type") in ("assistant", "user"):
            self._file = self._file or next(map(SessionFile, self._find_files()), None)
            for record in self._file.new_records(b'"usage"') if self._file else ():
                self._take_message(record.get("message"))

    def _take_message(self, message: object) -> None:
        name, tokens = (
            str(dig(message, "id")),
            TokenCounts(*(number(message, "usage", it) for it in _IN_MESSAGES)),
        )
        if name not in self._messages or tokens.total > self._messages[name][1].total:
            self._messages[name] = str(dig(message, "model")), tokens

    def ended(self) -> None:
        for file in () if self._totals else self._find_files():
            self._totals = _last_totals(file)

    def read(self) -> dict[str, ModelUsage]:
        if not self._totals or self._totals == self._before:
            so_far: dict[str, ModelUsage] = {}
            for model, tokens in map(self._messages.__getitem__, self._own):
                so_far[model] = ModelUsage(tokens.plus(so_far.get(model, ModelUsage()).tokens))
            return so_far
        return {model: _less(it, self._before.get(model, ModelUsage())) for model, it in self._totals.items()}


def _less(used: ModelUsage, before: ModelUsage) -> ModelUsage:
    if used.tokens.total < before.tokens.total:  # it has counted from nothing
        return used
    cost = used.cost_usd and used.cost_usd - (before.cost_usd or 0.0)
    return ModelUsage(used.tokens.plus(before.tokens, -1), cost)


def _last_totals(file: Path) -> dict[str, ModelUsage]:
    records = SessionFile(file).new_records(b'"cost-state"')
    return [{}, *(_totals(it) for it in records if it.get("type") == "cost-state")][-1]


def _totals(record: dict[str, Any]) -> dict[str, ModelUsage]:
    models = record.get("modelUsage")
    return {
        model: ModelUsage(TokenCounts(*(number(used, key) for key in _IN_TOTALS)), dollars(used, "costUSD"))
        for model, used in (models.items() if isinstance(models, dict) else ())
    }
