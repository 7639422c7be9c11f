"""A corpus of any size, always the same, whose vocabulary and link graph behave like the web's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clew.archives.corpus import write_corpus
from clew.models import Response

DOMAIN = "example.edu"
SITE_PAGES = 250
BRANCHES = 4  # the pages of a site form a tree, and so do the sites, so that every page can be reached
COMMON_WORDS = 8_000
RARE_SHARE = 0.08
MEDIAN_WORDS = 250
SENTENCE, PARAGRAPH = 12, 60  # words

_HEADERS = (("content-type", "text/html; charset=utf-8"),)
_SYLLABLES = np.array([[ord(first), ord(second)] for first in "bcdfghklmnprstvz" for second in "aeiou"], np.uint8)
_LONGEST = 6  # syllables


def generate(folder: Path, pages: int) -> None:
    chance = np.random.default_rng(0)
    responses = (each for first in range(0, pages, SITE_PAGES) for each in _site(chance, first, pages))
    write_corpus(folder, responses, [_url(0)], [f"*.{DOMAIN}"])


def _ranks(chance: np.random.Generator, count: int) -> NDArray[np.int64]:
    """Zipf's law among the common words, and a steeper tail without end, so that n words hold about n^(2/3) kinds."""
    draws = 1 - chance.random(count)
    rare = np.minimum(COMMON_WORDS / draws**2, len(_SYLLABLES) ** _LONGEST - 1)
    return np.where(chance.random(count) < RARE_SHARE, rare, COMMON_WORDS**draws).astype(np.int64)


def _spelled(ranks: NDArray[np.int64]) -> tuple[bytes, NDArray[np.int64]]:
    """Sentences of the words with these ranks, the commoner the shorter, and where each word starts."""
    letters = np.zeros((len(ranks), 2 * _LONGEST + 2), np.uint8)
    rows, rest = np.arange(len(ranks)), ranks
    for at in range(0, 2 * _LONGEST, 2):
        letters[rows, at : at + 2] = _SYLLABLES[rest % len(_SYLLABLES)]
        rest = rest // len(_SYLLABLES)
        rows, rest = rows[rest > 0], rest[rest > 0]
    letters[SENTENCE - 1 :: SENTENCE, -2] = ord(".")
    letters[:, -1] = ord(" ")
    used = letters != 0
    return letters[used].tobytes(), np.concatenate([[0], used.sum(axis=1).cumsum()])


def _path(number: int) -> str:
    page = number % SITE_PAGES
    return f"/{('news', 'people', 'research', 'courses')[page % 4]}/item-{page}.html" if page else "/"


def _url(number: int) -> str:
    return f"http://site{number // SITE_PAGES}.{DOMAIN}{_path(number)}"


def _site(chance: np.random.Generator, first: int, total: int) -> Iterator[Response]:
    size = min(SITE_PAGES, total - first)
    lengths = np.clip(chance.lognormal(np.log(MEDIAN_WORDS), 0.6, size), 30, 5_000).astype(np.int64)
    text, starts = _spelled(_ranks(chance, int(lengths.sum())))
    ends = lengths.cumsum().tolist()
    near = chance.integers(size, size=(size, 6)).tolist()
    popular = (total ** chance.random((size, 3)) - 1).astype(np.int64).tolist()  # a few pages get most such links
    outside = ((10 * total) ** chance.random((size, 2))).astype(np.int64).tolist()
    for page, (begin, end) in enumerate(zip([0, *ends], ends, strict=False)):
        inside = [*range(6), max(page - 1, 0) // BRANCHES, *_children(page), *near[page]]  # the first are a menu
        sites = [SITE_PAGES * site for site in _children(first // SITE_PAGES)] if not page else []
        links = [_path(each) for each in inside if each < size]
        links += [_url(each) for each in (*sites, *popular[page]) if each < total]
        links += [f"https://other{each % 5_000}.example.org/{each}" for each in outside[page]]
        if page % 20 == 19:
            links.append(f"/old/gone-{page}.html")
        title = text[starts[begin] : starts[begin + 6]]
        cuts = starts[[*range(begin + 6, end, PARAGRAPH), end]].tolist()
        paragraphs = b"</p><p>".join(text[cuts[at] : cuts[at + 1]] for at in range(len(cuts) - 1))
        anchors = "".join(f'<li><a href="{link}">more</a></li>' for link in links).encode()
        body = (
            b'<!doctype html><html><head><title>%b</title></head><body><h1>%b</h1><img src="/images/%d.png">'
            b"<p>%b</p><ul>%b</ul></body></html>" % (title, title, page // 3, paragraphs, anchors)
        )
        yield Response(_url(first + page), 200, _HEADERS, body, len(body))


def _children(node: int) -> range:
    return range(BRANCHES * node + 1, BRANCHES * node + BRANCHES + 1)
