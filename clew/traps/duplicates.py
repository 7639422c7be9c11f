"""Twins: pages with the very same text, or like titles and nearly the same text.

Fingerprints only nominate an earlier page, at most three times, so the cost of a page does not grow with the crawl.
The two texts then decide, which is what keeps pages that merely share a template apart.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from clew.models import Fingerprint, Page
from clew.store import pages
from clew.store.codec import plain_text, without_marks
from clew.store.database import Store
from clew.store.tables import Marks

MAX_SHARE = 0.05  # of a twin's words may be its own
MAX_RUN = 15  # words of its own in a row; more is a passage, and says something
PASSAGE = 6  # words in a row. Two pages that each have so many of their own say different things
FIGURES = 5  # lines with numbers of its own. Fewer may be a clock and a counter
MAX_COMPARED = 1_000_000  # characters; longer texts are twins only if they are the same

_COPY = re.compile(r"print|copy|mirror|mobile|cached|version|archive", re.I)
_WORD = re.compile(r"[\u3040-\ud7af]|[^\W\u3040-\ud7af]+")
_ASCII_WORDS = bytes(byte if _WORD.match(chr(byte)) else 32 for byte in range(256))


class Duplicates:
    def __init__(self, store: Store, marks: Marks) -> None:
        self._store = store
        self._marks = marks
        self._outline = lru_cache(2048)(self._read_outline)  # some pages are nominated often. Saves 1% of a crawl

    def prefetch(self, fingerprints: Iterable[Fingerprint]) -> None:
        self._marks.prefetch([claim for each in fingerprints for claim in (each.digest, *each.bands)])

    def original(self, id: int, page: Page, fingerprint: Fingerprint, new_phrases: int) -> int | None:
        """The earlier page that this one duplicates, if any."""
        digest, bands = fingerprint.digest, fingerprint.bands
        first = self._marks.claim(digest, id)
        if first != id:
            return first
        earlier = {self._marks.claim(band, id) for band in bands} - {id}
        if not earlier or new_phrases > 4 * MAX_SHARE * page.word_count:  # a changed word is in four phrases
            return None
        for candidate in sorted(earlier):
            words, title, heading, original = self._outline(candidate)
            alike = abs(words - page.word_count) <= MAX_SHARE * page.word_count and _are_like(title, page.title)
            if alike and _are_like(heading, page.heading) and are_near(without_marks(page.text), self._text(candidate)):
                self._marks.put(digest, original)
                return original
        return None

    def _read_outline(self, id: int) -> tuple[int, str, str, int]:
        page = pages.get(self._store, id)
        assert page
        return page.words, page.title, pages.heading(self._store, id), page.original or id

    def _text(self, id: int) -> str:
        return plain_text(pages.text(self._store, id))


def _are_like(title: str, other: str) -> bool:
    """The same title, or one that adds a word for a copy, as in "Print: Otters"."""
    if title == other:
        return True
    shorter, longer = sorted((" ".join(_WORD.findall(each)) for each in (title, other)), key=len)
    return shorter == longer or (
        f" {shorter} " in f" {longer} " and _COPY.search(longer.replace(shorter, "")) is not None
    )


def are_near(text: str, earlier: str) -> bool:
    """Whether `text` says next to nothing that `earlier` does not, and does not say it in place of something else."""
    own = _longest_own_run(text, earlier) if len(text) <= MAX_COMPARED else None
    if own is not None and sum(map(_has_number, {*text.split("\n")} - {*earlier.split("\n")})) >= FIGURES:
        return False
    if own is None or own < PASSAGE:
        return own is not None
    theirs = _longest_own_run(earlier, text)
    return theirs is not None and theirs < PASSAGE


def _has_number(line: str) -> bool:
    return any(map(str.isdigit, line))


def _longest_own_run(text: str, earlier: str) -> int | None:
    """The most words in a row that `earlier` lacks; None if `text` has too many of its own for a twin."""
    lines, earlier_lines = text.split("\n"), earlier.split("\n")
    shared = set(lines) & set(earlier_lines)
    known: set[tuple[bytes, ...]] = set()
    for line in earlier_lines:
        if line not in shared:
            known.update(_runs(_words(line)))

    allowance = MAX_SHARE * max(len(text.split()), len(text.encode()) // 12)  # the latter for scripts without spaces
    run = longest = 0
    for line in lines:
        if line in shared:
            run = 0
            continue
        words = _words(line)
        covered_to = 0
        phrases = _runs(words)
        for at in range(len(words)):
            if at < len(phrases) and phrases[at] in known:
                covered_to = at + 4
            run = 0 if at < covered_to else run + 1
            allowance -= at >= covered_to
            if run > MAX_RUN or allowance < 0:
                return None
            longest = max(longest, run)
    return longest


def _words(line: str) -> list[bytes]:
    if line.isascii():  # a table is several times as quick as the pattern
        return line.encode().translate(_ASCII_WORDS).split()
    return [*map(str.encode, _WORD.findall(line))]


def _runs(words: list[bytes]) -> list[tuple[bytes, ...]]:
    return list(zip(words, words[1:], words[2:], words[3:], strict=False)) or [tuple(words)]
