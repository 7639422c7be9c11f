"""Counting words by the million, with no Python object for each.

A word of up to eight bytes is one 64-bit number, and one of up to sixteen is two. Numbers are counted by sorting them.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.uint64]

_LOW_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], "<u8")
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


def counted(words: bytes) -> str:
    """A JSON object of words and how often they occur. A word may stand in it more than once, to be added up.

    `words` are parted by spaces, and none holds a character that JSON would have to escape.
    """
    padded = b" " + words + b" " * 16
    inside = np.frombuffer(padded, np.uint8) != ord(" ")
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    starts, lengths = edges[::2].copy(), edges[1::2] - edges[::2]
    eights: Numbers = np.ndarray(len(padded) - 7, "<u8", padded, 0, (1,))

    at = np.flatnonzero(lengths <= 8)
    short = np.sort((eights[starts.take(at)] & _LOW_BYTES.take(lengths.take(at))).byteswap()).byteswap()

    at = np.flatnonzero((lengths > 8) & (lengths <= 16))
    heads, tails = eights[starts.take(at)], eights[starts.take(at) + 8] & _LOW_BYTES.take(lengths.take(at) - 8)
    order = _likes_together(heads, tails)

    at = np.flatnonzero(lengths > 16)
    long = Counter(map(padded.__getitem__, map(slice, starts[at].tolist(), (starts[at] + lengths[at]).tolist())))
    members = _members(short), _members(heads.take(order), tails.take(order)), *map(b'"%b":%d,'.__mod__, long.items())
    return "{" + b"".join(members)[:-1].decode() + "}"


def _likes_together(heads: Numbers, tails: Numbers) -> NDArray[np.intp]:
    """An order by hash. Each place rides in the low bits of its hash, as sorting is far quicker than argsort."""
    places = np.uint64((1 << len(heads).bit_length()) - 1)
    hashes = ((heads * _MIXERS[0] >> 29) + heads + tails) * _MIXERS[1]
    return (np.sort(hashes & ~places | np.arange(len(heads), dtype=np.uint64)) & places).astype(np.intp)


def _members(*parts: Numbers) -> bytes:
    """`"word":count,` for each run of equal words, from rows of a fixed width whose zero bytes are dropped."""
    if not len(parts[0]):
        return b""
    changes = np.logical_or.reduce([part[1:] != part[:-1] for part in parts])
    firsts = np.concatenate([[0], np.flatnonzero(changes) + 1])
    times = np.diff(firsts, append=len(parts[0]))
    powers = [10**power for power in reversed(range(len(str(times.max()))))]
    columns = [
        _repeated(b'"', len(times)),
        *(part.take(firsts).astype("<u8").view(np.uint8).reshape(-1, 8) for part in parts),
        _repeated(b'":', len(times)),
        *(np.where(times >= power, times // power % 10 + ord("0"), 0).astype(np.uint8)[:, None] for power in powers),
        _repeated(b",", len(times)),
    ]
    return np.hstack(columns).tobytes().translate(None, b"\0")


def _repeated(text: bytes, rows: int) -> NDArray[np.uint8]:
    return np.broadcast_to(np.frombuffer(text, np.uint8), (rows, len(text)))
