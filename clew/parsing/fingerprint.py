"""A page's text as hashes, by which duplicates and repeats are told.

A phrase, or shingle, is a word with the next three in its block. Phrases stop at the end of a block and leave out the
text of links, so reordering a list or a menu makes no new ones. Numbers, months and weekdays all count as one word,
and phrases that merely echo the URL are dropped, so an empty calendar or search page has nothing new to say.

A whole batch of pages is hashed as one array, which is many times as quick as making a Python object of each word.
"""

import re
from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import unquote_to_bytes

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from clew.models import LINK_CLOSE, LINK_OPEN, Fingerprint, Page

MAX_TEXT = 50_000  # bytes from the start of a page that its phrases are taken from
MIN_PHRASES_FOR_BANDS = 20
MAX_BATCH = 16  # pages; more would not stay in the processor's cache

_LINK = re.compile(LINK_OPEN + b"[^" + LINK_CLOSE + b"]*" + LINK_CLOSE)
HASH = re.compile(r"\b(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{6,}\b")  # names a version, and says nothing of it
_DIGITS = re.compile(r"\d+")
_NOT_FOUND = re.compile(
    r"^\W*(?:error\W*)?404\b|\b(?:page|file|404) not found\b|^\W*not found\b|\bnothing found\b|\bno such page\b",
    re.I,
)
_PASSWORD_FIELD = re.compile(rb"""type=["']?password""")
_WORD_BYTES = bytes(byte if byte > 127 or byte == 10 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_DATE_WORDS = b"""january february march april may june july august september october november december
jan feb mar apr jun jul aug sep sept oct nov dec
monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun"""

# A word's hash is the sum of a random number for each pair of bytes in it. Its digits are counted in the low byte.
_mixed = np.arange(1, 65537, dtype=np.uint64)
for _multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
    _mixed *= np.uint64(_multiplier)
    _mixed ^= _mixed >> np.uint64(31)
_PAIRS = (_mixed >> np.uint64(40)).astype(np.uint32) << np.uint32(8)
_by_second_and_first = _PAIRS.reshape(256, 256)
_by_second_and_first[:, 48:58] += 1
_by_second_and_first[:, :33] = 0
_by_second_and_first[10] = _by_second_and_first[32]  # a word may end either way
_WEIGHTS = [np.uint32(weight) for weight in (0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F)]
_NUMBER = 1  # the hash of every number, month and weekday
_SIEVE = 1 << 16


def _words(text: bytes) -> tuple[NDArray[np.uint32], NDArray[np.intp], NDArray[np.bool_]]:
    """Each word's hash, where it starts, and whether it is the first of its line."""
    padded = b"\n" + text.translate(_WORD_BYTES) + b" "
    data = np.frombuffer(padded, np.uint8)
    inside = data > 32
    begins = inside[1:-1] > inside[:-2]
    if not text.isascii():  # Chinese, Japanese and Korean characters stand for words
        begins |= data[1:-1] - np.uint8(0xE3) <= 0xED - 0xE3
    starts = begins.nonzero()[0]
    pairs: NDArray[np.uint16] = np.ndarray(len(text), "<u2", padded, 1, (1,))
    hashes = np.add.reduceat(_PAIRS.take(pairs), starts, dtype=np.uint32)
    hashes[hashes & 0xFF != 0] = _NUMBER
    first = np.zeros(len(starts) + 1, np.bool_)
    first[starts.searchsorted((data == 10).nonzero()[0])] = True
    return hashes, starts, first[:-1]


def _places(keys: NDArray[np.uint32], wanted: NDArray[np.uint32]) -> NDArray[np.intp]:
    """Where in `keys` any of `wanted` stands. A sieve leaves few to look up."""
    sieve = np.zeros(_SIEVE, np.bool_)
    sieve[wanted >> 16] = True
    likely = sieve.take(keys >> 16).nonzero()[0]
    wanted = np.sort(wanted)
    found: NDArray[np.intp] = likely[wanted.take(wanted.searchsorted(keys[likely]), mode="clip") == keys[likely]]
    return found


_DATE_HASHES = _words(_DATE_WORDS)[0]


def fingerprints(pages: Sequence[tuple[Page, str, bytes]]) -> list[Fingerprint]:
    """For each page, with its URL and its body. What comes of one does not depend on the others."""
    if len(pages) > MAX_BATCH:
        return fingerprints(pages[:MAX_BATCH]) + fingerprints(pages[MAX_BATCH:])
    if not pages:
        return []
    pieces: list[bytes] = []  # each page's URL, then its text
    for page, url, _ in pages:
        pieces += (b"0 " + unquote_to_bytes(url.partition("//")[2]), _LINK.sub(b"\n", page.text[:MAX_TEXT]))
    words, starts, first = _words(b"\n".join(pieces))
    words[_places(words, _DATE_HASHES)] = _NUMBER
    bounds = starts.searchsorted([0, *accumulate(len(piece) + 1 for piece in pieces)])
    piece = np.arange(len(pieces), dtype=np.uint32).repeat(np.diff(bounds))

    # The page's number goes in the low byte, so that a word echoes its own page's URL alone.
    keys = words + (piece >> 1) * 2
    echo = np.zeros(len(words), np.bool_)
    echo[_places(keys, keys[(piece & 1 == 0).nonzero()[0]])] = True
    echo &= words != _NUMBER

    words ^= words >> 13  # into the low byte too, or there would be only 16 million phrases
    phrases, echoing, together = words.copy(), echo.copy(), np.ones(len(words), np.bool_)
    for ahead, weight in enumerate(_WEIGHTS, 1):
        together = together[:-1] > first[ahead:]
        phrases[:-ahead] += words[ahead:] * weight * together
        echoing[:-ahead] |= echo[ahead:] & together
    phrases *= _WEIGHTS[0]  # spreads the bits, which all count in the table of phrases seen
    phrases ^= phrases >> 15

    # One sort for the batch: by piece, then phrase, with the echoes last among equals.
    ordered = np.sort(piece.astype(np.uint64) << 33 | phrases.astype(np.uint64) << 1 | echoing)
    distinct = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:] >> 1, ordered[:-1] >> 1, out=distinct[1:])
    ordered = ordered[distinct]
    plain = ordered[ordered & 1 == 0]
    halves = np.arange(2, 2 * len(pieces) + 1, dtype=np.uint64) << 32  # a text's start, middle and end, and so on
    every, every_at = (ordered >> 1).astype("<u4").tobytes(), (4 * ordered.searchsorted(halves)).tolist()
    own, own_at = (plain >> 1).astype("<u4").tobytes(), (4 * plain.searchsorted(halves)).tolist()
    return [
        _fingerprint(page, body, own[own_at[4 * n] : own_at[4 * n + 2]], every, every_at[4 * n : 4 * n + 3])
        for n, (page, _, body) in enumerate(pages)
    ]


def _fingerprint(page: Page, body: bytes, phrases: bytes, every: bytes, places: list[int]) -> Fingerprint:
    # Pages without words, such as framesets and bare pictures, are alike only if their markup is.
    digest = xxh3_64_intdigest(page.text if page.word_count else body)
    heading = xxh3_64_intdigest(
        f"{HASH.sub('', page.title)}\n{_DIGITS.sub('', HASH.sub('', page.heading))}".encode(errors="replace")
    )
    titles = f"{page.title}\n{page.heading}".lower()
    not_found = page.word_count < 1000 and ("found" in titles or "404" in titles or "no such" in titles)
    bands: tuple[int, ...] = ()
    start, middle, end = places
    if end - start >= 4 * MIN_PHRASES_FOR_BANDS:
        # MinHash: pages that share most phrases are likely to share the three that follow any fixed value.
        seed = xxh3_64_intdigest(titles.encode(errors="replace"))
        middle = min(middle, end - 12)
        bands = (
            xxh3_64_intdigest(every[start : start + 12], seed),
            xxh3_64_intdigest(every[end - 12 : end], seed),
            xxh3_64_intdigest(every[middle : middle + 12]),  # for a copy under another title
        )
    asks_for_password = b"password" in body and bool(_PASSWORD_FIELD.search(body))
    return Fingerprint(
        digest, bands, phrases, heading, not_found and bool(_NOT_FOUND.search(titles)), asks_for_password
    )
