"""Two crawls' URLs, matched in a temporary file, and which URLs each crawl could not have found."""

from collections.abc import Callable, Iterator

from clew.models import SITEMAP_KEY, Fate, Purpose
from clew.reports.hops import Hops, cleaned
from clew.store import pages, urls
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.pairing import Scratch, Seen, UrlsByKey

GONE = (404, 410)
TEMPORARY_REDIRECTS = (302, 303, 307)


class Crawl:
    """One of the two crawls, with a table of its URLs by the identity that both share."""

    def __init__(self, scratch: Scratch, name: str, store: Store, identity: Callable[[str], str]) -> None:
        self.store, self.hops, self._identity = store, Hops(store), identity
        self.urls = UrlsByKey(scratch, name, store, self._key)

    def find(self, url: str, purpose: int = Purpose.PAGE) -> Seen | None:
        """Its row for a URL of the other crawl, or else for that URL's clean form."""
        return self.urls.get(self._key(url, purpose)) or self.urls.get(self._key(cleaned(url), purpose))

    def has_read(self, seen: Seen) -> bool:
        """Whether this crawl knows all of a URL's links: it read the whole page, or the page is gone."""
        end = self.hops.of(seen.id)[-1]
        if seen.status in TEMPORARY_REDIRECTS and seen.purpose == Purpose.PAGE:  # as to a sign-in page, which hides it
            return False
        if end.status in GONE:
            return True
        if end.reason or not 200 <= (end.status or 0) < 300:
            return False
        if seen.purpose == Purpose.SITEMAP:
            return True
        return end.fate == Fate.DOWNLOADED and not (self.find(end.url) or seen).partial

    def hidden_from(self, other: "Crawl") -> set[int]:
        """The ids of the URLs that lie behind a page or sitemap that this crawl read and the other did not."""
        unread, absent = [], set()
        for id, parent, theirs in self.urls.read_unlike(other.urls):
            if theirs is None and parent is not None:
                absent.add(id)
            elif theirs is None or not other.has_read(theirs):
                unread.append(id)
        hidden: set[int] = set()
        while unread:
            for target in self._targets(unread.pop()):
                hidden.add(target)
                if target in absent:
                    absent.remove(target)
                    unread.append(target)
        return hidden

    def is_new_to(self, other: "Crawl", seen: Seen) -> bool:
        """For a URL that the other crawl never saw: whether that crawl read the page that now leads to it."""
        parent, passed = seen.parent, set()
        while parent and parent not in passed:
            passed.add(parent)
            row = urls.get(self.store, parent)
            parent = row.parent
            if theirs := other.find(row.url, row.purpose):
                return other.has_read(theirs)
        return True

    def _targets(self, id: int) -> Iterator[int]:
        yield from unpack_links(pages.links(self.store, id))[0]
        yield from self.urls.children(id)

    def _key(self, url: str, purpose: int) -> str:
        return SITEMAP_KEY + url if purpose == Purpose.SITEMAP else self._identity(url)
