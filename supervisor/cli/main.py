"""The entry point. The hook runs on every tool call, so it is answered before anything heavy is imported."""

import gc
import os
import sys

from supervisor.cli.streams import outlast_readers


def main() -> None:
    outlast_readers()
    arguments, directory = sys.argv[1:], None
    while len(arguments) > 1 and arguments[0] == "-C":
        arguments, directory = arguments[2:], arguments[1]
    if arguments == ["hook", "claude"] and not os.isatty(0):
        _hook(directory or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    else:
        from supervisor.cli.app import run

        run()


def _hook(project: str) -> None:
    gc.disable()
    try:
        from supervisor.hook.claude import answer

        sys.stdout.write(answer(sys.stdin.buffer.read(), project))
    except Exception as error:
        from supervisor.cli.render.output import complain

        complain(f"the hook failed: {error}", "it reads one Claude Code event, as JSON, on standard input")
        sys.exit(1)  # to Claude Code, 2 means "block", even in the main conversation
    gc.freeze()  # spares the collection at exit
