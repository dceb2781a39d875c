"""A patch in colour."""

from supervisor.cli.render.output import say

_STYLES = (("diff ", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))


def say_diff(patch: str) -> None:
    for line in patch.removesuffix("\n").split("\n"):
        say((line, next((style for start, style in _STYLES if line.startswith(start)), "")))
