"""Counting words by the million, with no Python object for each, in a third of the time that a Counter takes.

A word of up to sixteen bytes is two 64-bit numbers, of which the second is mostly 0. Numbers are counted by sorting
them, and NumPy lets other threads run meanwhile.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.uint64]
Places = NDArray[np.intp]

_LOW_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], "<u8")
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


class Counts(NamedTuple):
    """Words and how often they occur. A word may stand here more than once, to be added up."""

    heads: Numbers  # the first eight bytes of each
    tails: Numbers
    times: NDArray[np.intp]
    long: Counter[bytes]

    def as_json(self) -> str:
        """Made from rows of a fixed width, whose zero bytes are dropped."""
        times = self.times
        powers = [10**power for power in reversed(range(len(str(times.max(initial=0)))))]
        digits = (np.where(times >= power, times // power % 10 + ord("0"), 0) for power in powers)
        columns = [
            _repeated(b'"', len(times)),
            *(part.astype("<u8").view(np.uint8).reshape(-1, 8) for part in (self.heads, self.tails)),
            _repeated(b'":', len(times)),
            *(digit.astype(np.uint8)[:, None] for digit in digits),
            _repeated(b",", len(times)),
        ]
        rows = np.hstack(columns).ravel()
        members = rows[rows != 0].tobytes(), *map(b'"%b":%d,'.__mod__, self.long.items())
        return "{" + b"".join(members)[:-1].decode() + "}"


def counted(words: bytes) -> Counts:
    """`words` are parted by white space, and none holds a character that JSON would have to escape."""
    padded = b" " + words + b" " * 16
    inside = np.frombuffer(padded, np.uint8) > ord(" ")
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    starts, lengths = edges[::2].copy(), edges[1::2] - edges[::2]
    eights: Numbers = np.ndarray(len(padded) - 7, "<u8", padded, 0, (1,))

    at = np.flatnonzero(lengths <= 8)
    short = np.sort(eights[starts.take(at)] & _LOW_BYTES.take(lengths.take(at)))
    short_runs = _runs(short)

    at = np.flatnonzero((lengths > 8) & (lengths <= 16))
    heads, tails = eights[starts.take(at)], eights[starts.take(at) + 8] & _LOW_BYTES.take(lengths.take(at) - 8)
    order, runs = _likes_together(heads, tails)

    at = np.flatnonzero(lengths > 16)
    return Counts(
        np.concatenate([short.take(short_runs), heads.take(order.take(runs))]),
        np.concatenate([np.zeros(len(short_runs), np.uint64), tails.take(order.take(runs))]),
        np.concatenate([np.diff(short_runs, append=len(short)), np.diff(runs, append=len(order))]),
        Counter(map(padded.__getitem__, map(slice, starts[at].tolist(), (starts[at] + lengths[at]).tolist()))),
    )


def added(parts: Sequence[Counts]) -> Counts:
    """Their sum, roughly in the order of the alphabet, which is the quickest for an index to take in."""
    heads = np.concatenate([part.heads for part in parts])
    tails = np.concatenate([part.tails for part in parts])
    order, runs = _likes_together(heads, tails)
    times = np.add.reduceat(np.concatenate([part.times for part in parts]).take(order), runs)
    heads, tails = heads.take(order.take(runs)), tails.take(order.take(runs))
    long: Counter[bytes] = Counter()
    for part in parts:
        long.update(part.long)
    order = heads.byteswap().argsort()
    return Counts(heads.take(order), tails.take(order), times.take(order), long)


def _likes_together(heads: Numbers, tails: Numbers) -> tuple[Places, Places]:
    """An order by hash, and where in it each run of equal words starts.

    Each place rides in the low bits of its hash, as sorting is far quicker than argsort.
    """
    places = np.uint64((1 << len(heads).bit_length()) - 1)
    hashes = ((heads * _MIXERS[0] >> 29) + heads + tails) * _MIXERS[1]
    order = (np.sort(hashes & ~places | np.arange(len(heads), dtype=np.uint64)) & places).astype(np.intp)
    return order, _runs(heads.take(order), tails.take(order))


def _runs(*columns: Numbers) -> Places:
    """Where a row differs from the one before."""
    differs = np.ones(len(columns[0]), np.bool_)
    differs[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.flatnonzero(differs)


def _repeated(text: bytes, rows: int) -> NDArray[np.uint8]:
    return np.broadcast_to(np.frombuffer(text, np.uint8), (rows, len(text)))
