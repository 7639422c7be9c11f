"""Collapsing white space. Control characters and soft hyphens go, and a no-break space is a space."""

import re

from clew.models import LINK_CLOSE, LINK_OPEN

_LINK_MARKS = LINK_OPEN + LINK_CLOSE
_CONTROLS = bytes([*range(0x01, 0x09), *range(0x0E, 0x20), 0x7F]).translate(None, _LINK_MARKS)
_MARKS_END_LINES = bytes.maketrans(b"\0\t\n\v\f\r", b"\n     ")
_AS_LINES = bytes.maketrans(b"\t\v\f\r", b" \n\n\n")
_SPACES = re.compile(b"   *")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\xad]")


def collapse_lines(text: bytes) -> bytes:
    """Collapse the spaces in plain UTF-8 text, keeping its line breaks but dropping empty lines."""
    return joined(plain(text, _AS_LINES, _CONTROLS + _LINK_MARKS + b"\0"))


def one_line(text: str) -> str:
    """A title, a label or an attribute, fit to show on one line."""
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_UNPRINTABLE.sub("", text).split())


def plain(text: bytes, table: bytes = _MARKS_END_LINES, dropped: bytes = _CONTROLS) -> bytes:
    """Marked UTF-8 text without its invisible characters, with plain spaces, and with a line end for each NUL."""
    text = text.translate(table, dropped)
    return text.replace(b"\xc2\xa0", b" ").replace(b"\xc2\xad", b"") if 0xC2 in text else text


def joined(text: bytes) -> bytes:
    """Strip each line, drop the empty ones, and collapse runs of spaces."""
    return _SPACES.sub(b" ", b"\n".join(filter(None, map(bytes.strip, text.split(b"\n")))))
