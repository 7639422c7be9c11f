"""Searching the pages' own text. The index is made on first use, and again when the crawl has moved on."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from clew.settings import Settings
from clew.store import search as index
from clew.store import texts
from clew.store.database import Store
from clew.system.files import draft_of, writing_to
from clew.text.pages import page_texts
from clew.text.terms import for_index, phrases_of, snippet_of
from clew.version import VERSION

LISTING_WEIGHT = 0.5  # so that an article comes before the listings that quote it
FRESH_SECONDS = 60.0  # for which the index of a running crawl is used ...
FRESH_SECONDS_PER_PAGE = 0.005  # ... or longer if it is large, so that indexing takes little from the crawl

OnProgress = Callable[[int, int], Any]

_WRAPPED = re.compile(rb"(?<![.!?])\n")  # in a PDF or a text file, a sentence goes on in the next line
_indexing = threading.Lock()  # the threads of a process would share one draft


class Hit(NamedTuple):
    """A page that has all of a query."""

    url: str
    title: str
    pieces: list[tuple[str, bool]]  # of the snippet, each with whether it is a match
    score: float

    def row(self) -> dict[str, Any]:
        snippet = "".join(text for text, _ in self.pieces)
        return {"url": self.url, "title": self.title, "snippet": snippet, "score": self.score}


class Results(NamedTuple):
    hits: list[Hit]
    total: int  # pages that match
    searched: int  # pages that the crawl had when it was indexed


def search(store: Store, query: str, limit: int, offset: int = 0, on_progress: OnProgress | None = None) -> Results:
    path, phrases = store.folder.search_index, phrases_of(query)
    with ExitStack() as stack:
        if not _is_indexed(store):
            if not os.access(store.folder.path, os.W_OK):
                path = Path(stack.enter_context(TemporaryDirectory())) / path.name
            with _indexing, writing_to(path, "--state"), draft_of(path) as draft:
                if not _is_indexed(store):  # another thread may have done it meanwhile
                    facts = {"crawl": _crawl(store), "pages": store.meta.pages, "written": time.time()}
                    index.write_index(draft, _pages(store, on_progress), for_index, facts)
                    os.replace(draft, path)
        total, found = index.find(path, phrases, limit, offset)
        hits = [Hit(url, title, snippet_of(text, phrases), score) for url, title, text, score in found]
        return Results(hits, total, index.facts_of(path).get("pages", 0))


def _crawl(store: Store) -> list[object]:
    """What an index was built from."""
    return [VERSION, store.meta.started, *map(store.meta.settings.get, ("content", "exclude"))]


def _is_indexed(store: Store) -> bool:
    facts = index.facts_of(store.folder.search_index)
    if facts.get("crawl") != _crawl(store):
        return False
    fresh_for = max(FRESH_SECONDS, FRESH_SECONDS_PER_PAGE * facts["pages"])
    is_fresh = facts["pages"] and 0 <= time.time() - facts["written"] < fresh_for
    return bool(facts["pages"] == store.meta.pages or (is_fresh and store.folder.is_locked()))


def _pages(store: Store, on_progress: OnProgress | None) -> Iterator[tuple[str, str, str, float]]:
    total = texts.count(store)
    for done, page in enumerate(page_texts(store, Settings.load(store.meta.settings)), 1):
        text = page.main_text if page.stored.is_html else _WRAPPED.sub(b" ", page.main_text)
        yield page.stored.url, page.stored.title, text.decode(), LISTING_WEIGHT if page.is_listing else 1.0
        if on_progress:
            on_progress(done, total)
