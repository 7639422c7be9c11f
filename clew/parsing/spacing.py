"""Collapsing white space. Control characters and soft hyphens go, and a no-break space is a space."""

import re
from collections.abc import Iterable

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.parsing.layout import LINK_END, LINK_START, MARK

_CONTROLS = bytes([*range(0x01, 0x09), *range(0x0E, 0x20), 0x7F])
_AS_ONE_LINE = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_AS_LINES = bytes.maketrans(b"\t\v\f\r", b" \n\n\n")
_MARK, _LINK_START, _LINK_END = MARK.encode(), (MARK + LINK_START).encode(), (MARK + LINK_END).encode()
_MARKS = re.compile(_MARK + b"(.)")
_SPACES = re.compile(b"   *")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\xad]")


def collapse_lines(text: bytes) -> bytes:
    """UTF-8 text in which line ends are meant, without its empty lines."""
    return _joined(map(bytes.strip, _plain(text.replace(_MARK, b""), _AS_LINES).split(b"\n")))


def collapse_marked(marked: str) -> tuple[bytes, bytes, bytes]:
    """Text that opens with a mark, and in which only marks end lines -> `Page.text`, and its letters and flags."""
    text = _plain(marked.encode(errors="replace"), _AS_ONE_LINE)
    parts = _MARKS.split(text.replace(_LINK_START, LINK_OPEN).replace(_LINK_END, LINK_CLOSE))
    lines = list(map(bytes.strip, parts[2::2]))
    return _joined(lines), b"".join(parts[1::2]), bytes(map(bool, lines))


def one_line(text: str) -> str:
    """A title, a label or an attribute, fit to show on one line."""
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_UNPRINTABLE.sub("", text).split())


def _plain(text: bytes, table: bytes) -> bytes:
    text = text.translate(table, _CONTROLS)
    return text.replace(b"\xc2\xa0", b" ").replace(b"\xc2\xad", b"") if 0xC2 in text else text


def _joined(lines: Iterable[bytes]) -> bytes:
    return _SPACES.sub(b" ", b"\n".join(filter(None, lines)))
