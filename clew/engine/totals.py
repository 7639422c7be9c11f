"""The running totals: a row for each download, and how often each word has occurred."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from clew.frontier.admission import Links
from clew.models import Kind, Outcome, Page
from clew.store.codec import pack_facts
from clew.store.database import Store
from clew.store.tables import Host, Table
from clew.store.words import Words

# An asset that turns out to be linked as a page is fetched again, and its row gives way.
_ADD_PAGE = f"INSERT OR REPLACE INTO pages VALUES ({'?, ' * 19}nullif(?, 0), ?, ?, ?, nullif(?, ''), ?, ?, ?, ?)"
_ADD_CONTENTS = "INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?, nullif(?, ''), ?, ?)"


@dataclass(slots=True)
class Download:
    """What the loop has concluded about one response."""

    id: int
    url: str  # as first asked for
    final_url: str
    host: str
    outcome: Outcome
    asset: bool = False
    links: Links = Links()  # noqa: RUF009 (a tuple)
    original: int | None = None
    new_phrases: int = 0
    fertile: bool | None = None
    evidence: str | None = None
    kin: Sequence[int | str] = ()


class Totals:
    def __init__(self, store: Store, hosts: Table[Host]) -> None:
        self._store = store
        self._hosts = hosts
        self.pages: int = store.get("pages", 0)  # unique pages
        self._seq: int = store.one("SELECT max(seq) FROM pages") or 0
        self._words = Words(store)

    def add(self, download: Download) -> None:
        outcome = download.outcome
        response, page = outcome.response, outcome.page or Page()
        is_page = response.ok and not download.asset
        kind = page.kind if download.original is None else Kind.DUPLICATE
        media_type, headers, metadata = outcome.facts or pack_facts(response, page)
        self._seq += 1
        self._store.defer(
            download.id,
            _ADD_PAGE,
            (
                self._seq, download.id, download.url, download.final_url, download.host, response.status,
                +download.asset, +is_page, str(kind), +page.is_html, media_type, response.size, page.title,
                page.word_count, page.nodes, *download.links.counts, download.original or 0, download.new_phrases,
                download.fertile, download.evidence, json.dumps(download.kin) if download.kin else "",
                response.load_time, outcome.parse_time, response.fetched_at, +outcome.reused,
            ),
        )  # fmt: skip
        notes = json.dumps(outcome.notes) if outcome.notes else ""
        contents = self._seq, download.links.packed, headers, metadata, notes, page.text, outcome.body
        self._store.defer(download.id, _ADD_CONTENTS, contents)
        if is_page:
            self.pages += 1
            self._hosts.edit(download.host).pages += 1
            self._words.add(page.words, kind is Kind.PROSE)

    def save(self, resting: bool) -> None:
        self._words.save(resting)
        self._store.set("pages", self.pages)
