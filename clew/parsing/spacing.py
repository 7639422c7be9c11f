"""Collapsing white space. Control characters and soft hyphens go, and a no-break space is a space."""

import re
from collections.abc import Iterable

_CONTROLS = bytes([*range(0x01, 0x09), *range(0x0E, 0x20), 0x7F])
_AS_ONE_LINE = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_AS_LINES = bytes.maketrans(b"\t\v\f\r", b" \n\n\n")
_SPACES = re.compile(b"   *")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\xad]")


def collapse_lines(text: bytes) -> bytes:
    """UTF-8 text in which line ends are meant, without its empty lines."""
    return joined(map(bytes.strip, plain(text.replace(b"\0", b""), _AS_LINES).split(b"\n")))


def one_line(text: str) -> str:
    """A title, a label or an attribute, fit to show on one line."""
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_UNPRINTABLE.sub("", text).split())


def plain(text: bytes, table: bytes = _AS_ONE_LINE) -> bytes:
    """UTF-8 text without its invisible characters, and with plain spaces for its white space. NULs stay."""
    text = text.translate(table, _CONTROLS)
    return text.replace(b"\xc2\xa0", b" ").replace(b"\xc2\xad", b"") if 0xC2 in text else text


def joined(lines: Iterable[bytes]) -> bytes:
    """Stripped lines as one text, without the empty ones and with single spaces."""
    return _SPACES.sub(b" ", b"\n".join(filter(None, lines)))
