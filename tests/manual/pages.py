"""The manual's pages, and the steps that their code blocks ask a reader to take."""

import re
from typing import NamedTuple

from tests.harness import PROJECT

README = PROJECT / "README.md"
PAGES = [README, *sorted(PROJECT.glob("docs/**/*.md"))]
#: The pages with examples, in the README's order. The dashboard's command never ends: see tests/browser.
GUIDE = [
    PROJECT / path
    for path in re.findall(r"docs/guide/[\w-]+\.md", README.read_text().partition("## The manual")[2])
    if not path.endswith("/dashboard.md")
]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)


class Command(NamedTuple):
    line: str
    #: What the page says that it prints, or None if the page does not say.
    shown: str | None = None


class File(NamedTuple):
    path: str
    text: str


def steps(text):
    """Each line of an `sh` block, each `$` line of a `console` block, and each block named by a comment."""
    for language, block in FENCED.findall(text):
        if language == "sh":
            yield from (Command(line) for line in block.splitlines() if line)
        elif language == "console":
            before, *parts = re.split(r"(?m)^\$ ", block)
            assert not before, f"this output follows no command:\n{before}"
            yield from (Command(*part.split("\n", 1)) for part in parts)
        elif named := re.match(r"# (\S+\.\w+)\n", block):
            yield File(named[1], block)
