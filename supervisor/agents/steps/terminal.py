"""Steps as a few lines each."""

from collections.abc import Iterable, Iterator

from supervisor.agents.steps.step import Step
from supervisor.agents.steps.values import headline

_EVIDENCE_LINES = 6


def as_lines(steps: Iterable[Step]) -> list[str]:
    """For a terminal. Speech and output are whole. The rest is a line each, with evidence if it failed."""
    return [line for step in steps for line in _lines(step)]


def _lines(step: Step) -> Iterator[str]:
    if step.kind in ("said", "output"):
        yield from step.text.split("\n")
    elif step.kind == "thought":
        yield f"~ {headline(step.text)}"
    elif not step.failed:
        yield f"{'•' if step.kind == 'tool' else '!'} {step.title}"
    else:
        yield f"✗ {step.title}"
        rows = [row for row in step.text.split("\n") if row.strip()]
        if rows and step.title == f"{rows[0]} …":
            del rows[0]
        if len(rows) > _EVIDENCE_LINES:
            rows = ["…", *rows[-_EVIDENCE_LINES:]]
        yield from (f"    {row}" for row in rows)
