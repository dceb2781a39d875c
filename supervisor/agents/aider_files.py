"""Starts aider with the scope's files, since it cannot look for them itself.

This runs in the workspace, which only its own processes may see. Arguments: the scratch folder, then
aider's command line. Standard input: the tracked files.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from boundary.patterns import Pattern, PatternSet

_MOST_BYTES = 100_000  # about 25,000 tokens, sent with every request
_MOST_NAMES = 1000


def choose(paths: Iterable[str], prompt: str) -> tuple[list[str], list[str]]:
    """The files that fit in the chat, those that the prompt names first; and the rest."""
    sizes = {
        path: os.path.getsize(path) for path in paths if os.path.isfile(path) and not os.path.islink(path)
    }
    chosen, rest, room = [], [], _MOST_BYTES
    for path in sorted(sizes, key=lambda path: (os.path.basename(path) not in prompt, sizes[path])):
        cost = sizes[path] + len(path) + 100
        if cost <= room and b"\0" not in Path(path).read_bytes():
            chosen.append(path)
            room -= cost
        else:
            rest.append(path)
    return chosen, sorted(rest)


def main(scratch: Path, argv: list[str]) -> None:
    lines = (scratch / "scope").read_text(encoding="utf-8", errors="surrogateescape").split("\n")
    scope = PatternSet(map(Pattern.parse, filter(None, lines)))
    tracked = os.fsdecode(sys.stdin.buffer.read()).split("\0")
    prompt = next(word.partition("=")[2] for word in argv if word.startswith("--message-file="))
    chosen, rest = choose((p for p in tracked if p and p in scope), Path(prompt).read_text(encoding="utf-8"))
    if rest:
        listing = scratch / "other-files.txt"
        text = "\n".join(["More files in your scope. Name one to have it added:", *rest[:_MOST_NAMES]])
        listing.write_text(text, encoding="utf-8", errors="backslashreplace")
        # --read would take the place of the `read` in the user's settings.
        (commands := scratch / "commands").write_bytes(os.fsencode(f'/read-only "{listing}"\n'))
        argv.append(f"--load={commands}")
    os.execvp(argv[0], [*argv, *(f"--file={path}" for path in chosen)])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
