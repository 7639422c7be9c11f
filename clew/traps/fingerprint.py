"""A page as hashes, so that the loop can compare pages without reading them. This runs in the workers.

A phrase (a shingle) is four words in a row on one line, or the whole of a shorter line. These are left out:

- The text of links, so that a menu or a reordered list of links is not new.
- The words of the page's own URL, so that "No results for otters" is not new.
- Short lines with a year, or with a time in the footer, so that neither a date nor a clock is new.
"""

import re
from urllib.parse import unquote_plus

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from clew.models import KIND_MASK, LINK_CLOSE, LINK_OPEN, Fingerprint, LinkKind, Page
from clew.parsing.words import words_of
from clew.traps import tuning
from clew.urls import split

MAX_TEXT_BYTES = 25_000  # outside links, from the start of a page, that its phrases are taken from
FOOTER_BYTES = 1_000  # at the end of a page, where a clock is looked for
MAX_URL_CHARACTERS = 1_000
MIN_PHRASES_FOR_BANDS = 20

_SHOWN = frozenset({int(LinkKind.IMAGE), int(LinkKind.MEDIA), int(LinkKind.FRAME)})  # these all count as pictures
_TIME = re.compile(rb"[.:](?:\d\d:\d\d\b|\d++ ?(?:m?s|se[ck]\w*)\b)")  # the end of 10:15:30, or of 0.042 seconds
_ONE_DIGIT = re.compile(r"\b0*(\d)\b")
_PASSWORD_FIELD = re.compile(rb"""type=["']?password""")

# A word's hash is a polynomial in its bytes, modulo 2**32. NumPy works out all of a page's at once.
_BASE = 0x9E3779B1
_POWERS = np.full(MAX_TEXT_BYTES + 1, _BASE, np.uint32).cumprod(dtype=np.uint32)
_INVERSE_POWERS = np.full(MAX_TEXT_BYTES + 1, pow(_BASE, -1, 1 << 32), np.uint32).cumprod(dtype=np.uint32)
_WEIGHTS = np.array([0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F, 0x165667B1], np.uint32)  # of the words of a phrase

Hashes = NDArray[np.uint32]


def fingerprint(page: Page, url: str, body: bytes) -> Fingerprint:
    pieces = page.text.replace(LINK_CLOSE, LINK_OPEN).split(LINK_OPEN)  # outside and inside links, by turns
    link_texts = LINK_OPEN.join(pieces[1::2]).replace(b"\n", b" ")
    pieces[1::2] = link_texts.split(LINK_OPEN) if pieces[1:] else ()
    phrases, phrase_lines = _phrases(_without_clock(b" ".join(pieces[::2])), url)
    title = xxh3_64_intdigest(f"{page.title}\n{page.heading}".encode(errors="replace"))
    pictures = [
        link.partition("?")[0].encode(errors="replace") for link, code, _ in page.links if code & KIND_MASK in _SHOWN
    ]
    picture_names = b" ".join(picture.rpartition(b"/")[2] for picture in pictures)  # the same on a mirror
    return Fingerprint(
        # Pages without words, such as framesets and bare pictures, are alike only if their markup is.
        digest=xxh3_64_intdigest(page.text + picture_names if page.word_count else body),
        title=title,
        bands=_bands(phrases, title),
        lines=_hashed(_without_clock(b"".join(pieces)).split(b"\n")),
        phrases=phrases.tobytes(),
        phrase_lines=phrase_lines.tobytes(),
        pictures=_hashed(pictures),
        link_texts=_hashed([*dict.fromkeys(link_texts.translate(None, b"0123456789").split(LINK_OPEN))]),
        has_password_field=b"password" in body and bool(_PASSWORD_FIELD.search(body)),
        has_text_area=b"<textarea" in body,
    )


def hashes(packed: bytes) -> Hashes:
    """One of a fingerprint's lists of hashes."""
    return np.frombuffer(packed, np.uint32)


def _hashed(items: list[bytes]) -> bytes:
    return np.fromiter(map(xxh32_intdigest, items), np.uint32, len(items)).tobytes()


def _without_clock(text: bytes) -> bytes:
    """A year takes the place of each time in the footer, so that its line counts as a date."""
    return text[:-FOOTER_BYTES] + _TIME.sub(b" 2000 ", text[-FOOTER_BYTES:])


def _words(text: bytes) -> tuple[Hashes, NDArray[np.intp]]:
    """The hash of each word of a text, and the number of its line."""
    data = np.frombuffer(b" " + words_of(text[:MAX_TEXT_BYTES])[:MAX_TEXT_BYTES], np.uint8)
    in_word = data > ord(" ")
    starts = (in_word[1:] > in_word[:-1]).nonzero()[0]
    words = np.add.reduceat(data * in_word * _POWERS[: len(data)], starts, dtype=np.uint32) * _INVERSE_POWERS[starts]
    return words, (data == ord("\n")).nonzero()[0].searchsorted(starts, "right")


_YEARS = np.sort(_words(b" ".join(b"%d" % year for year in range(1900, 2100)))[0])


def _phrases(text: bytes, url: str) -> tuple[Hashes, NDArray[np.uint16]]:
    """The distinct phrases in the order of their hashes, and the line on which each first stands.

    The hash of a whole phrase is odd, and that of a shorter line is even.
    """
    words, lines = _words(_url_words(url) + b"\n" + text)
    first = lines.searchsorted(1)
    url_words, words, lines = words[:first], words[first:], lines[first:] - 1
    is_echo = (words == url_words[:, None]).any(0)
    is_date = np.zeros(len(sizes := np.bincount(lines)), np.bool_)
    is_date[lines[_YEARS.take(_YEARS.searchsorted(words), mode="clip") == words]] = True
    is_date &= sizes <= tuning.MAX_DATE_LINE_WORDS

    phrases, is_unwanted = words * _WEIGHTS[0], is_echo | is_date[lines]
    for offset in range(1, tuning.PHRASE_WORDS):
        on_line = lines[offset:] == lines[:-offset]
        phrases[:-offset] += words[offset:] * _WEIGHTS[offset] * on_line
        is_unwanted[:-offset] |= is_echo[offset:] & on_line
    is_whole = np.zeros(len(words), np.bool_)
    is_whole[: len(on_line)] = on_line
    is_unwanted[1:] |= (lines[1:] == lines[:-1]) > is_whole[1:]  # the last words of a line begin no phrase

    keys = ((phrases | 1) - ~is_whole).astype(np.int64) << 16 | lines
    keys = np.sort(keys[~is_unwanted])
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] >> 16 != keys[:-1] >> 16
    return (keys[is_first] >> 16).astype(np.uint32), keys[is_first].astype(np.uint16)


def _url_words(url: str) -> bytes:
    """The words of a URL's first host label, path and query. A number counts with or without a leading zero."""
    address = split(url)
    text = unquote_plus(f"{address.host.partition('.')[0]} {address.target[:MAX_URL_CHARACTERS]}").replace("\n", " ")
    numbers = _ONE_DIGIT.findall(text)
    return " ".join([text, *numbers, *(f"0{digit}" for digit in numbers)]).encode(errors="replace")


def _bands(phrases: Hashes, title: int) -> tuple[int, ...]:
    """MinHash bands: pages that share most phrases probably share their lowest, highest or middle three hashes."""
    if len(phrases) < MIN_PHRASES_FOR_BANDS:
        return ()
    middle = min(int(phrases.searchsorted(np.uint32(1 << 31))), len(phrases) - 3)
    return (
        xxh3_64_intdigest(phrases[:3].tobytes(), title),
        xxh3_64_intdigest(phrases[-3:].tobytes(), title),
        xxh3_64_intdigest(phrases[middle : middle + 3].tobytes()),  # for a copy under another title
    )
