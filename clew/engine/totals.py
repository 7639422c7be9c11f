"""The running totals: a row for each download, and how often each word has occurred."""

from clew.models import Kind
from clew.store import pages
from clew.store.database import Store
from clew.store.pages import Download
from clew.store.tables import Host, Table
from clew.store.words import Words


class Totals:
    """Stores each download, and counts it for the crawl, for its host and for its words."""

    def __init__(self, store: Store, hosts: Table[Host]) -> None:
        self._store = store
        self._hosts = hosts
        self.pages = store.meta.pages  # unique pages
        self._seq = pages.last_seq(store)
        self._words = Words(store)

    def add(self, download: Download) -> None:
        self._seq += 1
        pages.add(self._store, self._seq, download)
        if download.is_page:
            self.pages += 1
            self._hosts.edit(download.host).pages += 1
            if page := download.outcome.page:
                self._words.add(page.words, download.kind is Kind.PROSE)

    def save(self, resting: bool) -> None:
        self._words.save(resting)
        self._store.meta.pages = self.pages
