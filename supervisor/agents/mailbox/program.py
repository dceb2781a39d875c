"""The child's side of its mailbox. It runs from a copy, with only the standard library."""

import json
import os
import sys
from collections.abc import Sequence

from boundary.patterns import Pattern
from boundary.problems import BadValue

QUESTION_FILE, UNHEARD, HEARD = "question.json", "unheard-", "heard-"
ASKED = "Your question is recorded. End your turn now: your work is kept, and you go on with the answer."
_USAGE = "write: supervise ask 'YOUR QUESTION' [--allow PATH]..."
_LONGEST_QUESTION = 8_000  # characters


def record_question(folder: str, text: str, paths: Sequence[str]) -> None:
    """A second question joins the first. Raises BadValue."""
    if not text.strip():
        raise BadValue("the question is empty", _USAGE)
    root = os.environ.get("SUPERVISE_WORKSPACE", "").rstrip("/") + "/"
    paths = [path.removeprefix(root) for path in paths]
    for path in paths:
        if Pattern.parse(path).text == "ownership.yaml":
            raise BadValue(
                "no task may change ownership.yaml", "ask for the change in words, without --allow"
            )
    file = os.path.join(folder, QUESTION_FILE)
    if os.path.exists(file):
        with open(file, encoding="ascii") as stream:
            earlier = json.load(stream)
        text, paths = "\n".join(dict.fromkeys([earlier["text"], text])), [*earlier["paths"], *paths]
    if len(text) > _LONGEST_QUESTION:
        raise BadValue(f"the question has over {_LONGEST_QUESTION:,} characters", "ask it more briefly")
    with open(f"{file}.{os.getpid()}", "w", encoding="ascii") as draft:
        json.dump({"text": text.strip(), "paths": list(dict.fromkeys(paths))}, draft)
    os.replace(draft.name, file)


def ask(folder: str, *arguments: str) -> None:
    """`supervise ask`, for a child that may have no other `supervise`."""
    import argparse

    parser = argparse.ArgumentParser("supervise ask", description="Ask a person, and then end your turn.")
    parser.add_argument("text", metavar="TEXT")
    parser.add_argument("--allow", action="append", default=[], metavar="PATH", help="ask for this path too")
    given = parser.parse_args(arguments)
    try:
        record_question(folder, given.text, given.allow)
    except (BadValue, OSError) as error:
        hint = getattr(error, "hint", None) or "end your turn by saying what you need"
        parser.exit(2, f"error: {error}\n  hint: {hint}\n")
    sys.stdout.write(f"{ASKED}\n")


def deliver(folder: str) -> None:
    """The hook after a tool call. It prints the messages that wait, for the model's next request."""
    event, texts = json.loads(sys.stdin.buffer.read()), []
    for name in sorted(name for name in os.listdir(folder) if name.startswith(UNHEARD)):
        heard = os.path.join(folder, name.replace(UNHEARD, HEARD))
        try:
            os.rename(os.path.join(folder, name), heard)
        except FileNotFoundError:  # the hook of another tool call has it
            continue
        with open(heard, encoding="utf-8") as file:
            texts.append(file.read())
    if texts:
        output = {"hookEventName": event.get("hook_event_name"), "additionalContext": "\n\n".join(texts)}
        json.dump({"hookSpecificOutput": output}, sys.stdout)
