"""Gemini CLI, headless."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from supervisor.agents import gemini_home
from supervisor.agents.edit_hook import DENIED
from supervisor.agents.edit_hook.calls import named_paths
from supervisor.agents.events import EventTranscript, dig, one_line
from supervisor.agents.gemini_usage import GeminiUsage
from supervisor.agents.protocol import Launch, Options, Route, Site
from supervisor.agents.routing import (
    GEMINI,
    folder,
    going_round,
    mentioned,
    parse_json,
    patience,
    read_dotenv,
    read_text,
    route_by,
    with_one_proxy,
)
from supervisor.agents.session_file import SessionFile
from supervisor.agents.writes import written_by
from supervisor.journal.measurements import ModelUsage

PROGRAM = "gemini"
INSTALL = "npm install -g @google/gemini-cli"
TESTED = "0.72.0"
TAKES_MESSAGES = True
TELLS_COST = False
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
_REFUSALS = ("policy_violation", "tool_not_registered")
#: What it says of a file such as `.env`, even in the workspace.
_PROTECTED = "Path not in workspace"
_LONGEST_MESSAGE = 4096
_MIRROR, _CHAT = "gemini-home", "chat.jsonl"


def launch(options: Options, site: Site) -> Launch:
    mode, _ = _approval_mode(site.root)
    argv = [PROGRAM, "--output-format=stream-json", f"--approval-mode={mode}", *_session_flag(site)]
    return _configured([*argv, *options.model_flag], options, site)


def route(options: Options, root: Path) -> Route:
    # It reads only the nearest such file, and the shell outranks that.
    own = next((read_dotenv(file) for file in _dotenvs(root) if os.path.isfile(file)), {})
    proxies = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
    return route_by(with_one_proxy(own | dict(os.environ), proxies, GEMINI), _elsewhere(root))


def barrier(options: Options, site: Site) -> str | None:
    mode, source = _approval_mode(site.root)
    return None if mode in ("yolo", "auto_edit") else source


def _approval_mode(root: Path) -> tuple[str, str | None]:
    """The mode, and the setting of the user's that it comes of. Without any, every call is approved."""
    layers = _settings(root)
    for file, settings in layers.items():
        if settings is None:
            return "default", f"{file} cannot be read, so no permission is granted"
        if mode := dig(settings, "general", "defaultApprovalMode"):
            if mode == "default":  # the mode of one who has chosen none
                break
            known = mode if mode in ("auto_edit", "plan") else "default"
            return known, f"general.defaultApprovalMode is {mode} in {file}"
    keys = (("security", "disableYoloMode"), ("admin", "secureModeEnabled"))
    return "auto_edit" if any(dig(it, *key) for it in layers.values() for key in keys) else "yolo", None


def _settings(root: Path) -> dict[Path, dict[str, Any] | None]:
    """Each file of settings, the one that outranks the others first."""

    def system(variable: str, name: str) -> list[Path]:
        return [Path(own)] if (own := os.environ.get(variable)) else [it / name for it in _SYSTEM_FOLDERS]

    files = system("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "settings.json")
    files += (place / ".gemini/settings.json" for place in (root, folder("GEMINI_CLI_HOME")))
    files += system("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json")
    return {file: parse_json(read_text(file)) for file in files}


def _distrusts(site: Site) -> bool:
    """Whether the nearest folder that the user has a word on is one that they do not trust."""
    own = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    file = Path(own) if own else folder("GEMINI_CLI_HOME") / ".gemini/trustedFolders.json"
    words = parse_json(read_text(file)) or {}
    nearest = (
        next((words[str(it)] for it in (place, *place.parents) if str(it) in words), None)
        for place in site.places
    )
    return "DO_NOT_TRUST" in nearest or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "false"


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
    for settings in _settings(site.root).values():  # the flag takes the place of this setting
        if isinstance(paths := dig(settings, "adminPolicyPaths"), list):
            argv += (f"--admin-policy={path}" for path in paths)
    if "--skip-trust" not in argv and not _distrusts(site):
        argv.append("--skip-trust")
    env = patience(site, "GEMINI_API_HEADERS_TIMEOUT_MS")
    env["GEMINI_CLI_NO_RELAUNCH"] = "true"  # saves a second Node process
    env["NO_BROWSER"] = "true"

    home, missing_login = folder("GEMINI_CLI_HOME"), _missing_login(site.root)
    if missing_login or gemini_home.can_mirror(home, site.root):
        gemini_home.mirror(home, site.scratch / _MIRROR, site, missing_login)
        env["GEMINI_CLI_HOME"] = str(site.scratch / _MIRROR)
    return going_round(Launch(argv, env), site, [GEMINI] if _elsewhere(site.root) else [])


def _dotenvs(root: Path) -> list[Path]:
    places = [root, *root.parents, folder("GEMINI_CLI_HOME")]
    return [place / name for place in places for name in (".gemini/.env", ".env")]


def _missing_login(root: Path) -> str | None:
    """The login that its settings should name, if they name none and there is only a key."""
    if _chosen_login(root) is not None:
        return None
    dotenvs = _dotenvs(root)
    other = any(os.environ.get(name) == "true" for name in _OTHER_LOGINS)
    has_key = os.environ.get("GEMINI_API_KEY") or mentioned("GEMINI_API_KEY", dotenvs)
    return _API_KEY if has_key and not other and not mentioned("|".join(_OTHER_LOGINS), dotenvs) else None


def _elsewhere(root: Path) -> str | None:
    login = _chosen_login(root) or _missing_login(root)
    if login != _API_KEY:
        names = {"oauth-personal": "it has a Google login", "vertex-ai": "it uses Vertex"}
        return names.get(str(login), "its login is not known to be an API key")
    return (
        f"a .env file has {GEMINI}"
        if GEMINI not in os.environ and mentioned(GEMINI, _dotenvs(root))
        else None
    )


def _chosen_login(root: Path) -> object:
    for settings in _settings(root).values():
        if settings is None:
            return "unknown"
        if login := dig(settings, "security", "auth", "selectedType") or settings.get("selectedAuthType"):
            return login
    return None


def put_away(conversation: str, scratch: Path, kept: Path) -> None:
    # A resumed conversation has a new id, and holds all of the earlier one.
    for file in _session_files(conversation, scratch):
        shutil.move(file, kept / _CHAT)


def _session_files(conversation: str, scratch: Path) -> list[Path]:
    return sorted(scratch.glob(f"{_MIRROR}/.gemini/tmp/*/chats/session-*-{conversation[:8]}.jsonl"))


def transcript(options: Options, site: Site) -> "GeminiTranscript":
    earlier = site.conversation and site.conversation.earlier
    return GeminiTranscript(GeminiUsage(earlier / _CHAT if earlier else None), site.scratch)


class GeminiTranscript(EventTranscript):
    def __init__(self, usage: GeminiUsage, scratch: Path) -> None:
        super().__init__()
        self._usage, self._scratch = usage, scratch
        self._message = ""
        #: The paths that each call under way is to write.
        self._writing: dict[str, list[str]] = {}

    def usage(self) -> dict[str, ModelUsage]:
        if self.conversation and not self._usage.file:
            files = _session_files(self.conversation, self._scratch)
            self._usage.file = SessionFile(files[-1]) if files else None
        return self._usage.read()

    def take(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        self.answered |= kind == "tool_use" or event.get("role") == "assistant"
        if kind == "init":
            self.name_conversation(event.get("session_id"))
        elif kind == "message" and event.get("role") == "assistant":
            self._message = f"{self._message}{event.get('content') or ''}"[:_LONGEST_MESSAGE]
            self.said = one_line(self._message) or self.said
        elif kind == "tool_use":
            self._message, call = "", str(event.get("tool_id"))
            if event.get("tool_name") == "run_shell_command":
                self._writing[call] = written_by(dig(event, "parameters", "command"))
            elif event.get("tool_name") in ("write_file", "replace"):
                self._writing[call] = named_paths(event.get("parameters"))
        elif kind == "tool_result":
            paths = self._writing.pop(str(event.get("tool_id")), [])
            why = one_line(dig(event, "error", "message")) or "denied"
            if event.get("status") == "success":
                self.writes.made(paths)
            elif why.startswith(_PROTECTED):
                self.writes.refused(paths, "Gemini CLI protects such files")
            elif dig(event, "error", "type") in _REFUSALS and DENIED not in why:
                self.writes.refused(paths, why)
        elif kind == "error" and event.get("severity") == "error":
            self.error = one_line(event.get("message")) or "reported an error"
        elif kind == "result":
            self.finished = True
            self._usage.take_result(event.get("stats"))
            if event.get("status") != "success":
                self.error = one_line(dig(event, "error", "message")) or self.error or "reported an error"
