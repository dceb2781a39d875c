"""Claude Code, headless. It runs with the user's own login, settings and CLAUDE.md files."""

import json
from typing import Any

from boundary.words import abridged
from supervisor.agents.plain import describe_status
from supervisor.agents.protocol import Launch, Options, Outcome

PROGRAM = "claude"
INSTALL = "npm install -g @anthropic-ai/claude-code"

DEFAULT_TOOLS = ("Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit", "Bash")
# A sub-agent would be a child that no job slot accounts for.
_SUB_AGENT_TOOLS = ("Agent", "Task", "Workflow")
_LINE_WIDTH = 200


def launch(options: Options) -> Launch:
    """Tools are allowed by name: the flags that skip permissions are refused for root."""
    rules = DEFAULT_TOOLS if options.tools is None else options.tools
    # A rule may narrow its tool, as 'Bash(npm test:*)' does.
    names = dict.fromkeys(rule.partition("(")[0] for rule in rules)
    built_in = [name for name in names if not name.startswith("mcp__")]
    # 'flag=value', since these flags take lists and would swallow the next word.
    argv = [
        *(PROGRAM, "--print", "--output-format=stream-json", "--verbose", "--no-session-persistence"),
        "--permission-mode=acceptEdits",
        f"--tools={','.join(built_in)}",
        f"--disallowedTools={','.join(_SUB_AGENT_TOOLS)}",
        *(f"--allowedTools={rule}" for rule in rules),
    ]
    if options.tools is not None and len(built_in) == len(names):
        argv.append("--strict-mcp-config")  # the list is complete, and names no MCP tool
    if options.model:
        argv.append(f"--model={options.model}")
    return Launch(argv, {"DISABLE_AUTOUPDATER": "1"})  # an update would outlive the task, or be cut off


def transcript() -> "ClaudeTranscript":
    return ClaudeTranscript()


class ClaudeTranscript:
    """Reads `stream-json`. Only a closing result without `is_error` counts as success."""

    def __init__(self) -> None:
        self._finished = False
        self._error: str | None = None
        self._retry: str | None = None
        self._said: str | None = None
        self._noise: str | None = None
        self._denied: dict[str, None] = {}

    def feed(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if not isinstance(event, dict):
            if not line.startswith("{"):  # else an event that was cut short
                self._noise = _one_line(line) or self._noise
        elif event.get("type") == "result":
            self._take_result(event)
        elif event.get("type") == "assistant" and isinstance(message := event.get("message"), dict):
            self._finished, self._retry = False, None
            for block in _objects(message.get("content")):
                self._said = _one_line(block.get("text")) or self._said
        elif event.get("subtype") == "api_retry":
            self._retry = f"API error {event.get('error_status') or 'without a response'}"

    def _take_result(self, event: dict[str, Any]) -> None:
        self._finished = True
        self._error = _error_of(event)
        self._said = None if self._error else _one_line(event.get("result")) or self._said
        for denial in _objects(event.get("permission_denials")):
            self._denied[_one_line(denial.get("tool_name")) or "a tool"] = None

    def outcome(self, status: int) -> Outcome:
        failure = self._error or describe_status(status)
        if not self._finished and not self._error:
            failure = failure or "ended without a result"
            if cause := (f"while retrying after {self._retry}" if self._retry else self._noise):
                failure = f"{failure}: {cause}"
        summary = self._said
        if self._denied:  # Claude Code exits 0 all the same, and this explains missing work
            summary = f"{summary or ''} (permission denied: {abridged(self._denied)})".lstrip()
        return Outcome(failure, summary)


def _error_of(result: dict[str, Any]) -> str | None:
    subtype = str(result.get("subtype"))
    if not result.get("is_error") and not subtype.startswith("error"):  # API errors say 'success'
        return None
    errors = result.get("errors")
    first_error = errors[0] if isinstance(errors, list) and errors else None
    cause = _one_line(result.get("result")) or _one_line(first_error) or f"reported an error ({subtype})"
    status = result.get("api_error_status")
    return f"API error {status}: {cause}" if status and str(status) not in cause else cause


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _one_line(text: object) -> str | None:
    """The first line that says something: a Markdown heading such as '## Summary' does not."""
    lines = [line.strip() for line in text.splitlines() if line.strip()] if isinstance(text, str) else []
    if not lines:
        return None
    line = next((line for line in lines if not line.startswith("#")), lines[0])
    return line if len(line) <= _LINE_WIDTH else line[: _LINE_WIDTH - 1] + "…"
