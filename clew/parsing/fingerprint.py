"""A page's text as hashes, by which duplicates and barren pages are told.

A phrase is a word with the next three in its block. Phrases stop at the end of a block and leave out the text
of links, so reordering a list or a menu makes no new ones. Numbers, months and weekdays all count as one word,
and phrases that merely echo the URL are dropped, so an empty calendar or search page has nothing new to say.

Words are hashed as arrays, which is several times as quick as making a Python object of each.
"""

import re
from urllib.parse import unquote_to_bytes

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from clew.model import LINK_CLOSE, LINK_OPEN, Fingerprint, Page

MAX_TEXT = 300_000  # bytes from the start of a page that its phrases are taken from
MIN_TWIN_PHRASES = 20

_LINK = re.compile(LINK_OPEN + b"[^" + LINK_CLOSE + b"]*" + LINK_CLOSE)
_DIGITS = re.compile(r"\d+")
_APOLOGY = re.compile(
    r"^\W*(?:error\W*)?404\b|\b(?:page|file|404) not found\b|^\W*not found\b|\bnothing found\b|\bno such page\b",
    re.I,
)
_WORD_BYTES = bytes(byte if byte > 127 or byte == 10 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_DATE_WORDS = b"""january february march april may june july august september october november december
jan feb mar apr jun jul aug sep sept oct nov dec
monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun"""

# A word's hash is the sum of a random number for each pair of bytes in it. Digits are counted in the top bits.
_DIGIT = 1 << 48
_PAIRS = np.arange(1, 65537, dtype=np.uint64)
for _multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
    _PAIRS *= np.uint64(_multiplier)
    _PAIRS ^= _PAIRS >> np.uint64(31)
_PAIRS >>= np.uint64(32)
_PAIRS.reshape(256, 256)[48:58] += np.uint64(_DIGIT)
_PAIRS.reshape(256, 256)[:33] = 0
_PAIRS.reshape(256, 256)[:, 10] = _PAIRS.reshape(256, 256)[:, 32]  # a word may end either way
_WEIGHTS = [np.uint32(weight) for weight in (0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F)]


def _words(text: bytes) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """Each word's hash, 1 for all that hold a digit, and the number of its line."""
    data = np.frombuffer(b" " + text.translate(_WORD_BYTES) + b" ", np.uint8)
    before, here = data[:-2], data[1:-1]
    begins = (before <= 32) & (here > 32)
    if not text.isascii():  # Chinese, Japanese and Korean characters stand for words
        begins |= (here >= 0xE3) & (here <= 0xED)
    starts = begins.nonzero()[0]
    if not len(starts):
        return np.zeros(0, np.uint32), starts
    sums = np.add.reduceat(_PAIRS.take((here.astype(np.uint16) << 8) | data[2:]), starts)
    hashes = sums.astype(np.uint32)
    hashes[sums >= _DIGIT] = 1
    return hashes, (here == 10).nonzero()[0].searchsorted(starts)


def _among(values: NDArray[np.uint32], ordered: NDArray[np.uint32]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = ordered.take(ordered.searchsorted(values), mode="clip") == values
    return found


_DATE_HASHES = np.sort(_words(_DATE_WORDS)[0])


def fingerprint(page: Page, url: str, body: bytes) -> Fingerprint:
    text = page.text
    # Pages without words, such as framesets and bare pictures, are alike only if their markup is.
    digest = xxh3_64_intdigest(text if page.word_count else body)
    heading = xxh3_64_intdigest(f"{page.title}\n{_DIGITS.sub('', page.heading)}".encode(errors="replace"))
    apology = page.word_count < 1000 and bool(_APOLOGY.search(page.title) or _APOLOGY.search(page.heading))

    # The URL's words come first, as line 0, to be hashed in the same pass.
    address = unquote_to_bytes(url.partition("//")[2]).replace(b"\n", b" ")
    words, lines = _words(address + b"\n" + _LINK.sub(b"\n", text[:MAX_TEXT]))
    words[_among(words, _DATE_HASHES)] = 1
    first = int(lines.searchsorted(1))
    echoes = np.sort(words[:first])
    words, lines = words[first:], lines[first:]
    if not len(words):
        return Fingerprint(digest, (), b"", heading, apology)

    echo = _among(words, echoes) & (words != 1) if first else np.zeros(len(words), np.bool_)
    phrases, echoing = words.copy(), echo.copy()
    for ahead, weight in enumerate(_WEIGHTS, 1):
        together = lines[ahead:] == lines[:-ahead]
        phrases[:-ahead] += words[ahead:] * weight * together
        echoing[:-ahead] |= echo[ahead:] & together

    bands: tuple[int, ...] = ()
    every = _distinct(phrases)
    if len(every) >= MIN_TWIN_PHRASES:
        # MinHash: pages that share most phrases are likely to share the three that follow any fixed value.
        seed = xxh3_64_intdigest(f"{page.title}\n{page.heading}".encode(errors="replace"))
        starts = [0, int(every.searchsorted(np.uint32(1 << 31))), len(every) - 3]
        bands = tuple(xxh3_64_intdigest(every[start : start + 3].astype("<u4").tobytes(), seed) for start in starts)
    return Fingerprint(digest, bands, _distinct(phrases[~echoing]).astype("<u4").tobytes(), heading, apology)


def _distinct(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    values = np.sort(values)
    keep = np.empty(len(values), np.bool_)
    keep[:1] = True
    np.not_equal(values[1:], values[:-1], out=keep[1:])
    return values[keep]
