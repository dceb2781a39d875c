"""For a command that has nothing to show while it lasts but notes."""

import sys
from collections.abc import Iterable

from supervisor.cli.render.output import say
from supervisor.run.observer import Observer


class Notes(Observer):
    def noted(self, note: str) -> None:
        say(("note: ", "yellow"), note, stream=sys.stderr)

    def all_of(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.noted(note)
