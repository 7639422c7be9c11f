"""Collapsing white space, for many texts at once.

A gap is a run of white space, marks and invisible characters. It becomes a line break if it holds one, or else a space
if it holds one. A link that ends in it closes before that, and one that begins in it opens after it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clew.models import LINK_CLOSE, LINK_OPEN

# XSLT cannot write control characters, so it marks the text with code points that Unicode keeps for such use.
BREAK, OPEN, CLOSE = "\ufdd0\ufdd1\ufdd2"
CONTROLS = bytes([*range(0x09), *range(0x0E, 0x20), 0x7F])

# What the bytes of a gap are turned into. Each has a bit of its own, so that one OR tells what a gap holds.
_NOTHING, _OPEN, _CLOSE, _BREAK, _SPACE = 0, 1, 4, ord("\n"), ord(" ")
_MARKS = np.array([_BREAK, _OPEN, _CLOSE], np.uint8)
_AS_ONE_LINE = bytes.maketrans(b"\t\n\v\f\r" + CONTROLS, b"     " + bytes(len(CONTROLS)))
_AS_LINES = bytes.maketrans(b"\t\v\f\r" + CONTROLS, b" \n\n\n" + bytes(len(CONTROLS)))
_BETWEEN = b"\xff"  # which UTF-8 never holds

Bytes = NDArray[np.uint8]


def collapse_lines(text: bytes) -> bytes:
    """UTF-8 text in which line ends are meant."""
    return _collapsed(_classified([text], _AS_LINES))[0]


def collapse_marked(texts: Sequence[bytes]) -> list[bytes]:
    """UTF-8 texts in which only BREAK ends a line, and links stand between OPEN and CLOSE."""
    data = _classified(texts, _AS_ONE_LINE)
    lead, middle, last = BREAK.encode()
    at = np.flatnonzero(data == lead)
    at = at[(data[at + 1] == middle) & (data[at + 2] - last < len(_MARKS))]
    marks = _MARKS.take(data[at + 2] - last)
    data[at], data[at + 1], data[at + 2] = _NOTHING, _NOTHING, marks
    links = at[marks != _BREAK] + 2
    if not _pair_up(data, links):  # a page itself held the code points that stand for them
        if len(texts) > 1:
            return [collapse_marked([text])[0] for text in texts]
        data[links], links = _NOTHING, links[:0]
    return _collapsed(data, links) if texts else []


def _classified(texts: Sequence[bytes], table: bytes) -> Bytes:
    data = np.frombuffer(bytearray(_BETWEEN).join([b"", *texts, b"", b""]).translate(table), np.uint8)
    at = np.flatnonzero(data == 0xC2)
    second = data[at + 1]
    for byte, meaning in ((0xA0, _SPACE), (0xAD, _NOTHING)):  # the no-break space and the soft hyphen
        found = at[second == byte]
        data[found], data[found + 1] = _NOTHING, meaning
    return data


def _pair_up(data: Bytes, links: NDArray[np.intp]) -> bool:
    """Whether the marks of links take turns, and none is left open at the end of a text."""
    marks, at_ends = data[links], links.searchsorted(np.flatnonzero(data == ord(_BETWEEN)))
    return bool((marks[::2] == _OPEN).all() and (marks[1::2] == _CLOSE).all() and not (at_ends & 1).any())


def _collapsed(data: Bytes, links: NDArray[np.intp] | None = None) -> list[bytes]:
    """Most gaps are one byte, and right as they are. The longer ones are rewritten in place."""
    in_gap = data <= _SPACE
    joined = in_gap[:-1] & in_gap[1:]
    edges = np.flatnonzero(joined[1:] != joined[:-1]) + 1
    edges[1::2] += 1
    starts, ends = edges[::2], edges[1::2]
    held = np.bitwise_or.reduceat(data, edges)[::2]

    kept = data != _NOTHING
    kept[:-1] &= ~joined
    kept[1:] &= ~joined
    parting = held & (_BREAK | _SPACE) != 0
    at = starts[parting] + 1
    data[at], kept[at] = np.where(held[parting] & _BREAK, _BREAK, _SPACE), True
    if links is not None:
        marked = held & (_OPEN | _CLOSE) != 0  # a mark takes three bytes, so such a gap has room for all this
        for bounds, offset, mark in ((starts[marked], 0, LINK_CLOSE), (ends[marked], -1, LINK_OPEN)):
            at = bounds[links.searchsorted(bounds) & 1 == 1] + offset  # where a link is open
            data[at], kept[at] = ord(mark), True
    return [text.strip() for text in data[kept].tobytes().split(_BETWEEN)[1:-2]]
