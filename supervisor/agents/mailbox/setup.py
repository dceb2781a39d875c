"""The supervisor's side of a child's mailbox."""

import json
import os
import shlex
from pathlib import Path

import msgspec

from boundary.patterns import Pattern
from supervisor.agents.mailbox import VARIABLE, program
from supervisor.agents.standalone import shell_command
from supervisor.config.secrets import conceal
from supervisor.journal.records import Question

#: For an agent program's hook after a tool call. Such programs expand '$NAME' in their settings.
COMMAND = f'/bin/sh "$(printenv {VARIABLE})/deliver" || true'

# Any other command is that of the next `supervise` on PATH, which may be the one that the child works on.
_SUPERVISE = """\
#!/bin/sh
[ "$1" = ask ] && shift && exec {ask} "$@"
IFS=:
for folder in $PATH; do
    [ -x "$folder/supervise" ] && [ ! -e "$folder/bash-env" ] && exec "$folder/supervise" "$@"
done
echo "error: an agent has only one command: supervise ask" >&2
exit 2
"""
# A login shell, such as Codex's, sets PATH anew. Bash reads this file after that.
_BASH_ENV = """\
shopt -q login_shell && PATH={folder}:$PATH
{theirs}
"""
# Python starts only if there is a message.
_DELIVER = """\
for message in {folder}/{unheard}*; do [ -e "$message" ] && exec {deliver}; done
exec cat >/dev/null
"""


class Mailbox:
    """It makes the new `folder`. `shared` serves all children."""

    def __init__(self, folder: Path, shared: Path) -> None:
        self.folder, self._shared, self._posted = folder, shared, 0
        self.command = folder / "supervise"
        folder.mkdir()
        theirs = os.path.expandvars(os.environ.get("BASH_ENV", ""))
        theirs = f". {shlex.quote(theirs)}" if os.path.isfile(theirs) else ":"
        script = _BASH_ENV.format(folder=shlex.quote(str(folder)), theirs=theirs)
        (folder / "bash-env").write_bytes(os.fsencode(script))
        # Bash expands this variable.
        self.variables = {VARIABLE: str(folder), "BASH_ENV": f"${VARIABLE}/bash-env"}
        self.command.write_bytes(os.fsencode(_SUPERVISE.format(ask=self._calling("ask"))))
        self.command.chmod(0o700)

    def add_hook(self) -> None:
        """Makes what `COMMAND` runs."""
        folder, deliver = shlex.quote(str(self.folder)), self._calling("deliver")
        script = _DELIVER.format(folder=folder, unheard=program.UNHEARD, deliver=deliver)
        (self.folder / "deliver").write_bytes(os.fsencode(script))

    def post(self, text: str) -> None:
        self._posted += 1
        (draft := self.folder / "draft").write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.rename(self.folder / f"{program.UNHEARD}{self._posted:06}")

    def heard(self) -> int:
        return len(list(self.folder.glob(f"{program.HEARD}*"))) if self._posted else 0

    def take_question(self) -> Question | None:
        file = self.folder / program.QUESTION_FILE
        try:
            question = msgspec.convert(json.loads(file.read_bytes()), Question)
            file.unlink()
            return Question(
                conceal(question.text), [conceal(path) for path in question.paths if Pattern.parse(path)]
            )
        except (OSError, ValueError):  # there is none, or `supervise ask` did not write it
            return None

    def _calling(self, function: str) -> str:
        return shell_command(program.__name__, function, self.folder, self._shared)
