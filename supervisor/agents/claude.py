"""Claude Code, headless. It runs with the user's own login, settings and CLAUDE.md files.

Tools are allowed by name, without `--dangerously-skip-permissions`, so that the preset works for root too.
Sub-agents are off, as in every preset: no job slot would account for them.
"""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from boundary.words import abridged
from supervisor.agents.claude_settings import Settings
from supervisor.agents.claude_usage import ClaudeUsage
from supervisor.agents.edit_hook import DENIED, setup
from supervisor.agents.edit_hook.calls import named_paths
from supervisor.agents.events import EventTranscript, dig, one_line
from supervisor.agents.mailbox import setup as mailbox
from supervisor.agents.protocol import Launch, Options, Outcome, Route, Site
from supervisor.agents.routing import ANTHROPIC, folder, patience, route_by, with_one_proxy
from supervisor.agents.writes import written_by
from supervisor.journal.measurements import ModelUsage

PROGRAM = "claude"
INSTALL = "npm install -g @anthropic-ai/claude-code"
TESTED = "2.1.358"
TAKES_MESSAGES = True
TELLS_COST = True
TOOLS = None  # any name, or a permission rule

DEFAULT_TOOLS = ("Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit", "Bash")
# A sub-agent would be a child that no job slot accounts for.
_SUB_AGENT_TOOLS = ("Agent", "Task", "Workflow")
_HOOK = {"type": "command", "command": setup.COMMAND, "timeout": setup.PATIENCE_SECONDS}
_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_ON_EDITS = [{"matcher": "|".join(_EDIT_TOOLS), "hooks": [_HOOK]}]
_SENSITIVE = re.compile(r"requested permissions to edit (/.+) which is a sensitive file")
#: Refusals that come before the check of permissions, and so have no event of their own.
_BARRED = re.compile(
    r"PreToolUse:\w+ hook |<tool_use_error>.*(denied by your permission|is disabled for this session)"
)
_TAG = re.compile(r"</?tool_use_error>")
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
#: Ways of reaching the provider that only Claude Code itself has.
_BEYOND_THE_GATEWAY = {
    "CLAUDE_CODE_CLIENT_CERT": "the gateway cannot show its client certificate",
    "ANTHROPIC_UNIX_SOCKET": "it reaches its provider through a socket of its own",
}
_HOOKS = {
    "PreToolUse": _ON_EDITS,
    "PostToolUse": [{"hooks": [_HOOK | {"command": mailbox.COMMAND}]}],
    "PostToolUseFailure": [{"hooks": [_HOOK | {"command": mailbox.COMMAND}]}],
}


def launch(options: Options, site: Site) -> Launch:
    """The command that starts Claude Code on a task.

    Tools are allowed by name: the flags that skip permissions are refused for root.
    Under a stricter mode of the user's, only what `tools` lists is allowed.
    """
    rules = DEFAULT_TOOLS if options.tools is None else options.tools
    # A rule may narrow its tool, as 'Bash(npm test:*)' does.
    names = dict.fromkeys(rule.partition("(")[0] for rule in rules)
    built_in = [name for name in names if not name.startswith("mcp__")]
    settings = Settings(site.root)
    keeps_mode = bool(settings.stricter_mode())
    allowed = () if keeps_mode and options.tools is None else rules
    # 'flag=value', since these flags take lists and would swallow the next word.
    argv = [
        *(PROGRAM, "--print", "--output-format=stream-json", "--verbose"),
        _session_flag(site),
        *(() if keeps_mode else ["--permission-mode=acceptEdits"]),
        f"--tools={','.join(built_in)}",
        f"--disallowedTools={','.join(_SUB_AGENT_TOOLS)}",
        *(f"--allowedTools={rule}" for rule in allowed),
    ]
    if "Bash" in names and "Bash" not in allowed:
        argv.append("--allowedTools=Bash(supervise ask:*)")
    if options.tools is not None and len(built_in) == len(names):
        argv.append("--strict-mcp-config")  # the list is complete, and names no MCP tool
    argv += options.model_flag
    # A NO_PROXY in the user's settings would outrank the one in its environment, but not this.
    ours: dict[str, Any] = {
        "env": {name: it for name, it in site.gateway.items() if name.lower() == "no_proxy"}
    }
    if site.hook:
        approves = not keeps_mode and not settings.hooks_decide_on(_EDIT_TOOLS)
        ours["hooks"] = _HOOKS | ({"PermissionRequest": _ON_EDITS} if approves else {})
    if ours := {key: value for key, value in ours.items() if value}:
        argv.append(f"--settings={json.dumps(ours)}")
    env = patience(site, "API_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS")
    return Launch(argv, env | {"DISABLE_AUTOUPDATER": "1"})  # an update would outlive the task, or be cut off


def route(options: Options, root: Path) -> Route:
    settings = Settings(root)
    own = settings.variables()
    environ = os.environ | own
    clouds = (f"CLAUDE_CODE_USE_{cloud}" for cloud in _CLOUDS)
    cloud = next((it for it in clouds if environ.get(it, "").lower() in ("1", "true", "yes", "on")), None)
    elsewhere = (
        f"{cloud} is set" if cloud else f"its settings have {ANTHROPIC}" if own.get(ANTHROPIC) else None
    )
    if obstacle := next((why for name, why in _BEYOND_THE_GATEWAY.items() if environ.get(name)), None):
        return Route(environ, obstacle)
    proxies = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY")
    return route_by(
        with_one_proxy(environ, proxies, ANTHROPIC), elsewhere, settings.variables(managed_only=True)
    )


def barrier(options: Options, site: Site) -> str | None:
    settings = Settings(site.root)
    may_edit = options.tools is not None or settings.may_edit()
    return settings.rule_against_edits() or (None if may_edit else settings.stricter_mode())


def interactive(options: Options, site: Site) -> Launch:
    return Launch([PROGRAM, _session_flag(site), *options.model_flag], {"DISABLE_AUTOUPDATER": "1"})


def _session_flag(site: Site) -> str:
    """A conversation that is resumed from a file goes on in that file, wherever the child now works."""
    if not (conversation := site.conversation):
        return "--no-session-persistence"
    if not conversation.earlier:
        return f"--session-id={conversation.id}"
    return f"--resume={shutil.copy(conversation.earlier / f'{conversation.id}.jsonl', site.scratch)}"


def put_away(conversation: str, scratch: Path, kept: Path) -> None:
    home = folder("CLAUDE_CONFIG_DIR", ".claude")
    for file in _session_files(conversation, scratch):
        shutil.move(file, kept / file.name)
    for place in ("projects/*", "session-env", "file-history", "tasks"):
        for remains in list(home.glob(f"{place}/{conversation}")):
            shutil.rmtree(remains, ignore_errors=True)


def _session_files(conversation: str, scratch: Path) -> list[Path]:
    home, name = folder("CLAUDE_CONFIG_DIR", ".claude"), f"{conversation}.jsonl"
    return [*home.glob(f"projects/*/{name}"), *scratch.glob(name)]


def transcript(options: Options, site: Site) -> "ClaudeTranscript":
    kept = site.conversation
    earlier = kept.earlier / f"{kept.id}.jsonl" if kept and kept.earlier else None
    return ClaudeTranscript(
        ClaudeUsage(earlier, lambda: _session_files(kept.id, site.scratch) if kept else ())
    )


class ClaudeTranscript(EventTranscript):
    def __init__(self, usage: ClaudeUsage) -> None:
        super().__init__()
        self._usage = usage
        self._denied: dict[str, None] = {}
        #: The calls that our own hook denied, of which the attempt's notes tell.
        self._strays: set[str] = set()
        #: The paths that each call under way is to write, and those calls that were not permitted.
        self._writing: dict[str, list[str]] = {}
        self._forbidden: set[str] = set()

    def usage(self) -> dict[str, ModelUsage]:
        return self._usage.read()

    def take(self, event: dict[str, Any]) -> None:
        self._usage.take(event)
        if event.get("type") == "result":
            self.finished, self.error = True, _error_of(event)
            self.said = None if self.error else one_line(event.get("result")) or self.said
            for denial in _objects(event.get("permission_denials")):
                if str(denial.get("tool_use_id")) not in self._strays:
                    self._denied[one_line(denial.get("tool_name")) or "a tool"] = None
        elif event.get("type") == "user":
            for block in _objects(dig(event, "message", "content")):
                self._take_result(block)
        elif event.get("subtype") == "permission_denied":
            self._forbidden.add(str(event.get("tool_use_id")))
        elif event.get("type") == "assistant":
            self.finished, self.retry = False, None
            self.answered |= dig(event, "message", "model") != "<synthetic>"  # as an API error is told
            for block in _objects(dig(event, "message", "content")):
                self.said = one_line(block.get("text")) or self.said
                if block.get("name") == "Bash":
                    self._writing[str(block.get("id"))] = written_by(dig(block, "input", "command"))
                elif block.get("name") in _EDIT_TOOLS:
                    self._writing[str(block.get("id"))] = named_paths(block.get("input"))
        elif event.get("subtype") == "api_retry":
            self.retry = f"API error {event.get('error_status') or 'without a response'}"

    def _take_result(self, block: dict[str, Any]) -> None:
        call, text = str(block.get("tool_use_id")), str(block.get("content"))
        paths = self._writing.pop(call, [])
        if not block.get("is_error"):
            self.writes.made(paths)
        elif DENIED in text:
            self._strays.add(call)
        elif call in self._forbidden or _BARRED.match(text):
            self.writes.refused(_SENSITIVE.findall(text) or paths, one_line(_TAG.sub("", text)) or "denied")

    def outcome(self, status: int) -> Outcome:
        self._usage.ended()
        outcome = super().outcome(status)
        if not self._denied:
            return outcome
        # Claude Code exits 0 all the same, and this explains missing work.
        summary = f"{outcome.summary or ''} (permission denied: {abridged(self._denied)})"
        return Outcome(outcome.failure, summary.lstrip())


def _error_of(result: dict[str, Any]) -> str | None:
    subtype = str(result.get("subtype"))
    if not result.get("is_error") and not subtype.startswith("error"):  # API errors say 'success'
        return None
    errors = result.get("errors")
    first_error = errors[0] if isinstance(errors, list) and errors else None
    cause = one_line(result.get("result")) or one_line(first_error) or f"reported an error ({subtype})"
    status = result.get("api_error_status")
    return f"API error {status}: {cause}" if status and str(status) not in cause else cause


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
