"""opencode, by `opencode run`. What we ask of it is laid over the user's own configuration."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from supervisor.agents import opencode_sessions
from supervisor.agents.edit_hook import setup
from supervisor.agents.edit_hook.calls import named_paths
from supervisor.agents.events import EventTranscript, dig, dollars, number, one_line
from supervisor.agents.mailbox import setup as mailbox
from supervisor.agents.protocol import Launch, Options, Route, Site
from supervisor.agents.routing import (
    ANTHROPIC,
    GEMINI,
    OPENAI,
    folder,
    going_round,
    mentioned,
    parse_json,
    read_text,
    route_by,
)
from supervisor.agents.writes import written_by
from supervisor.journal.measurements import ModelUsage, TokenCounts
from supervisor.processes.protocol import shell

PROGRAM = "opencode"
INSTALL = "npm install -g opencode-ai"
TESTED = "1.19.5"
TAKES_MESSAGES = True
TELLS_COST = True
TOOLS = ("read", "glob", "grep", "edit", "bash", "webfetch", "websearch", "todowrite", "skill", "lsp")

_INLINE = "OPENCODE_CONFIG_CONTENT"
_PROJECT_FILES = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
_STAMP = b'{\n  "$schema": "https://opencode.ai/config.json",'
#: A provider's base URL variable, and those that may hold its key.
_PROVIDERS = {
    "anthropic": (ANTHROPIC, ["ANTHROPIC_API_KEY"]),
    "openai": (OPENAI, ["OPENAI_API_KEY"]),
    "google": (GEMINI, ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"]),
}
#: Before it loads any plugin, opencode installs a package of its own. Offline, npm would retry for a minute.
_RETRIES = "npm_config_fetch_retries"
#: Else one denied call ends the turn, with the task half done.
_GOING_ON = {"continue_loop_on_deny": True}
_REFUSALS = ("The user rejected permission", "The user has specified a rule")
_PLUGIN = """\
import { spawnSync } from "node:child_process"

export const supervise = async ({ directory }) => {
  for (const name of OURS) delete process.env[name]
  return {
    "tool.execute.before": async ({ tool }, { args }) => {
      if (!["edit", "write", "apply_patch"].includes(tool)) return
      let reason
      try {
        const input = JSON.stringify({ cwd: directory, tool_input: args })
        const { stdout } = spawnSync("/bin/sh", [SCRIPT], { input, timeout: PATIENCE })
        reason = JSON.parse(stdout).hookSpecificOutput.permissionDecisionReason
      } catch {} // it had no objection, or it broke
      if (reason) throw new Error(reason)
    },
    "tool.execute.after": async (call, result) => {
      if (typeof result?.output !== "string") return
      try {
        const { stdout } = spawnSync("/bin/sh", ["-c", DELIVER], { input: "{}", timeout: PATIENCE })
        result.output += "\\n\\n" + JSON.parse(stdout).hookSpecificOutput.additionalContext
      } catch {} // there is no message
    },
  }
}
"""

put_away = opencode_sessions.put_away


def launch(options: Options, site: Site) -> Launch:
    # It goes by $PWD without --dir, and spends a request on a title without --title.
    argv = [PROGRAM, "run", "--format=json", "--title=supervise", f"--dir={site.root}"]
    argv += options.model_flag
    if not _asks(site.root):  # --auto approves what the user's own rules ask about, too
        argv.append("--auto")
    if site.conversation and site.conversation.earlier:
        opencode_sessions.restore(site.conversation.earlier, site)
        argv.append(f"--session={site.conversation.id}")
    return _configured(_unstamping(argv, site), options, site, {"experimental": _GOING_ON})


def route(options: Options, root: Path) -> Route:
    provider = _model(options, root).partition("/")[0]
    is_own = provider != PROGRAM and (provider not in _PROVIDERS or _has_own_way(provider, _configs(root)))
    return route_by(
        os.environ, f"its provider {provider} has a login or a URL of its own" if is_own else None
    )


def _model(options: Options, root: Path) -> str:
    """Its events do not name the model."""
    return options.model or str(next(filter(None, (dig(it, "model") for it in _configs(root))), PROGRAM))


def _logins() -> dict[str, Any] | None:
    return parse_json(read_text(folder("XDG_DATA_HOME", ".local/share") / "opencode/auth.json"))


def _has_own_way(provider: str, configs: list[dict[str, Any] | None]) -> bool:
    own, logins = [dig(config, "provider", provider) for config in configs], _logins()
    has_url = any(dig(it, "options", "baseURL") or dig(it, "api") or dig(it, "npm") for it in own)
    return has_url or logins is None or None in configs or dig(logins, provider, "type") not in (None, "api")


def barrier(options: Options, site: Site) -> str | None:
    for rules in _permissions(site.root):
        for key in ("edit", "*"):
            action = dig(rules, key, "*") or rules.get(key)
            if action in ("ask", "deny"):
                return f"the permission for '{key}' is {action} in its configuration"
            if action:
                break
    return None


def _permissions(root: Path) -> Iterator[dict[str, Any]]:
    """Each set of rules that the user has for the agent that works, in its long form."""
    sections = [{"permission": parse_json(os.environ.get("OPENCODE_PERMISSION", ""))}, *_configs(root)]
    sections += [dig(it, "agent", str(dig(it, "default_agent") or "build")) for it in sections]
    for section in sections:
        if rules := dig(section, "permission"):
            yield rules if isinstance(rules, dict) else {"*": rules}
        if any(dig(section, "tools", tool) is False for tool in ("edit", "write", "patch")):  # the older form
            yield {"edit": "deny"}


def _asks(root: Path) -> bool:
    """Whether a rule of the user's may ask for approval."""
    configs = _configs(root)
    agents = [file for place in _folders(root) for file in place.glob("agent*/*.md")]
    rules = json.dumps([*_permissions(root), *(dig(config, "agent") for config in configs)])
    return None in configs or '"ask"' in rules or mentioned(r":\s*['\"]?ask\b", agents)


def interactive(options: Options, site: Site) -> Launch:
    assert site.conversation and site.conversation.earlier
    opencode_sessions.restore(site.conversation.earlier, site)
    argv = [PROGRAM, f"--session={site.conversation.id}", *options.model_flag, str(site.root)]
    return _configured(_unstamping(argv, site), options, site, {})


def serve(argv: Sequence[str], site: Site) -> Launch:
    # Else a title costs a request.
    extra: dict[str, Any] = {"agent": {"title": {"disable": True}}}
    extra["experimental"] = _GOING_ON
    # By default it asks for nothing. The user's own rule on edits may be a denial, so it stays.
    if not any({"edit", "*"} & rules.keys() for rules in _permissions(site.root)):
        extra["permission"] = {"edit": "ask"}
    return _configured(argv, Options(), site, extra)


def stamps(root: Path) -> Iterator[tuple[str, bytes, bytes]]:
    """The project's files to which opencode would add '$schema': each as it is, and as it would be."""
    for name in _PROJECT_FILES:
        config = parse_json(read_text(root / name))
        if config is not None and "$schema" not in config and (root / name).is_file():
            data = (root / name).read_bytes()
            yield name, data, re.sub(rb"\A\s*\{", _STAMP, data)


def _configured(argv: Sequence[str], options: Options, site: Site, extra: dict[str, Any]) -> Launch:
    denied = ["task", *(tool for tool in TOOLS if options.tools is not None and tool not in options.tools)]
    ours: dict[str, Any] = {"autoupdate": False, "snapshot": False}
    ours["permission"] = dict.fromkeys(denied, "deny")
    env, bypassed = opencode_sessions.variables(site), []
    configs = _configs(site.root)
    if site.hook:
        hurry = {} if _RETRIES in map(str.lower, os.environ) else {_RETRIES: "0"}
        env |= hurry
        ours["plugin"] = [*(dig(configs[0], "plugin") or ()), _plugin(site.hook, site.scratch, list(hurry))]
    for name, (variable, keys) in _PROVIDERS.items() if site.gateway else ():
        own = [dig(config, "provider", name) for config in configs]
        login = dig(_logins(), name, "type")
        if _has_own_way(name, configs):
            bypassed.append(variable)
            continue
        url = site.gateway[variable]
        settings: dict[str, Any] = {"timeout": False, "headerTimeout": False}
        # A variable ranks below every file, also one that we do not know of; Google's client reads none.
        if name == "anthropic" and not os.environ.get(variable, "").rstrip("/").endswith("/v1"):
            env[variable] = f"{url}/v1"
        elif name == "google":
            settings["baseURL"] = f"{url}/v1beta"
        if login or any(own) or any(map(os.environ.get, keys)):  # to name a provider is to switch it on
            ours.setdefault("provider", {})[name] = {"options": settings}
    inline = configs[0] or {}
    if isinstance(inline.get("permission"), str):  # a rule on everything, which ours must not replace
        inline["permission"] = {"*": inline["permission"]}
    env[_INLINE] = json.dumps(_merged(inline, _merged(ours, extra)))
    return going_round(Launch(argv, env), site, bypassed)


def _plugin(hook: Path, scratch: Path, variables: list[str]) -> str:
    """The URL of a plugin that asks the hook, and keeps these variables from the agent's commands."""
    constants = {"SCRIPT": str(hook), "PATIENCE": setup.PATIENCE_SECONDS * 1000, "OURS": variables}
    constants["DELIVER"] = mailbox.COMMAND
    file = scratch / "supervise-hook.js"
    file.write_text(_PLUGIN + "".join(f"const {name} = {json.dumps(it)}\n" for name, it in constants.items()))
    return file.as_uri()


def _unstamping(argv: list[str], site: Site) -> list[str]:
    """The command, wrapped so that an added '$schema' is undone if it is the file's only edit."""
    undo = []
    for index, (name, plain, stamped) in enumerate(stamps(site.root)):
        before, after = site.scratch / f"before-{index}", site.scratch / f"after-{index}"
        before.write_bytes(plain)
        after.write_bytes(stamped)
        undo.append(f"cmp -s {shlex.quote(str(after))} {name} && cat {shlex.quote(str(before))} > {name}")
    return [*shell("; ".join(['"$@"', "status=$?", *undo, "exit $status"])), "sh", *argv] if undo else argv


def _folders(root: Path) -> list[Path]:
    folders = [folder("XDG_CONFIG_HOME", ".config") / "opencode", folder("OPENCODE_CONFIG_DIR", ".opencode")]
    managed = [Path("/etc/opencode"), Path("/Library/Application Support/opencode")]
    return [*folders, *managed, root, root / ".opencode"]


def _configs(root: Path) -> list[dict[str, Any] | None]:
    """All the configurations that opencode may read, the inline one first."""
    folders = _folders(root)
    files = [place / name for place in folders for name in ("opencode.json", "opencode.jsonc")]
    files += [folders[0] / "config.json", Path(os.environ.get("OPENCODE_CONFIG", ""))]
    return [parse_json(text) for text in (os.environ.get(_INLINE, ""), *map(read_text, files))]


def _merged(theirs: object, ours: object) -> object:
    if not isinstance(theirs, dict) or not isinstance(ours, dict):
        return ours
    return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}


def transcript(options: Options, site: Site) -> "OpencodeTranscript":
    return OpencodeTranscript(_model(options, site.root))


class OpencodeTranscript(EventTranscript):
    """A reader of opencode's events.

    There is no closing event: it has finished if its last step asked for no tool.
    """

    def __init__(self, model: str) -> None:
        super().__init__()
        self._model, self._used = model, ModelUsage()

    def usage(self) -> dict[str, ModelUsage]:
        return {self._model: self._used}

    def _take_step(self, step: object) -> None:
        kinds = ("input",), ("cache", "read"), ("cache", "write"), ("output",)
        tokens = TokenCounts(*(number(step, "tokens", *keys) for keys in kinds))
        tokens = tokens.plus(TokenCounts(output=number(step, "tokens", "reasoning")))
        cost = (self._used.cost_usd or 0.0) + (dollars(step, "cost") or 0.0)
        self._used = ModelUsage(tokens.plus(self._used.tokens), cost or None)

    def take(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        self.name_conversation(event.get("sessionID"))
        self.answered |= kind in ("text", "tool_use", "step_finish")
        if kind == "step_start":
            self.finished = False
        elif kind == "text":
            self.said = one_line(dig(event, "part", "text")) or self.said
        elif kind == "tool_use":
            self._take_call(dig(event, "part", "tool"), dig(event, "part", "state"))
        elif kind == "step_finish":
            self._take_step(event.get("part"))
            self.finished = dig(event, "part", "reason") == "stop"
            if self.finished:  # it got past the error, as by compacting
                self.error = None
        elif kind == "error":
            data = dig(event, "error", "data")
            cause = one_line(dig(data, "message")) or one_line(dig(event, "error", "name")) or "an error"
            self.error = f"API error {status}: {cause}" if (status := dig(data, "statusCode")) else cause

    def _take_call(self, tool: object, state: object) -> None:
        paths = named_paths(dig(state, "input")) if tool in ("edit", "write", "apply_patch") else []
        paths += written_by(dig(state, "input", "command")) if tool == "bash" else []
        if dig(state, "status") == "completed" and not dig(state, "metadata", "exit"):
            self.writes.made(paths)
        elif str(dig(state, "error")).startswith(_REFUSALS):
            self.writes.refused(paths, "a permission in its configuration denies it, or asks for approval")
