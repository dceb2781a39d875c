"""The one place where a file's bytes become text."""

import codecs

from boundary.problems import InvalidInput, Problem

MAX_BYTES = 4 * 1024 * 1024

# UTF-32 first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    return "utf-8"


def decode(data: bytes, file: str) -> str:
    """The file's text, without a byte-order mark and with LF line ends. Never guesses a legacy encoding."""
    if len(data) > MAX_BYTES:
        message = f"the file is larger than the limit of {MAX_BYTES // 2**20} MiB"
        raise InvalidInput([Problem(file, None, message, "check that this is the file you mean")])
    encoding = "utf-8" if data.isascii() else encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"byte 0x{data[error.start]:02x} is not valid {encoding.upper()}"
        raise InvalidInput([Problem(file, line, message, "save the file as UTF-8")]) from None
    if "\0" in text:
        message = "the file holds NUL bytes: it is binary, or UTF-16 without a byte-order mark"
        raise InvalidInput([Problem(file, 1, message, "save the file as UTF-8")])
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
