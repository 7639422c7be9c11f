"""A student's counts in analytics.py.

Invariant: the student's objects are never saved. Each run makes a new Analytics, and passes it every stored page in
crawl order.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from clew.parsing.words import words_of
from clew.starter.blame import blaming
from clew.starter.edits import COUNTING_HOOKS, OWN_COUNTS, edited_methods
from clew.store import texts
from clew.store.codec import plain_text
from clew.store.database import Store
from clew.system.terminal import printable

NOT_COUNTED = {
    "Your own counts": ["The crawl is running or was cut short. They are counted when a run of main.py ends."]
}

# A callback for each new Analytics. It is set while Clew runs the crawl, and then Clew also writes the report.
on_analytics: ContextVar[Callable[["OwnCounts"], None] | None] = ContextVar("on_analytics", default=None)


@dataclass(frozen=True)
class CountedPage:
    """One of the unique pages."""

    url: str
    title: str
    kind: str  # prose, data, duplicate, trap or other
    text: str  # visible text, one block a line, the title first
    words: list[str]  # as `tokenize` gave them
    links: list[str]  # the absolute URLs that it leads to, valid or not


class OwnCounts:
    """The default versions of the Analytics methods that Clew calls."""

    def tokenize(self, text: str) -> Iterable[str]:
        return self.words_of(text)

    def count_page(self, page: CountedPage) -> None:
        pass

    def sections(self) -> dict[str, Iterable[object]]:
        return {}

    @staticmethod
    def words_of(text: str) -> list[str]:
        """Clew's own tokenizer."""
        return words_of(text.encode(errors="replace")).decode().split()


class Counts:
    """Runs one Analytics over the stored pages, and stores its words and sections for the report."""

    def __init__(self, analytics_class: type | None) -> None:
        self._class = analytics_class
        self._edited = edited_methods(analytics_class, OwnCounts, COUNTING_HOOKS) if analytics_class else []
        self.changes = [OWN_COUNTS] if self._edited else []
        self._analytics: Any = None
        self._last = 0  # the seq of the last page that was counted

    def adopt(self, analytics: OwnCounts) -> None:
        """Use the first Analytics that the student's code creates for the whole run."""
        if self._analytics is None:
            self._analytics, self._edited = analytics, edited_methods(analytics, OwnCounts, COUNTING_HOOKS)

    @contextmanager
    def adopting(self) -> Iterator[None]:
        token = on_analytics.set(self.adopt)
        try:
            yield
        finally:
            on_analytics.reset(token)

    def reset(self, store: Store) -> None:
        """Remove an earlier run's counts, which new pages or new code would make wrong."""
        if store.meta.own_tokenizer:
            for page in texts.unique_pages(store):
                texts.set_words(store, page.id, len(OwnCounts.words_of(plain_text(page.text))))
            texts.forget_tokens(store)
        store.meta.own_tokenizer = "tokenize" in self._edited
        store.meta.sections = NOT_COUNTED if self._edited else {}

    def catch_up(self, store: Store, crawler: Any) -> None:
        """Count the pages that have been stored since the last call."""
        if self._class and self._edited and self._analytics is None:
            with self.adopting(), blaming("Analytics.__init__"):
                self.adopt(self._class(crawler))
        if {"tokenize", "count_page"} & set(self._edited):
            for page in texts.unique_pages(store, self._last):
                self._count(store, page)
                self._last = page.seq

    def _count(self, store: Store, page: texts.StoredText) -> None:
        text = plain_text(page.text)
        if text and "tokenize" in self._edited:
            with blaming("tokenize", lambda: page.url):
                tokens = self._analytics.tokenize(text)
                if tokens is None or isinstance(tokens, str):
                    raise TypeError("tokenize in analytics.py must return a list of words")
                words = [word for token in tokens if (word := "_".join(token.split()))]
            texts.set_words(store, page.id, len(words))
            texts.keep_tokens(store, page.id, Counter(printable(" ".join(words)).split()))
        else:
            words = OwnCounts.words_of(text)
        if "count_page" in self._edited:
            counted = CountedPage(page.url, page.title, page.kind, text, words, texts.leads_to(store, page.id))
            with blaming("count_page", lambda: page.url):
                self._analytics.count_page(counted)

    def finish(self, store: Store, crawler: Any) -> None:
        self.catch_up(store, crawler)
        with blaming("sections"):
            sections = self._analytics.sections() if "sections" in self._edited else {}
            if not hasattr(sections, "items"):
                raise TypeError("sections in analytics.py must return a dict from titles to lines")
            lines = {str(title): _lines(given) for title, given in sections.items()}
        store.meta.sections, store.meta.own_tokenizer = lines, "tokenize" in self._edited


def _lines(given: Any) -> list[str]:
    if isinstance(given, str | int | float):
        return str(given).splitlines()
    lines = given.items() if isinstance(given, dict) else given
    return [", ".join(map(str, line)) if isinstance(line, tuple) else str(line) for line in lines]
