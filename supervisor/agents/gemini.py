"""Gemini CLI, headless."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from supervisor.agents import gemini_home
from supervisor.agents.events import EventTranscript, dig, one_line
from supervisor.agents.protocol import Launch, Options, Site
from supervisor.agents.routing import GEMINI, folder, going_round, mentioned, parse_json, patience, read_text

PROGRAM = "gemini"
INSTALL = "npm install -g @google/gemini-cli"
TESTED = "0.72.0"
TAKES_MESSAGES = True
TOOLS = (
    *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "replace", "write_file"),
    *("run_shell_command", "list_background_processes", "read_background_output"),
    *("web_fetch", "google_web_search", "write_todos", "activate_skill", "update_topic"),
)

# A sub-agent would be a child that no job slot accounts for, and nobody is there to approve a plan.
_NEVER = ("invoke_agent", "enter_plan_mode")
_API_KEY = "gemini-api-key"
_OTHER_LOGINS = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI", "GEMINI_CLI_USE_COMPUTE_ADC")
_SYSTEM_FOLDERS = (Path("/etc/gemini-cli"), Path("/Library/Application Support/GeminiCli"))
_LONGEST_MESSAGE = 4096
_MIRROR, _CHAT = "gemini-home", "chat.jsonl"


def launch(options: Options, site: Site) -> Launch:
    argv = [PROGRAM, "--output-format=stream-json", "--approval-mode=yolo", *_session_flag(site)]
    return _configured([*argv, *options.model_flag], options, site)


def interactive(options: Options, site: Site) -> Launch:
    return _configured([PROGRAM, *_session_flag(site), *options.model_flag], options, site)


def _session_flag(site: Site) -> list[str]:
    """--resume knows only the folder's own conversations."""
    earlier = site.conversation and site.conversation.earlier
    return [f"--session-file={shutil.copy(earlier / _CHAT, site.scratch)}"] if earlier else []


def serve(argv: Sequence[str], site: Site) -> Launch:
    return _configured(list(argv), Options(), site)


def _configured(argv: list[str], options: Options, site: Site) -> Launch:
    denied = [*_NEVER, *(tool for tool in TOOLS if options.tools is not None and tool not in options.tools)]
    policy = site.scratch / "policy.toml"
    policy.write_text(f'[[rule]]\ntoolName = {json.dumps(denied)}\ndecision = "deny"\npriority = 900\n')
    # --policy would take the place of the user's own policies.
    argv.append(f"--admin-policy={policy}")
    if "--skip-trust" not in argv:
        argv.append("--skip-trust")
    env = patience(site, "GEMINI_API_HEADERS_TIMEOUT_MS")
    env["GEMINI_CLI_NO_RELAUNCH"] = "true"  # saves a second Node process
    env["NO_BROWSER"] = "true"

    home = folder("GEMINI_CLI_HOME")
    places = [site.root, *site.root.parents, home]
    dotenvs = [place / name for place in places for name in (".gemini/.env", ".env")]
    login = _chosen_login(site.root, home)
    own_url = GEMINI not in os.environ and mentioned(GEMINI, dotenvs)
    missing_login = None
    if login is None:
        other = any(os.environ.get(name) == "true" for name in _OTHER_LOGINS)
        has_key = os.environ.get("GEMINI_API_KEY") or mentioned("GEMINI_API_KEY", dotenvs)
        if has_key and not other and not mentioned("|".join(_OTHER_LOGINS), dotenvs):
            login = missing_login = _API_KEY
    if missing_login or gemini_home.can_mirror(home, site.root):
        gemini_home.mirror(home, site.scratch / _MIRROR, site, missing_login)
        env["GEMINI_CLI_HOME"] = str(site.scratch / _MIRROR)
    return going_round(Launch(argv, env), site, [GEMINI] if own_url or login != _API_KEY else [])


def _chosen_login(root: Path, home: Path) -> object:
    files = [system / "settings.json" for system in _SYSTEM_FOLDERS]
    files += [root / ".gemini/settings.json", home / ".gemini/settings.json"]
    files += (system / "system-defaults.json" for system in _SYSTEM_FOLDERS)
    for file in files:
        if (settings := parse_json(read_text(file))) is None:
            return "unknown"
        if login := dig(settings, "security", "auth", "selectedType") or settings.get("selectedAuthType"):
            return login
    return None


def put_away(conversation: str, scratch: Path, kept: Path) -> None:
    # A resumed conversation has a new id, and holds all of the earlier one.
    for file in sorted(scratch.glob(f"{_MIRROR}/.gemini/tmp/*/chats/session-*-{conversation[:8]}.jsonl")):
        shutil.move(file, kept / _CHAT)


def transcript() -> "GeminiTranscript":
    return GeminiTranscript()


class GeminiTranscript(EventTranscript):
    def __init__(self) -> None:
        super().__init__()
        self._message = ""

    def take(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        self.answered |= kind == "tool_use" or event.get("role") == "assistant"
        if kind == "init":
            self.name_conversation(event.get("session_id"))
        elif kind == "message" and event.get("role") == "assistant":
            self._message = f"{self._message}{event.get('content') or ''}"[:_LONGEST_MESSAGE]
            self.said = one_line(self._message) or self.said
        elif kind == "tool_use":
            self._message = ""
        elif kind == "error" and event.get("severity") == "error":
            self.error = one_line(event.get("message")) or "reported an error"
        elif kind == "result":
            self.finished = True
            if event.get("status") != "success":
                self.error = one_line(dig(event, "error", "message")) or self.error or "reported an error"
