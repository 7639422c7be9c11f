"""Finding chosen words among millions, with no Python object for most of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.intp]

_SLOT_BITS = 18
_EMPTY, _SHARED = -1, -2
_LOW_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], "<u8")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Matcher:
    """A table of the chosen words, by their first eight bytes and their lengths."""

    def __init__(self, words: Sequence[str]) -> None:
        self._numbers = {word.encode(): number for number, word in enumerate(words)}
        padded = _padded(list(self._numbers))
        starts, lengths, self._heads, slots = _cut(padded)
        self._tails = _eights(padded, starts + 8, lengths - 8)
        self._table = np.full(1 << _SLOT_BITS, _EMPTY, np.int32)
        self._table[slots] = np.arange(len(words))
        self._table[np.bincount(slots, minlength=len(self._table)) > 1] = _SHARED

    def find(self, texts: list[bytes]) -> tuple[Places, Places]:
        """For each occurrence in order, the number of its text and that of its word."""
        padded = _padded(texts)
        starts, lengths, heads, slots = _cut(padded)
        numbers = self._table.take(slots)
        at = np.flatnonzero(numbers != _EMPTY)
        starts, lengths, heads, numbers = starts.take(at), lengths.take(at), heads.take(at), numbers.take(at)
        unsure = np.flatnonzero((lengths >= 16) | (numbers == _SHARED))
        differs = self._heads.take(numbers, mode="clip") != heads
        at = np.flatnonzero(lengths >= 8)
        tails = _eights(padded, starts.take(at) + 8, lengths.take(at) - 8)
        differs[at] |= self._tails.take(numbers.take(at), mode="clip") != tails
        numbers[differs] = _EMPTY
        places = map(slice, starts.take(unsure).tolist(), (starts + lengths).take(unsure).tolist())
        numbers[unsure] = [self._numbers.get(word, _EMPTY) for word in map(padded.__getitem__, places)]
        at = np.flatnonzero(numbers >= 0)
        ends = np.searchsorted(starts.take(at), np.cumsum([len(text) + 1 for text in texts]))
        return np.repeat(np.arange(len(texts)), np.diff(ends, prepend=0)), numbers.take(at).astype(np.intp)


def _padded(texts: list[bytes]) -> bytes:
    return b" ".join([b"", *texts, b" " * 16])


def _eights(padded: bytes, starts: Places, lengths: Places) -> NDArray[np.uint64]:
    """Up to eight bytes from each start, as a number."""
    every: NDArray[np.uint64] = np.ndarray(len(padded) - 7, "<u8", padded, 0, (1,))
    eights = every[starts]
    eights &= _LOW_BYTES.take(lengths, mode="clip")
    return eights


def _cut(padded: bytes) -> tuple[Places, Places, NDArray[np.uint64], Places]:
    """Each word's start, length, first eight bytes and slot."""
    inside = np.frombuffer(padded, np.uint8) > ord(" ")
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    starts, lengths = edges[::2].copy(), edges[1::2] - edges[::2]
    heads = _eights(padded, starts, lengths)
    slots = (heads + lengths.astype(np.uint64)) * _MIXER >> np.uint64(64 - _SLOT_BITS)
    return starts, lengths, heads, slots.astype(np.intp)
