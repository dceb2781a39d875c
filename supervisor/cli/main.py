"""The entry point. The hook and `plan` must be quick, so they are answered without importing Typer."""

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
        return
    if arguments[:1] == ["plan"]:
        _plan(arguments[1:], directory)
    from supervisor.cli.app import run

    run()


def _plan(arguments: list[str], directory: str | None) -> None:
    """Makes a plan and exits, unless the arguments need Typer."""
    gc.disable()
    from supervisor.cli.planning.start import only_switches, plan
    from supervisor.cli.running import as_command, enter

    if (options := only_switches(arguments)) is not None:
        with as_command():
            enter(None if directory is None else directory or ".")
            sys.exit(plan(options))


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
