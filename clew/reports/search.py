"""Searching the pages' own text. The index is made on first use, and again when the crawl has moved on."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xxhash import xxh3_128_hexdigest

from clew.store import search as index
from clew.store import texts
from clew.store.codec import compress, decompress
from clew.store.database import Store
from clew.system.files import draft_of, write_error
from clew.text.terms import for_index, phrases_of, snippet_of
from clew.version import VERSION

LISTING_WEIGHT = 0.5  # so that an article comes before the listings that quote it
FRESH_SECONDS = 60.0  # for which the index of a running crawl is used ...
FRESH_SECONDS_A_PAGE = 0.005  # ... or longer if it is large, so that indexing takes little from the crawl

OnProgress = Callable[[int, int], Any]

_WRAPPED = re.compile(rb"(?<![.!?])\n")  # in a PDF or a text file, a sentence goes on in the next line
_indexing = threading.Lock()  # the threads of a process would share one draft


@dataclass(frozen=True)
class Hit:
    """A page that has all of a query."""

    url: str
    title: str
    snippet: str
    marks: list[tuple[int, int]]  # where in the snippet the query's words start and end
    score: float

    def row(self) -> dict[str, Any]:
        return {"url": self.url, "title": self.title, "snippet": self.snippet, "score": self.score}

    def pieces(self) -> list[tuple[str, bool]]:
        """The snippet in pieces, each with whether it is a match."""
        edges = [0, *chain.from_iterable(self.marks), len(self.snippet)]
        return [(self.snippet[start:end], at % 2 == 1) for at, (start, end) in enumerate(pairwise(edges))]


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    total: int  # pages that match
    searched: int  # pages that the crawl had when it was indexed


def search(store: Store, query: str, limit: int, offset: int = 0, on_progress: OnProgress | None = None) -> Results:
    path, phrases = store.folder.search_index, phrases_of(query)
    with ExitStack() as stack:
        if not _is_indexed(store):
            if not os.access(store.folder.path, os.W_OK):
                path = Path(stack.enter_context(TemporaryDirectory())) / path.name
            with _indexing:
                if not _is_indexed(store):
                    _write(store, path, on_progress)
        total, found = index.find(path, phrases, limit, offset)
        searched = index.facts_of(path).get("pages", 0)
    hits = [
        Hit(each.url, each.title, *snippet_of(decompress(each.text).decode(), phrases), each.score) for each in found
    ]
    return Results(hits, total, searched)


def _is_indexed(store: Store) -> bool:
    facts = index.facts_of(store.folder.search_index)
    if facts.get("crawl") != [VERSION, store.meta.started]:
        return False
    fresh_for = max(FRESH_SECONDS, FRESH_SECONDS_A_PAGE * facts["pages"])
    is_fresh = facts["pages"] and 0 <= time.time() - facts["written"] < fresh_for
    return bool(facts["pages"] == store.meta.pages or (is_fresh and store.folder.is_locked()))


def _write(store: Store, path: Path, on_progress: OnProgress | None) -> None:
    facts = {"crawl": [VERSION, store.meta.started], "pages": store.meta.pages, "written": time.time()}
    try:
        with draft_of(path) as draft:
            index.write_index(draft, _pages(store, on_progress), facts)
            os.replace(draft, path)
    except OSError as error:
        raise write_error(path, error, "--state") from error


def _pages(store: Store, on_progress: OnProgress | None) -> Iterator[index.Indexed]:
    from clew.text.pages import page_reader

    total = texts.count(store)
    with page_reader(store) as read:
        for done, page in enumerate(read(texts.in_crawl_order(store)), 1):
            stored = page.stored
            text = page.main_text if stored.is_html else _WRAPPED.sub(b" ", page.main_text)
            digest = xxh3_128_hexdigest(f"{stored.title}\n".encode() + text)
            weight = LISTING_WEIGHT if page.is_listing else 1.0
            terms = for_index(stored.title), for_index(text.decode())
            yield index.Indexed(stored.url, stored.title, compress(text), digest, weight, *terms)
            if on_progress:
                on_progress(done, total)
