"""What Gemini CLI says that it has used. Its events tell that only at the end, so its chat is read too."""

from pathlib import Path

from supervisor.agents.events import dig, number
from supervisor.agents.session_file import SessionFile
from supervisor.journal.measurements import ModelUsage, TokenCounts


class GeminiUsage:
    def __init__(self, earlier: Path | None) -> None:
        self.file: SessionFile | None = None
        self._totals: dict[str, TokenCounts] = {}
        self._is_final = False
        #: The file repeats a message as it changes, and may hold those of the conversation that was resumed.
        self._counted: set[str] = set()
        if earlier:
            self._catch_up(SessionFile(earlier))
            self._totals = {}

    def take_result(self, stats: object) -> None:
        if isinstance(models := dig(stats, "models"), dict) and models:
            self._is_final = True
            self._totals = {
                model: _counts(it, "input_tokens", "total_tokens") for model, it in models.items()
            }

    def read(self) -> dict[str, ModelUsage]:
        if self.file and not self._is_final:
            self._catch_up(self.file)
        return {model: ModelUsage(tokens) for model, tokens in self._totals.items()}

    def _catch_up(self, file: SessionFile) -> None:
        for message in file.new_records(b'"tokens"'):
            if message.get("tokens") and (name := str(message.get("id"))) not in self._counted:
                self._counted.add(name)
                model, tokens = str(message.get("model")), _counts(message["tokens"], "input", "total")
                self._totals[model] = tokens.plus(self._totals.get(model, TokenCounts()))


def _counts(used: object, given: str, total: str) -> TokenCounts:
    """All that is not input is output, thoughts included."""
    cached, prompt = number(used, "cached"), number(used, given)
    return TokenCounts(max(prompt - cached, 0), cached, 0, max(number(used, total) - prompt, 0))
