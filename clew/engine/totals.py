"""The running totals: a row for each download, and the number of unique pages."""

from clew.store import pages
from clew.store.database import Store
from clew.store.pages import Download
from clew.store.tables import Host, Table


class Totals:
    """Stores each download, and counts it for the crawl and for its host."""

    def __init__(self, store: Store, hosts: Table[Host]) -> None:
        self._store = store
        self._hosts = hosts
        self.pages = store.meta.pages  # unique pages
        self._seq = pages.last_seq(store)

    def add(self, download: Download) -> None:
        self._seq += 1
        pages.add(self._store, self._seq, download)
        if download.is_page:
            self.pages += 1
            self._hosts.edit(download.host).pages += 1

    def save(self, resting: bool) -> None:
        self._store.meta.pages = self.pages
