"""Names as a disk compares them, and as a terminal shows them."""

import unicodedata


def caseless(name: str) -> str:
    """A key that is equal for names that differ only by case or by how accents are stored, as on macOS."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def width_of(text: str) -> int:
    """The columns that it takes on a terminal."""
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me"))
    return (
        len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(it) in "WF") for it in spacing)
    )
