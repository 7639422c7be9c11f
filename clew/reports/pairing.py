"""Matching the URLs of two crawls, and finding the URLs that each crawl could not have reached."""

from collections.abc import Callable
from functools import lru_cache

from clew.models import SITEMAP_KEY, Fate, Purpose
from clew.reports.hops import Hops, cleaned
from clew.reports.links import Graph
from clew.store import graph, pages, urls
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.pairing import Seen, UrlsByKey

GONE = (404, 410)
TEMPORARY_REDIRECTS = (302, 303, 307)


class Crawl:
    """One of the two crawls, with a table of its URLs by the `identity` that both share."""

    def __init__(self, store: Store, identity: Callable[[str], str]) -> None:
        self.store, self.graph, self.hops, self.identity = store, Graph(store), Hops(store), identity
        self.urls = UrlsByKey(store, self._key)
        # By a URL's id, the form in which links to it are compared.
        self.address = lru_cache(20_000)(lambda id: identity(cleaned(urls.get(store, id).url)))

    def find(self, url: str, purpose: int = Purpose.PAGE) -> Seen | None:
        """This crawl's row for a URL of either crawl, or else for that URL's clean form."""
        return self.urls.get(self._key(url, purpose)) or self.urls.get(self._key(cleaned(url), purpose))

    def has_read(self, seen: Seen, other_fate: str) -> bool:
        """Whether this crawl knows all of a URL's links: it read the whole page, or the page is gone."""
        if seen.status in TEMPORARY_REDIRECTS and other_fate == Fate.DOWNLOADED:
            return False  # the other crawl got a page here, which something like a sign-in page hides in this one
        end = self.hops.of(seen.id)[-1]
        if end.reason or not 200 <= (end.status or 0) < 300:
            return end.status in GONE
        is_whole = end.fate == Fate.DOWNLOADED and not (self.find(end.url) or seen).is_partial
        return is_whole or seen.purpose == Purpose.SITEMAP

    def hidden_from(self, other: "Crawl") -> set[int]:
        """The ids of the URLs that lie behind a page or sitemap that this crawl read and the other did not."""
        unread, absent = set(), set()
        for mine, theirs in self.urls.paired_with(other.urls):
            if theirs and theirs.is_page and not theirs.is_partial:
                continue
            if not theirs and mine.parent:
                absent.add(mine.id)
            elif not (theirs and other.has_read(theirs, mine.fate)):
                unread.add(mine.id)
        hidden: set[int] = set()
        while unread:
            id = unread.pop()
            targets = {*unpack_links(pages.links(self.store, id))[0], *self.urls.children(id)} - hidden
            hidden |= targets
            unread |= targets & absent
        return hidden

    def is_new_to(self, other: "Crawl", seen: Seen) -> bool:
        """For a URL that the other crawl never saw: whether that crawl read the page that now leads to it."""
        for row in graph.ancestors(self.store, seen.parent):
            if theirs := other.find(row.url, row.purpose):
                return other.has_read(theirs, row.fate)
        return True

    def _key(self, url: str, purpose: int) -> str:
        return SITEMAP_KEY + url if purpose == Purpose.SITEMAP else self.identity(url)
