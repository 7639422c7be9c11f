"""The running totals: a row for each download, and how often each word has occurred."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from clew.admission import Links
from clew.model import Kind, Outcome, Page
from clew.store.database import Store
from clew.store.tables import Host, Table

SECRET_HEADERS = frozenset({"set-cookie", "set-cookie2"})
PENDING_WORDS = 200_000  # distinct words held in memory before they go to the store

_ADD_WORDS = """
    INSERT INTO words SELECT key, value * ?, value * ? FROM json_each(?) WHERE true ORDER BY key
    ON CONFLICT DO UPDATE SET prose = prose + excluded.prose, rest = rest + excluded.rest
"""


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
        self._prose: Counter[str] = Counter()
        self._rest: Counter[str] = Counter()

    def add(self, download: Download) -> None:
        outcome = download.outcome
        response, page = outcome.response, outcome.page or Page()
        counted = response.ok and not download.asset
        kind = page.kind if download.original is None else Kind.DUPLICATE
        # An asset that turns out to be linked as a page is fetched again, and its row gives way.
        seq = self._store.execute(
            f"INSERT OR REPLACE INTO pages VALUES (NULL{', ?' * 27})",
            (
                download.id, download.url, download.final_url, download.host, response.status, download.asset, counted,
                kind.value, page.is_html, response.media_type, response.size, page.title, page.word_count, page.nodes,
                *download.links.counts, download.original, download.new_phrases, download.fertile, download.evidence,
                json.dumps(download.kin) if download.kin else None,
                response.load_time, outcome.parse_time, response.fetched_at, outcome.reused,
            ),
        ).lastrowid  # fmt: skip
        metadata = page.metadata | {
            name: value
            for name, value in (
                ("canonical", page.canonical),
                ("encoding", page.encoding),
                ("noindex", page.noindex),
                ("nofollow", page.nofollow),
            )
            if value
        }
        headers = [pair for pair in response.headers if pair[0] not in SECRET_HEADERS]
        self._store.execute(
            "INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                seq, download.links.packed, json.dumps(headers), json.dumps(metadata),
                outcome.notes and json.dumps(outcome.notes), page.text, outcome.body,
            ),
        )  # fmt: skip
        if counted:
            self.pages += 1
            self._hosts.edit(download.host).pages += 1
            words = self._prose if kind is Kind.PROSE else self._rest
            words.update(page.words.decode().split())
            if len(words) > PENDING_WORDS:
                self.flush()

    def flush(self) -> None:
        for weights, words in (((1, 0), self._prose), ((0, 1), self._rest)):
            if words:  # one statement for them all is twice as quick as one each
                self._store.execute(_ADD_WORDS, (*weights, json.dumps(words, ensure_ascii=False)))
                words.clear()
        self._store.set("pages", self.pages)
