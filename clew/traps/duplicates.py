"""Duplicates: pages with the same text and pictures, or with the same title and nearly the same text.

A fingerprint selects at most three earlier pages as candidates, so the cost of a page does not grow with the crawl.
The texts are then compared, so that pages which only share a template are not taken for duplicates.
"""

import re

from clew.models import Outcome, Page
from clew.parsing.words import words_of
from clew.store import pages
from clew.store.codec import decompress
from clew.store.database import Store
from clew.store.tables import Marks
from clew.traps import tuning
from clew.traps.worth import Comparison

MAX_COMPARED_BYTES = 1_000_000  # longer texts are duplicates only if they are the same

_COPY = re.compile(rb"print|copy|mirror|mobile|cached|version|archive")
_DIGIT = re.compile(rb"\d")


class Duplicates:
    def __init__(self, store: Store, marks: Marks) -> None:
        self._store = store
        self._marks = marks

    def original(self, id: int, outcome: Outcome, found: Comparison) -> int | None:
        """Remember a page, and return the id of the earlier page that it duplicates, if any."""
        page, fingerprint = outcome.page, outcome.fingerprint
        assert page and fingerprint
        first = self._marks.setdefault(fingerprint.digest, id)
        if first != id and (same := pages.get(self._store, first)) and same.words == page.word_count:
            return first
        if first != id:  # which has been fetched again, and has changed
            self._marks.put(fingerprint.digest, id)
        candidates = {self._marks.setdefault(band, id) for band in fingerprint.bands} - {id}
        if found.new_pictures or found.new_phrases > tuning.PHRASE_WORDS * tuning.MAX_CHANGED_SHARE * page.word_count:
            return None
        for candidate in sorted(candidates):
            if (earlier := pages.get(self._store, candidate)) and self._is_near(page, outcome.text, earlier):
                self._marks.put(fingerprint.digest, original := earlier.original or candidate)
                return original
        return None

    def _is_near(self, page: Page, text: bytes, earlier: pages.SavedPage) -> bool:
        return (
            abs(earlier.words - page.word_count) <= tuning.MAX_CHANGED_SHARE * page.word_count
            and _are_alike(earlier.title, page.title)
            and _are_alike(pages.heading(self._store, earlier.id), page.heading)
            and _adds_little(decompress(text), decompress(pages.text(self._store, earlier.id)), page.word_count)
        )


def _are_alike(title: str, other: str) -> bool:
    """Whether two titles are equal, or one only adds a word that marks a copy, as in "Print: Otters"."""
    shorter, longer = sorted((b" ".join(words_of(each.encode()).split()) for each in (title, other)), key=len)
    return shorter == longer or (shorter in longer and bool(_COPY.search(longer.replace(shorter, b""))))


def _adds_little(text: bytes, earlier: bytes, words: int) -> bool:
    """Whether a text differs from an earlier one in only a few words, with no long passage and few numbers changed."""
    if len(text) > MAX_COMPARED_BYTES:
        return False
    ours, theirs = text.split(b"\n"), earlier.split(b"\n")
    if sum(map(bool, map(_DIGIT.search, {*ours} - {*theirs}))) > tuning.MAX_CHANGED_FIGURES:
        return False
    added, removed = _changes(ours, theirs), _changes(theirs, ours)
    return (
        max(added.count(b"x"), removed.count(b"x")) <= tuning.MAX_CHANGED_SHARE * words
        and _longest_run(added) <= tuning.MAX_ADDED_WORDS
        and min(_longest_run(added), _longest_run(removed)) <= tuning.MAX_REPLACED_WORDS
    )


def _changes(lines: list[bytes], other: list[bytes]) -> bytes:
    """An "x" for each word of `lines` that is in no phrase of `other`, and a space for each other word or line."""
    shared = {*lines} & {*other}
    known = {phrase for line in {*other} - shared for phrase in _phrases(words_of(line).split())}
    changes = bytearray()
    for line in lines:
        if line in shared:
            changes += b" "
            continue
        marks = bytearray(b"x" * len(words := words_of(line).split()))
        for at, phrase in enumerate(_phrases(words)):
            if phrase in known:
                marks[at : at + len(phrase)] = b" " * len(phrase)
        changes += marks
    return bytes(changes)


def _phrases(words: list[bytes]) -> list[tuple[bytes, ...]]:
    return [*zip(*(words[at:] for at in range(min(tuning.PHRASE_WORDS, len(words)))), strict=False)]


def _longest_run(changes: bytes) -> int:
    return max(map(len, changes.split()), default=0)
