"""A page as hashes, so that the loop can compare pages without reading them. This runs in the workers.

A phrase (a shingle) is four words in a row on one line, or the whole of a shorter line. These are left out:

- The text of links, so that a menu or a reordered list of links is not new.
- The words of the page's own URL, so that "No results for otters" is not new.
- Short lines with a year, or with a time in the footer, so that neither a date nor a clock is new.
"""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote_plus

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from clew.models import KIND_MASK, LINK_CLOSE, LINK_OPEN, Fingerprint, LinkKind, Page, Response
from clew.parsing.words import words_of
from clew.system.batches import batches
from clew.traps import tuning
from clew.urls import split

MAX_TEXT_BYTES = 25_000  # outside links, from the start of a page, that its phrases are taken from
BATCH_BYTES = 60_000  # of the texts that NumPy hashes together
FOOTER_BYTES = 1_000  # at the end of a page, where a clock is looked for
MAX_URL_CHARACTERS = 1_000
MIN_PHRASES_FOR_BANDS = 20

_SHOWN = frozenset({int(LinkKind.IMAGE), int(LinkKind.MEDIA), int(LinkKind.FRAME)})  # these all count as pictures
_TIME = re.compile(rb"[.:](?:\d\d:\d\d\b|\d++ ?(?:m?s|se[ck]\w*)\b)")  # the end of 10:15:30, or of 0.042 seconds
_ONE_DIGIT = re.compile(r"\b0*(\d)\b")
_PASSWORD_FIELD = re.compile(rb"""type=["']?password""")

# A word's hash is a polynomial in its bytes, modulo 2**32.
_BASE, _LONGEST_BATCH = 0x9E3779B1, BATCH_BYTES + MAX_TEXT_BYTES + 2
_POWERS = np.full(_LONGEST_BATCH, _BASE, np.uint32).cumprod(dtype=np.uint32)
_INVERSE_POWERS = np.full(_LONGEST_BATCH, pow(_BASE, -1, 1 << 32), np.uint32).cumprod(dtype=np.uint32)
_WEIGHTS = np.array([0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F, 0x165667B1], np.uint32)  # of the words of a phrase

Hashes = NDArray[np.uint32]


def fingerprints(pages: list[tuple[Page, Response]]) -> list[Fingerprint]:
    """NumPy finds the phrases of many pages at once, which takes a third of the time that one at a time would."""
    pieces = [page.text.replace(LINK_CLOSE, LINK_OPEN).split(LINK_OPEN) for page, _ in pages]
    texts = (_words_outside_links(each, response) for each, (_, response) in zip(pieces, pages, strict=True))
    phrases = [found for batch in batches(texts, len, BATCH_BYTES) for found in _phrases(batch)]
    return [_fingerprint(*page, each, *found) for page, each, found in zip(pages, pieces, phrases, strict=True)]


def _fingerprint(page: Page, response: Response, pieces: list[bytes], phrases: bytes, lines: bytes) -> Fingerprint:
    """`pieces` are the page's text outside and inside links, by turns."""
    body, link_texts = response.body or b"", LINK_OPEN.join(pieces[1::2]).replace(b"\n", b" ")
    pieces[1::2] = link_texts.split(LINK_OPEN) if pieces[1:] else ()
    title = xxh3_64_intdigest(f"{page.title}\n{page.heading}".encode(errors="replace"))
    pictures = [
        link.partition("?")[0].encode(errors="replace") for link, code, _ in page.links if code & KIND_MASK in _SHOWN
    ]
    picture_names = b" ".join([picture.rpartition(b"/")[2] for picture in pictures])  # the same on a mirror
    return Fingerprint(
        # Pages without words, such as framesets and bare pictures, are alike only if their markup is.
        digest=xxh3_64_intdigest(page.text + picture_names if page.word_count else body),
        title=title,
        bands=_bands(phrases, title),
        lines=_hashed(_without_clock(b"".join(pieces)).split(b"\n")),
        phrases=phrases,
        phrase_lines=lines,
        pictures=_hashed(pictures),
        link_texts=_hashed([*dict.fromkeys(link_texts.translate(None, b"0123456789").split(LINK_OPEN))]),
        has_password_field=b"password" in body and bool(_PASSWORD_FIELD.search(body)),
        has_text_area=b"<textarea" in body,
    )


def hashes(packed: bytes) -> Hashes:
    """One of a fingerprint's lists of hashes."""
    return np.frombuffer(packed, np.uint32)


def _hashed(items: list[bytes]) -> bytes:
    return array("I", [*map(xxh32_intdigest, items)]).tobytes()


def _without_clock(text: bytes) -> bytes:
    """A year takes the place of each time in the footer, so that its line counts as a date."""
    return text[:-FOOTER_BYTES] + _TIME.sub(b" 2000 ", text[-FOOTER_BYTES:])


def _words_outside_links(pieces: list[bytes], response: Response) -> bytes:
    """A line with the words of a page's URL, and then its own lines, each after a line break."""
    text = _url_words(response.final_url or response.url) + b"\n" + _without_clock(b" ".join(pieces[::2]))
    return b"\n" + words_of(text[:MAX_TEXT_BYTES])[:MAX_TEXT_BYTES]


def _url_words(url: str) -> bytes:
    """The words of a URL's first host label, path and query. A number counts with or without a leading zero."""
    address = split(url)
    text = unquote_plus(f"{address.host.partition('.')[0]} {address.target[:MAX_URL_CHARACTERS]}").replace("\n", " ")
    numbers = _ONE_DIGIT.findall(text)
    return " ".join([text, *numbers, *[f"0{digit}" for digit in numbers]]).encode(errors="replace")


def _words(text: bytes) -> tuple[Hashes, NDArray[np.intp]]:
    """The hash of each word of a text, and how many words each line has. The text starts with a line break."""
    data = np.frombuffer(text, np.uint8)
    in_word = data > ord(" ")
    starts = (in_word[1:] > in_word[:-1]).nonzero()[0]
    sums = np.add.reduceat(data * in_word * _POWERS[: len(data)], starts, dtype=np.uint32)
    first_words = starts.searchsorted((data == ord("\n")).nonzero()[0])
    return sums * _INVERSE_POWERS.take(starts), np.diff(first_words, append=len(starts))


_YEARS = _words(b"\n" + b" ".join(b"%d" % year for year in range(1900, 2100)))[0]


def _are_among(values: NDArray[np.integer], wanted: NDArray[np.integer]) -> NDArray[np.bool_]:
    """As np.isin, which is several times as slow. Most values are ruled out by their last 16 bits."""
    endings = np.zeros(1 << 16, np.bool_)
    endings[wanted.astype(np.uint16)] = True
    found, wanted = endings.take(values.astype(np.uint16)), np.sort(wanted)
    likely = values[found]
    found[found] = wanted.take(wanted.searchsorted(likely), mode="clip") == likely
    return found


def _phrases(texts: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """For each text, its distinct phrases in the order of their hashes, and the line on which each first stands.

    The hash of a whole phrase is odd, and that of a shorter line is even.
    """
    words, sizes = _words(b"".join(texts))
    line_counts = np.array([text.count(b"\n") for text in texts])
    lines = np.arange(len(sizes)).repeat(sizes)  # of each word, as are the next two
    pages = np.arange(len(texts)).repeat(line_counts).repeat(sizes)
    lines_in_page = lines - (line_counts.cumsum() - line_counts + 1).take(pages)  # -1 for the URL's line

    words_by_page = pages << 32 | words
    is_echo = _are_among(words_by_page, words_by_page[lines_in_page < 0])
    is_date = np.zeros(len(sizes), np.bool_)
    is_date[lines[_are_among(words, _YEARS)]] = True
    is_date &= sizes <= tuning.MAX_DATE_LINE_WORDS

    phrases, is_unwanted = words * _WEIGHTS[0], is_echo | is_date.take(lines)
    for offset in range(1, tuning.PHRASE_WORDS):
        on_line = lines[offset:] == lines[:-offset]
        phrases[:-offset] += words[offset:] * _WEIGHTS[offset] * on_line
        is_unwanted[:-offset] |= is_echo[offset:] & on_line
    is_whole = np.zeros(len(words), np.bool_)
    is_whole[: len(on_line)] = on_line
    is_unwanted[1:] |= (lines[1:] == lines[:-1]) > is_whole[1:]  # the last words of a line begin no phrase

    keys = np.sort(((pages << 32 | (phrases | 1) - ~is_whole) << 16 | lines_in_page)[~is_unwanted])
    keys = keys[np.diff(keys >> 16, prepend=-1) > 0]
    phrases, first_lines = (keys >> 16).astype(np.uint32), keys.astype(np.uint16)
    for start, end in pairwise(keys.searchsorted(np.arange(len(texts) + 1) << 48).tolist()):
        yield phrases[start:end].tobytes(), first_lines[start:end].tobytes()


def _bands(packed: bytes, title: int) -> tuple[int, ...]:
    """MinHash bands: pages that share most phrases probably share their lowest, highest or middle three hashes."""
    phrases = memoryview(packed).cast("I")
    if len(phrases) < MIN_PHRASES_FOR_BANDS:
        return ()
    middle = min(bisect_left(phrases, 1 << 31), len(phrases) - 3)
    return (
        xxh3_64_intdigest(phrases[:3], title),
        xxh3_64_intdigest(phrases[-3:], title),
        xxh3_64_intdigest(phrases[middle : middle + 3]),  # for a copy under another title
    )
