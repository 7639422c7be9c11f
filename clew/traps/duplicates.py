"""Twins: pages with the very same text, or the same title and heading and nearly the same text.

Fingerprints only nominate an earlier page, at most three times, so the cost of a page does not grow with the crawl.
The two texts then decide, which is what keeps pages that merely share a template apart.
"""

import re

from clew.model import Fingerprint, Page
from clew.store.codec import plain_text
from clew.store.database import Store
from clew.store.tables import Marks

MAX_SHARE = 0.05  # of a twin's words may be its own
MAX_RUN = 15  # words of its own in a row; more is a passage, and says something
MAX_COMPARED = 1_000_000  # characters; longer texts are twins only if they are the same

_WORD = re.compile(r"[\u3040-\ud7af]|[^\W\u3040-\ud7af]+")


class Duplicates:
    def __init__(self, store: Store, marks: Marks) -> None:
        self._store = store
        self._marks = marks

    def original(self, id: int, page: Page, fingerprint: Fingerprint, new_phrases: int) -> int | None:
        """The earlier page that this one duplicates, if any."""
        digest = f"text {fingerprint.digest}"
        first = self._marks.claim(digest, id)
        if first != id:
            return first
        earlier = {self._marks.claim(f"band {band}", id) for band in fingerprint.bands} - {id}
        if not earlier or new_phrases > 4 * MAX_SHARE * page.word_count:  # a changed word is in four phrases
            return None
        text = plain_text(page.text)
        for candidate in sorted(earlier):
            words, stored, original = self._store.execute(
                "SELECT words, text, coalesce(original, id) FROM pages JOIN contents USING (seq) WHERE id = ?",
                (candidate,),
            ).fetchone()
            if abs(words - page.word_count) <= MAX_SHARE * page.word_count and are_near(text, plain_text(stored)):
                self._marks.put(digest, original)
                return int(original)
        return None


def are_near(text: str, earlier: str) -> bool:
    """Whether `text` says next to nothing that `earlier` does not."""
    if len(text) > MAX_COMPARED:
        return False
    lines, earlier_lines = text.split("\n"), earlier.split("\n")
    shared = set(lines) & set(earlier_lines)
    known: set[tuple[str, ...]] = set()
    for line in earlier_lines:
        if line not in shared:
            known.update(_runs(_WORD.findall(line)))

    allowance = MAX_SHARE * max(len(text.split()), len(text.encode()) // 12)  # the latter for scripts without spaces
    run = 0
    for line in lines:
        if line in shared:
            run = 0
            continue
        words = _WORD.findall(line)
        covered_to = 0
        phrases = _runs(words)
        for at in range(len(words)):
            if at < len(phrases) and phrases[at] in known:
                covered_to = at + 4
            run = 0 if at < covered_to else run + 1
            allowance -= at >= covered_to
            if run > MAX_RUN or allowance < 0:
                return False
    return True


def _runs(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(words, words[1:], words[2:], words[3:], strict=False)) or [tuple(words)]
