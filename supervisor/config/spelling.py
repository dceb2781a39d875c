"""Compares file names as a disk that ignores case and accent forms does."""

import unicodedata


def caseless(name: str) -> str:
    """A key that is equal for names that differ only by case or by how accents are stored, as on macOS."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
