"""aider, with one message. It has no tools, prints only prose, and exits 0 whatever happens."""

import os
import re
import shutil
import sys
from pathlib import Path

from supervisor.agents.events import one_line
from supervisor.agents.plain import describe_status
from supervisor.agents.protocol import Launch, Options, Outcome, Site
from supervisor.agents.routing import GEMINI, OPENAI, PATIENCE_SECONDS, going_round, mentioned
from supervisor.agents.writes import Writes

PROGRAM = "aider"
INSTALL = "pipx install aider-chat"
TESTED = "0.86.2"
TAKES_MESSAGES = False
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
    if not _is_set("gemini.api.base", site):
        env["GEMINI_API_BASE"] = f"{site.gateway[GEMINI]}/v1beta"
    # OPENAI_BASE_URL would outrank the name that aider's manual gives.
    return going_round(Launch(argv, env), site, [OPENAI] if _is_set("openai.api.base", site) else [])


def barrier(options: Options, site: Site) -> str | None:
    return None  # it names each edit that it leaves out


def interactive(options: Options, site: Site) -> Launch:
    assert site.conversation and site.conversation.earlier
    chat = shutil.copy(site.conversation.earlier / _CHAT, site.scratch)
    files = f"--chat-history-file={chat}", f"--input-history-file={site.scratch / 'input'}"
    return Launch([PROGRAM, *_LEAVE_NO_TRACE, *files, "--restore-chat-history", *options.model_flag])


def _is_set(expression: str, site: Site) -> bool:
    files = [place / name for place in (Path.home(), site.root) for name in (".env", ".aider.conf.yml")]
    files.append(Path(os.environ.get("AIDER_ENV_FILE", "")))
    in_environment = any(re.search(expression, f"{k}={v}", re.IGNORECASE) for k, v in os.environ.items())
    # A file that names another file may keep it there.
    return in_environment or mentioned(f"{expression}|env-file", files)


def put_away(conversation: str, scratch: Path, kept: Path) -> None:
    for file in scratch.glob(_CHAT):
        shutil.move(file, kept / _CHAT)


def transcript() -> "AiderTranscript":
    return AiderTranscript()


class AiderTranscript:
    """A reader of aider's prose. A line of token counts closes each reply, and clears earlier errors."""

    def __init__(self) -> None:
        self.conversation: str | None = None  # it has no ids
        self.answered = self._fenced = False
        self.writes = Writes()
        self._error: str | None = None
        self._last: str | None = None
        self._said: str | None = None

    def feed(self, line: str) -> None:
        if re.match(r"Tokens: .* sent, .* received", line):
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
        elif not self._fenced:
            self._last = one_line(line) or self._last

    def outcome(self, status: int) -> Outcome:
        failure = self._error or describe_status(status)
        if not self.answered and not self._error:
            failure = ": ".join(filter(None, [failure or "ended without a reply", self._last]))
        return Outcome(failure, self._said)
