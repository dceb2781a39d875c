"""Codex, by `codex exec`. It ignores OPENAI_BASE_URL, so the gateway is declared to it as a provider."""

import hashlib
import json
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from supervisor.agents import codex_sandbox
from supervisor.agents.edit_hook import setup
from supervisor.agents.events import EventTranscript, dig, one_line
from supervisor.agents.mailbox import setup as mailbox
from supervisor.agents.protocol import Launch, Options, Site
from supervisor.agents.routing import OPENAI, folder, going_round, parse_json, read_text
from supervisor.agents.writes import written_by
from supervisor.processes.plain import run_plain

PROGRAM = "codex"
INSTALL = "npm install -g @openai/codex"
TESTED = "0.177.3"
TAKES_MESSAGES = True
TOOLS = ()

_OPENAI_URL = "https://api.openai.com/v1"
#: How Codex names the command line's first hook for an event.
_HOOK_KEY = "/<session-flags>/config.toml:{}:0:0"
_HOOKS = (
    ("PreToolUse", "pre_tool_use", "apply_patch", setup.COMMAND),
    ("PostToolUse", "post_tool_use", ".*", mailbox.COMMAND),
)
_DELETE_SECONDS = 30


def launch(options: Options, site: Site) -> Launch:
    home = folder("CODEX_HOME", ".codex")
    config, sandbox = _config(site.root), codex_sandbox.choose(site)
    overrides = [*sandbox.overrides, "agents.enabled=false", "check_for_update_on_startup=false"]
    provider = None if config is None else _provider(config, home, site)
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
    files = list(source.glob(f"sessions/*/*/*/rollout-*-{conversation}*"))
    for file in files:
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return bool(files)


def _config(root: Path) -> dict[str, Any] | None:
    layers = codex_sandbox.layers(root).values()
    return None if None in layers else {key: it for layer in layers if layer for key, it in layer.items()}


def _provider(config: dict[str, Any], home: Path, site: Site) -> str | None:
    """A provider table, if the credential is known to be an API key for the gateway's upstream."""
    if config.get("model_provider", "openai") != "openai" or {"openai_base_url", "profile"} & config.keys():
        return None
    upstream = (os.environ.get(OPENAI) or _OPENAI_URL).rstrip("/")
    login = parse_json(read_text(home / "auth.json"))
    in_file = config.get("cli_auth_credentials_store", "file") == "file"
    has_key = in_file and dig(login, "OPENAI_API_KEY") and not dig(login, "tokens")
    if config.get("forced_login_method") == "chatgpt":
        return None
    if os.environ.get("CODEX_API_KEY") or has_key:
        if upstream != _OPENAI_URL or not site.gateway:  # Codex's own key is for OpenAI alone
            return None
        credential = "requires_openai_auth=true"
    elif in_file and login == {} and os.environ.get("OPENAI_API_KEY"):
        credential = 'env_key="OPENAI_API_KEY"'
    else:
        return None
    url = json.dumps(site.gateway.get(OPENAI, upstream))
    return f'{{name="supervise",base_url={url},wire_api="responses",{credential}}}'


def transcript() -> "CodexTranscript":
    return CodexTranscript()


class CodexTranscript(EventTranscript):
    def take(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        self.answered |= dig(event, "item", "type") not in (None, "error")
        if kind == "thread.started":
            self.name_conversation(event.get("thread_id"))
        elif kind == "turn.completed":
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
