"""A page as hashes, so that the loop can compare pages without reading them. This runs in the workers.

A phrase (a shingle) is four words in a row on one line, or the whole of a shorter line. These make no phrases:

- The text of links, so that a menu or a reordered list of links is not new.
- The words of the page's own URL, so that "No results for otters" is not new.
- Short lines with a year or a time in seconds, so that neither a date nor a clock is new.
"""

import re
from urllib.parse import unquote_plus

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from clew.models import KIND_MASK, Fingerprint, LinkKind, Page
from clew.parsing.words import words_of
from clew.traps import tuning
from clew.urls import split

MAX_TEXT_BYTES = 50_000  # of a page, from its start
MIN_PHRASES_FOR_BANDS = 20

_SHOWN = frozenset({int(LinkKind.IMAGE), int(LinkKind.MEDIA), int(LinkKind.FRAME)})  # these all count as pictures
_LINK = re.compile(b"\x02[^\x03]*+\x03?")
_LINK_ON_SEVERAL_LINES = re.compile(b"\x02[^\x03\n]*+\n[^\x03]*+")
_TIME = re.compile(rb"[.:](?:\d\d:\d\d\b|\d++ ?(?:m?s|se[ck]\w*)\b)")  # the end of 10:15:30, or of 0.042 seconds
_PASSWORD_FIELD = re.compile(rb"""type=["']?password""")

# These stand in for the hashes of special words.
_LINE_END, _ECHO, _YEAR = range(3)
_SPECIAL_WORDS = {b"|": _LINE_END} | {b"%d" % year: _YEAR for year in range(1900, 2100)}
_MULTIPLIER = np.uint32(0x9E3779B1)

Hashes = NDArray[np.uint32]


def fingerprint(page: Page, url: str, body: bytes) -> Fingerprint:
    text = _LINK_ON_SEVERAL_LINES.sub(lambda link: link[0].replace(b"\n", b" "), page.text[:MAX_TEXT_BYTES])
    text = _TIME.sub(b" 2000 ", text)  # which makes its line a date line
    phrases, phrase_lines = _phrases(_LINK.sub(b" ", text), url)
    title = xxh3_64_intdigest(f"{page.title}\n{page.heading}".encode(errors="replace"))
    pictures = (link.partition("?")[0] for link, code, _ in page.links if code & KIND_MASK in _SHOWN)
    return Fingerprint(
        # Pages without words, such as framesets and bare pictures, are alike only if their markup is.
        digest=xxh3_64_intdigest(page.text if page.word_count else body),
        title=title,
        bands=_bands(phrases, title),
        lines=_hashed(text.split(b"\n")),
        phrases=phrases.tobytes(),
        phrase_lines=phrase_lines.astype(np.uint16).tobytes(),
        pictures=_hashed([picture.encode(errors="replace") for picture in pictures]),
        link_texts=_hashed(_LINK.findall(text.translate(None, b"0123456789"))),
        has_password_field=bool(_PASSWORD_FIELD.search(body)),
        has_text_area=b"<textarea" in body,
    )


def hashes(packed: bytes) -> Hashes:
    """One of a fingerprint's lists of hashes."""
    return np.frombuffer(packed, np.uint32)


def _hashed(items: list[bytes]) -> bytes:
    return np.fromiter(map(xxh32_intdigest, items), np.uint32, len(items)).tobytes()


def _phrases(text: bytes, url: str) -> tuple[Hashes, NDArray[np.intp]]:
    """The distinct phrases in the order of their hashes, and the line on which each first stands.

    The hash of a whole phrase is odd, and that of a shorter line is even.
    """
    special = _SPECIAL_WORDS | dict.fromkeys(_echoes(url), _ECHO)
    tokens = [b"|", *words_of(text).replace(b"\n", b" | ").split(), *[b"|"] * tuning.PHRASE_WORDS]
    words = np.fromiter(map(special.get, tokens, map(xxh32_intdigest, tokens)), np.uint32, len(tokens))
    line_of = np.cumsum(words == _LINE_END) - 1
    is_date = np.bincount(line_of, words == _YEAR) > 0
    is_date &= np.bincount(line_of) <= tuning.MAX_DATE_LINE_WORDS

    count = len(words) - tuning.PHRASE_WORDS
    phrases = np.zeros(count, np.uint32)
    on_line = np.ones(count, np.bool_)  # the phrase has not reached the end of its line
    wanted = (words[1 : count + 1] != _LINE_END) & ~is_date[line_of[:count]]
    for offset in range(1, tuning.PHRASE_WORDS + 1):
        word = words[offset : count + offset]
        on_line &= word != _LINE_END
        wanted &= ~(on_line & (word == _ECHO))
        phrases = (phrases + word * on_line) * _MULTIPLIER
    wanted &= on_line | (words[:count] == _LINE_END)
    distinct, first = np.unique((phrases >> 1 << 1 | on_line)[wanted], return_index=True)
    return distinct, line_of[:count][wanted][first]


def _echoes(url: str) -> list[bytes]:
    """The words of a URL's first label, path and query. A number counts with or without a leading zero."""
    address = split(url)
    words = words_of(
        unquote_plus(f"{address.host.partition('.')[0]} {address.target}").encode(errors="replace")
    ).split()
    return [form for word in words for form in (word, word.lstrip(b"0"), word.zfill(2))]


def _bands(phrases: Hashes, title: int) -> tuple[int, ...]:
    """MinHash: pages that share most of their phrases are likely to share the three that follow any fixed value."""
    if len(phrases) < MIN_PHRASES_FOR_BANDS:
        return ()
    middle = min(int(phrases.searchsorted(np.uint32(1 << 31))), len(phrases) - 3)
    return (
        xxh3_64_intdigest(phrases[:3].tobytes(), title),
        xxh3_64_intdigest(phrases[-3:].tobytes(), title),
        xxh3_64_intdigest(phrases[middle : middle + 3].tobytes()),  # for a copy under another title
    )
