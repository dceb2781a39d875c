"""Tables of figures."""

from collections.abc import Iterator, Sequence

from supervisor.cli.render.outcomes import Line
from supervisor.cli.render.output import printable

UNKNOWN = "-"


def columns(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[Line]:
    """Names to the left, figures to the right. A column with no known figure is left out."""
    cells = [[printable(cell) for cell in column] for column in zip(heads, *rows, strict=True)]
    kept = [column for column in cells if set(column[1:]) != {UNKNOWN} or column is cells[0]]
    widths = [max(map(len, column)) for column in kept]
    for number, (name, *figures) in enumerate(zip(*kept, strict=True)):
        text = "  ".join(["", name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
        yield [text if number else (text, "dim")]
