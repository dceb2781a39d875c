"""Names that a disk may take for one."""

import unicodedata


def caseless(name: str) -> str:
    """Equal for names that differ only by case, or by how their accents are stored, as on macOS."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
