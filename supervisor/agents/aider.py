"""aider, with one message. It has no tools, prints only prose, and exits 0 whatever happens."""

import os
import re
import shutil
import sys
from pathlib import Path

from supervisor.agents.events import one_line
from supervisor.agents.plain import describe_status
from supervisor.agents.protocol import Launch, Options, Outcome, Route, Site
from supervisor.agents.routing import (
    GEMINI,
    OPENAI,
    PATIENCE_SECONDS,
    going_round,
    mentioned,
    read_dotenv,
    route_by,
)
from supervisor.agents.writes import Writes
from supervisor.journal.measurements import ModelUsage, TokenCounts

PROGRAM = "aider"
INSTALL = "pipx install aider-chat"
TESTED = "0.86.2"
TAKES_MESSAGES = False
TELLS_COST = True
TOOLS = ()

_CHAT = "chat.md"
#: The repository map keeps a cache in the repository.
_LEAVE_NO_TRACE = ("--no-auto-commits", "--no-dirty-commits", "--no-gitignore", "--map-tokens=0")
_FLAGS = (
    # Nobody is there, and --yes-always would agree to each of these.
    *("--yes-always", "--no-analytics", "--no-check-update", "--no-show-release-notes"),
    *("--no-show-model-warnings", "--no-detect-urls", "--no-suggest-shell-commands"),
    # A stream of its would carry no token counts.
    *("--no-pretty", "--no-fancy-input", "--no-stream"),
    *_LEAVE_NO_TRACE,
)
_ERROR = re.compile(
    r"litellm\.\w+(Error|Timeout)?: |The LLM did not conform to the edit format|Only \d+ reflections allowed"
    r"|Model \S+ has hit a token limit|Empty response received from LLM|Unable to (write|create) "
)
_TOKENS = re.compile(r"(\d{1,9}(?:\.\d)?)(k?) (sent|cache hit|cache write|received)")
_SESSION_COST = re.compile(r"(?:Tokens: .* )?Cost: \$[\d.]+ message, \$(\d{1,9}\.\d{1,12}) session")
_NOT_APPLIED = re.compile(
    r"Did not apply edit to (.+) \(--dry-run\)|Skipping edits to (.+?)( that matches .*)?"
)


def launch(options: Options, site: Site) -> Launch:
    (site.scratch / "scope").write_text("\n".join(site.scope), encoding="utf-8", errors="surrogateescape")
    argv = [
        *("/bin/sh", "-c", 'git ls-files -z | "$@"', "sh"),
        *(sys.executable, "-P", "-m", "supervisor.agents.aider_files", str(site.scratch)),
        *(PROGRAM, *_FLAGS, f"--message-file={site.prompt_file}"),
        f"--chat-history-file={site.scratch / _CHAT}",
        f"--input-history-file={site.scratch / 'input'}",
    ]
    argv += options.model_flag
    if site.conversation and site.conversation.earlier:
        shutil.copy(site.conversation.earlier / _CHAT, site.scratch)
        argv.append("--restore-chat-history")
    env = {"BROWSER": "true", "COLUMNS": "1000"}  # it opens help pages on errors, and wraps its lines
    if not site.gateway:
        return Launch(argv, env)
    argv.append(f"--timeout={PATIENCE_SECONDS}")
    if not _is_set("gemini.api.base", site.root):
        env["GEMINI_API_BASE"] = f"{site.gateway[GEMINI]}/v1beta"
    # OPENAI_BASE_URL would outrank the name that aider's manual gives.
    return going_round(Launch(argv, env), site, [OPENAI] if _is_set("openai.api.base", site.root) else [])


def route(options: Options, root: Path) -> Route:
    files = Path.home() / ".env", root / ".env", Path(os.environ.get("AIDER_ENV_FILE", ""))
    own = {name: value for file in files for name, value in read_dotenv(file).items()}
    if mentioned("_proxy|env-file", (place / ".aider.conf.yml" for place in (Path.home(), root))):
        return Route(os.environ, "its .aider.conf.yml may set a proxy")
    provider = (options.model or "").rpartition("/")[0]
    elsewhere = None
    if provider not in ("", "anthropic", "openai", "gemini"):
        elsewhere = f"its provider is {provider}"
    elif provider in ("", "openai") and _is_set("openai.api.base", root):
        elsewhere = "its settings have a base URL"
    return route_by(os.environ | own, elsewhere, fixed=own)


def barrier(options: Options, site: Site) -> str | None:
    return None  # it names each edit that it leaves out


def interactive(options: Options, site: Site) -> Launch:
    assert site.conversation and site.conversation.earlier
    chat = shutil.copy(site.conversation.earlier / _CHAT, site.scratch)
    files = f"--chat-history-file={chat}", f"--input-history-file={site.scratch / 'input'}"
    return Launch([PROGRAM, *_LEAVE_NO_TRACE, *files, "--restore-chat-history", *options.model_flag])


def _is_set(expression: str, root: Path) -> bool:
    files = [place / name for place in (Path.home(), root) for name in (".env", ".aider.conf.yml")]
    files.append(Path(os.environ.get("AIDER_ENV_FILE", "")))
    in_environment = any(re.search(expression, f"{k}={v}", re.IGNORECASE) for k, v in os.environ.items())
    # A file that names another file may keep it there.
    return in_environment or mentioned(f"{expression}|env-file", files)


def put_away(conversation: str, scratch: Path, kept: Path) -> None:
    for file in scratch.glob(_CHAT):
        shutil.move(file, kept / _CHAT)


def transcript(options: Options, site: Site) -> "AiderTranscript":
    return AiderTranscript(options.model or PROGRAM)


class AiderTranscript:
    """A reader of aider's prose. A line of token counts closes each reply, and clears earlier errors."""

    def __init__(self, model: str) -> None:
        self._model, self._used = model, ModelUsage()
        self.conversation: str | None = None  # it has no ids
        self.answered = self._fenced = False
        self.writes = Writes()
        self._error: str | None = None
        self._last: str | None = None
        self._said: str | None = None

    def usage(self) -> dict[str, ModelUsage]:
        return {self._model: self._used}

    def _take_tokens(self, line: str) -> None:
        """It rounds them, and counts what the cache gave and took among those sent."""
        said = {kind: round(float(count) * (1000 if k else 1)) for count, k, kind in _TOKENS.findall(line)}
        sent, hit, written, received = (
            said.get(it, 0) for it in ("sent", "cache hit", "cache write", "received")
        )
        tokens = TokenCounts(max(sent - hit - written, 0), hit, written, received)
        self._used = self._used._replace(tokens=tokens.plus(self._used.tokens))

    def feed(self, line: str) -> None:
        if cost := _SESSION_COST.match(line):
            self._used = self._used._replace(cost_usd=float(cost[1]) or None)
        if re.match(r"Tokens: .* sent, .* received", line):
            self._take_tokens(line)
            self.answered, self._fenced, self._error = True, False, None
            self._said, self._last = self._last, None
        elif _ERROR.match(line):
            self._error = one_line(line)
        elif line.startswith("```"):
            self._fenced, self._last = not self._fenced, None  # the line before a block is a file's name
        elif line.startswith("Applied edit to "):
            self._said = self._said or one_line(line)
            self.writes.made([line.removeprefix("Applied edit to ").strip()])
        elif not self._fenced and (skipped := _NOT_APPLIED.fullmatch(line.strip())):
            self.writes.refused([skipped[1] or skipped[2]], one_line(line) or "")
        elif not self._fenced and not cost:
            self._last = one_line(line) or self._last

    def outcome(self, status: int) -> Outcome:
        failure = self._error or describe_status(status)
        if not self.answered and not self._error:
            failure = ": ".join(filter(None, [failure or "ended without a reply", self._last]))
        return Outcome(failure, self._said)
