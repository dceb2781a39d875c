"""Errors that are the user's to act on. Any other exception is a bug."""


class SuperviseError(Exception):
    """Bad usage, configuration or repository state: what failed, and what to do about it."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class Interrupted(Exception):
    """The run is stopping, so the work at hand was given up."""
