"""Matching the URLs of two crawls, and finding the URLs that each crawl could not have reached."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain

from clew.models import SITEMAP_KEY, Fate, Purpose
from clew.reports.hops import Hops, cleaned
from clew.reports.links import Graph
from clew.store import graph, pages, pairing
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.pairing import Seen
from clew.store.scratch import Blobs

GONE = (404, 410)
TEMPORARY_REDIRECTS = (302, 303, 307)


class Crawl:
    """One of the two crawls. `ids` is filled with its URLs' ids, by the `identity` that both crawls share."""

    def __init__(self, store: Store, identity: Callable[[str], str], ids: Blobs) -> None:
        self.store, self.graph, self.hops = store, Graph(store), Hops(store)
        self.identity, self._ids = identity, ids
        # Of several URLs with one identity, the first page is kept.
        for seen in chain(pairing.pages(store), pairing.web_urls(store)):
            ids.put(self._key(seen.url, seen.purpose), seen.id)

    def get(self, url: str, purpose: int = Purpose.PAGE) -> Seen | None:
        """This crawl's row for a URL of either crawl."""
        id = self._ids.get(self._key(url, purpose))
        return pairing.get(self.store, id) if id else None

    def find(self, url: str, purpose: int = Purpose.PAGE) -> Seen | None:
        """The same, or else the row for the URL's clean form."""
        return self.get(url, purpose) or self.get(cleaned(url), purpose)

    def pages_in(self, other: "Crawl") -> Iterator[tuple[Seen, Seen | None]]:
        """Each of this crawl's pages, with the other crawl's row for it."""
        return self._matched(pairing.pages(self.store), other)

    def has_read(self, seen: Seen) -> bool:
        """Whether this crawl knows all of a URL's links: it read the whole page, or the page is gone."""
        if seen.status in TEMPORARY_REDIRECTS and seen.purpose == Purpose.PAGE:  # as to a sign-in page, which hides it
            return False
        end = self.hops.of(seen.id)[-1]
        if end.reason or not 200 <= (end.status or 0) < 300:
            return end.status in GONE
        is_whole = end.fate == Fate.DOWNLOADED and not (self.find(end.url) or seen).is_partial
        return is_whole or seen.purpose == Purpose.SITEMAP

    def hidden_from(self, other: "Crawl") -> set[int]:
        """The ids of the URLs that lie behind a page or sitemap that this crawl read and the other did not."""
        unread, absent = set(), set()
        for mine, theirs in self._matched(pairing.read_urls(self.store), other):
            if not theirs and mine.parent:
                absent.add(mine.id)
            elif not (theirs and ((theirs.is_page and not theirs.is_partial) or other.has_read(theirs))):
                unread.add(mine.id)
        children = defaultdict(list)  # a sitemap or a redirect has no stored links
        for mine in pairing.web_urls(self.store) if unread else ():
            if mine.parent in unread or mine.parent in absent:
                children[mine.parent].append(mine.id)
        hidden: set[int] = set()
        while unread:
            id = unread.pop()
            targets = {*unpack_links(pages.links(self.store, id))[0], *children[id]} - hidden
            hidden |= targets
            unread |= targets & absent
        return hidden

    def is_new_to(self, other: "Crawl", seen: Seen) -> bool:
        """For a URL that the other crawl never saw: whether that crawl read the page that now leads to it."""
        for row in graph.ancestors(self.store, seen.parent):
            if theirs := other.find(row.url, row.purpose):
                return other.has_read(theirs)
        return True

    def _matched(self, rows: Iterator[Seen], other: "Crawl") -> Iterator[tuple[Seen, Seen | None]]:
        for mine in rows:
            if self._ids.get(self._key(mine.url, mine.purpose)) == mine.id:
                yield mine, other.get(mine.url, mine.purpose)

    def _key(self, url: str, purpose: int) -> str:
        return SITEMAP_KEY + url if purpose == Purpose.SITEMAP else self.identity(url)
