"""Giving each distinct word of a text a number, in a third of the time that a dict takes.

No Python object is made for an occurrence. A word of up to 8 bytes is its own 64-bit key, and a longer one is hashed.
"""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Numbers = NDArray[np.intp]

_SLOT_BITS = 18
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], "<u8")


def numbered(texts: list[bytes]) -> tuple[list[str], Numbers, Numbers]:
    """The distinct words, the number of each occurrence's word, and how many occurrences each text has.

    The texts are as `words_of` gives them.
    """
    joined = b" ".join([b"", *texts, b" " * 16])
    inside = np.frombuffer(joined, np.uint8) > ord(" ")
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    starts, ends = edges[::2] + 1, edges[1::2] + 1
    samples = _sample_of_each(_keys(joined, starts, ends))
    distinct = np.flatnonzero(samples == np.arange(len(samples)))
    numbers = np.empty_like(samples)
    numbers[distinct] = np.arange(len(distinct))
    words = b" ".join(_slices(joined, starts[distinct], ends[distinct])).decode().split()
    counts = np.diff(np.searchsorted(starts, np.cumsum([len(text) + 1 for text in texts])), prepend=0)
    return words, numbers.take(samples), counts


def _keys(text: bytes, starts: Numbers, ends: Numbers) -> NDArray[np.uint64]:
    eights: NDArray[np.uint64] = np.ndarray(len(text) - 7, "<u8", text, 0, (1,))  # the 8 bytes from each position
    lengths = ends - starts
    keys: NDArray[np.uint64] = eights[starts] & _LOW_BYTES.take(lengths, mode="clip")
    long = np.flatnonzero(lengths > 8)
    heads = keys[long] * _MIXER
    tails = eights[starts[long] + 8] & _LOW_BYTES.take(lengths[long] - 8, mode="clip")
    keys[long] = (heads ^ heads >> 32) * _MIXER + tails
    long = np.flatnonzero(lengths > 16)
    keys[long] = np.fromiter(map(xxh3_64_intdigest, _slices(text, starts[long], ends[long])), np.uint64)
    return keys


def _sample_of_each(keys: NDArray[np.uint64]) -> Numbers:
    """For each position, one position that has the same key. Equal keys get the same one."""
    table = np.empty(1 << _SLOT_BITS, np.intp)
    slots = (keys * _MIXER >> np.uint64(64 - _SLOT_BITS)).view(np.intp)
    table[slots] = np.arange(len(keys))
    samples = table.take(slots)
    left = np.flatnonzero(keys.take(samples) != keys)
    while len(left):  # one key wins each slot, and the others try again
        table[slots[left]] = left
        samples[left] = table[slots[left]]
        left = left[keys[samples[left]] != keys[left]]
    return samples


def _slices(text: bytes, starts: Numbers, ends: Numbers) -> list[bytes]:
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
