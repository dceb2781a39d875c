"""Codex, by `codex exec`. It ignores OPENAI_BASE_URL, so the gateway is declared to it as a provider.

Codex calls `-c` deprecated. But the gateway, the hooks and the limit on sub-agents have no flag, and
`--profile` reads only files in the user's `CODEX_HOME`.
"""

import hashlib
import json
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from supervisor.agents import codex_sandbox
from supervisor.agents.codex_usage import CodexUsage
from supervisor.agents.edit_hook import setup
from supervisor.agents.events import EventTranscript, dig, one_line
from supervisor.agents.mailbox import setup as mailbox
from supervisor.agents.protocol import Launch, Options, Route, Site
from supervisor.agents.routing import (
    OPENAI,
    folder,
    going_round,
    parse_json,
    read_dotenv,
    read_text,
    route_by,
)
from supervisor.agents.session_file import SessionFile
from supervisor.agents.writes import written_by
from supervisor.journal.measurements import ModelUsage
from supervisor.processes.plain import run_plain

PROGRAM = "codex"
INSTALL = "npm install -g @openai/codex"
TESTED = "0.177.3"
TAKES_MESSAGES = True
TELLS_COST = False
TOOLS = ()

_OPENAI_URL = "https://api.openai.com/v1"
#: How Codex names the command line's first hook for an event.
_HOOK_KEY = "/<session-flags>/config.toml:{}:0:0"
_HOOKS = (
    ("PreToolUse", "pre_tool_use", "apply_patch", setup.COMMAND),
    ("PostToolUse", "post_tool_use", ".*", mailbox.COMMAND),
)
_OWN_KEY = "requires_openai_auth=true"
_DELETE_SECONDS = 30


def launch(options: Options, site: Site) -> Launch:
    home = folder("CODEX_HOME", ".codex")
    sandbox = codex_sandbox.choose(site)
    overrides = [*sandbox.overrides, "agents.enabled=false", "check_for_update_on_startup=false"]
    provider = _provider(site)
    if provider:
        overrides += ['model_provider="supervise"', f"model_providers.supervise={provider}"]
    if site.hook:
        overrides += _hooks()
    argv = [PROGRAM, "exec", "--json", "--skip-git-repo-check", *sandbox.flags]
    # -c is deprecated, but these keys have no flag, and --profile reads only files in the user's own folder.
    argv += (word for override in overrides for word in ("-c", override))
    argv += options.model_flag
    if not site.conversation:
        argv.append("--ephemeral")
    elif site.conversation.earlier:
        _copy_conversation(site.conversation.id, site.conversation.earlier, home)
        # Without --cd it would work in the earlier folder, which may be another task's by now.
        argv += [f"--cd={site.root}", "resume", site.conversation.id]
    return going_round(Launch([*argv, "-"]), site, [] if provider else [OPENAI])


def route(options: Options, root: Path) -> Route:
    own = read_dotenv(folder("CODEX_HOME", ".codex") / ".env")
    own = {
        name: value for name, value in own.items() if not name.upper().startswith("CODEX_")
    }  # it skips these
    return route_by(os.environ | own, _credential(root).elsewhere, fixed=own)


def barrier(options: Options, site: Site) -> str | None:
    return codex_sandbox.choose(site).barrier


def interactive(options: Options, site: Site) -> Launch:
    assert site.conversation and site.conversation.earlier
    _copy_conversation(site.conversation.id, site.conversation.earlier, folder("CODEX_HOME", ".codex"))
    return Launch([PROGRAM, "resume", f"--cd={site.root}", *options.model_flag, site.conversation.id])


def _hooks() -> Iterator[str]:
    """Our hooks, and trust in them alone. Codex skips a hook unless given the digest of its definition."""
    trusted = []
    for key, event, matcher, command in _HOOKS:
        handler = {"type": "command", "command": command, "timeout": setup.PATIENCE_SECONDS, "async": False}
        definition = {"event_name": event, "matcher": matcher, "hooks": [handler]}
        digest = hashlib.sha256(json.dumps(definition, sort_keys=True, separators=(",", ":")).encode())
        table = ",".join(f"{name}={json.dumps(value)}" for name, value in handler.items())
        trusted.append(f'"{_HOOK_KEY.format(event)}"={{trusted_hash="sha256:{digest.hexdigest()}"}}')
        yield f'hooks.{key}=[{{matcher="{matcher}",hooks=[{{{table}}}]}}]'
    yield f"hooks.state={{{','.join(trusted)}}}"


def put_away(conversation: str, scratch: Path, kept: Path) -> None:
    if _copy_conversation(conversation, folder("CODEX_HOME", ".codex"), kept):
        # Its databases hold the conversation too. It fills them again from the file.
        argv = [PROGRAM, "delete", "--force", "-c", "analytics.enabled=false", conversation]
        try:
            done = run_plain(argv, kept, os.environ, timeout=_DELETE_SECONDS)
        except TimeoutError:
            raise OSError(f"`codex delete {conversation}` timed out") from None
        if done.status:
            raise OSError(f"`codex delete {conversation}` failed: {one_line(done.complaint)}")


def _copy_conversation(conversation: str, source: Path, target: Path) -> bool:
    """Copies between two folders that are laid out as Codex's home is. False if there was nothing to copy."""
    files = _session_files(conversation, source)
    for file in files:
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return bool(files)


def _session_files(conversation: str, home: Path) -> list[Path]:
    return list(home.glob(f"sessions/*/*/*/rollout-*-{conversation}*"))


def _config(root: Path) -> dict[str, Any] | None:
    layers = codex_sandbox.layers(root).values()
    return None if None in layers else {key: it for layer in layers if layer for key, it in layer.items()}


class _Credential(NamedTuple):
    #: How a provider table names it, if it is surely an API key for the gateway's upstream; else why not.
    entry: str | None = None
    elsewhere: str | None = None


def _upstream() -> str:
    return (os.environ.get(OPENAI) or _OPENAI_URL).rstrip("/")


def _credential(root: Path) -> _Credential:
    if (config := _config(root)) is None:
        return _Credential(elsewhere="its configuration cannot be read")
    if config.get("model_provider", "openai") != "openai" or {"openai_base_url", "profile"} & config.keys():
        return _Credential(elsewhere="its configuration names a provider or a profile")
    login = parse_json(read_text(folder("CODEX_HOME", ".codex") / "auth.json"))
    in_file = config.get("cli_auth_credentials_store", "file") == "file"
    has_key = in_file and dig(login, "OPENAI_API_KEY") and not dig(login, "tokens")
    if config.get("forced_login_method") == "chatgpt":
        return _Credential(elsewhere="it has a ChatGPT login")
    if os.environ.get("CODEX_API_KEY") or has_key:
        if _upstream() != _OPENAI_URL:
            return _Credential(elsewhere=f"its own key is for OpenAI alone, and {OPENAI} names another host")
        return _Credential(_OWN_KEY)
    if in_file and login == {} and os.environ.get("OPENAI_API_KEY"):
        return _Credential('env_key="OPENAI_API_KEY"')
    return _Credential(
        elsewhere="it has a ChatGPT login"
        if dig(login, "tokens")
        else "its login is not known to be an API key"
    )


def _provider(site: Site) -> str | None:
    entry = _credential(site.root).entry
    if not entry or (entry == _OWN_KEY and not site.gateway):
        return None
    url = json.dumps(site.gateway.get(OPENAI, _upstream()))
    return f'{{name="supervise",base_url={url},wire_api="responses",{entry}}}'


def transcript(options: Options, site: Site) -> "CodexTranscript":
    kept = site.conversation
    earlier = _session_files(kept.id, kept.earlier) if kept and kept.earlier else []
    model = options.model or str(dig(_config(site.root), "model") or PROGRAM)
    return CodexTranscript(CodexUsage(model, earlier), has_file=bool(kept))


class CodexTranscript(EventTranscript):
    def __init__(self, usage: CodexUsage, has_file: bool) -> None:
        super().__init__()
        self._usage, self._has_file = usage, has_file

    def usage(self) -> dict[str, ModelUsage]:
        if self._has_file and self.conversation and not self._usage.file:
            files = _session_files(self.conversation, folder("CODEX_HOME", ".codex"))
            self._usage.file = SessionFile(files[0]) if files else None
        return self._usage.read()

    def take(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        self.answered |= dig(event, "item", "type") not in (None, "error")
        if kind == "thread.started":
            self.name_conversation(event.get("thread_id"))
        elif kind == "turn.completed":
            self._usage.take_total(event.get("usage"))
            self.finished = True
        elif kind == "turn.failed":
            self.error = one_line(dig(event, "error", "message")) or "reported an error"
        elif kind == "error":  # also for what it then retries
            self.retry = one_line(event.get("message"))
        elif kind == "item.completed" and dig(event, "item", "type") == "file_change":
            changes = dig(event, "item", "changes")
            paths = [dig(change, "path") for change in changes] if isinstance(changes, list) else []
            if dig(event, "item", "status") == "completed":
                self.writes.made(paths)
            else:  # a patch that does not fit never gets this far
                self.writes.refused(paths, "its sandbox or approval policy does not allow it")
        elif kind == "item.completed" and dig(event, "item", "exit_code") == 0:
            self.writes.made(written_by(_unwrapped(dig(event, "item", "command"))))
        elif kind == "item.completed" and dig(event, "item", "type") == "agent_message":
            self.said, self.retry = one_line(dig(event, "item", "text")) or self.said, None


def _unwrapped(command: object) -> str | None:
    """The script of a command that is shown as `bash -lc SCRIPT`."""
    try:
        return shlex.split(str(command))[-1]
    except (ValueError, IndexError):
        return None
