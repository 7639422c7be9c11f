"""The running totals: a row for each download, and how often each word has occurred."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clew.admission import Links
from clew.model import Kind, Outcome, Page
from clew.store.database import Store
from clew.store.tables import Host, Table

SECRET_HEADERS = frozenset({"set-cookie", "set-cookie2"})
PENDING_BYTES = 4_000_000  # of words held in memory before they are counted into the store
PACED_PENDING_BYTES = 16_000  # a crawl that keeps delays has time to spare, but no host should miss its turn

_LOW_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], "<u8")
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
    def __init__(self, store: Store, hosts: Table[Host], paced: bool) -> None:
        self._most_pending = PACED_PENDING_BYTES if paced else PENDING_BYTES
        self._store = store
        self._hosts = hosts
        self.pages: int = store.get("pages", 0)  # unique pages
        self._prose: list[bytes] = []  # each page's words, since the last flush
        self._rest: list[bytes] = []
        self._pending = 0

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
                ("heading", page.heading),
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
            (self._prose if kind is Kind.PROSE else self._rest).append(page.words)
            self._pending += len(page.words)
            if self._pending > self._most_pending:
                self.flush()

    def flush(self) -> None:
        for weights, pages in (((1, 0), self._prose), ((0, 1), self._rest)):
            if pages:  # one statement for them all is twice as quick as one each
                self._store.execute(_ADD_WORDS, (*weights, _counted(b" ".join(pages))))
                pages.clear()
        self._pending = 0
        self._store.set("pages", self.pages)


def _counted(words: bytes) -> str:
    """A JSON object of each word and how often it occurs.

    Four words in five fit into eight bytes. Those are counted as numbers, by sorting, which spares making and
    hashing a Python object for each. No word holds a character that JSON would have to escape.
    """
    padded = b" " + words + b" " * 8
    inside = np.frombuffer(padded, np.uint8) != 32
    edges = (inside[1:] != inside[:-1]).nonzero()[0] + 1
    starts, lengths = edges[::2], edges[1::2] - edges[::2]
    short = lengths <= 8
    eights: NDArray[np.uint64] = np.ndarray(len(padded) - 7, "<u8", padded, 0, (1,))
    numbers, times = np.unique(eights[starts[short]] & _LOW_BYTES.take(lengths[short]), return_counts=True)
    counts = [*zip(numbers.astype("<u8").view("S8").tolist(), times.tolist(), strict=True)]

    longer = (~short).repeat(np.diff(starts, append=len(padded)))  # each with the spaces after it
    counts += Counter(np.frombuffer(padded, np.uint8)[len(padded) - len(longer) :][longer].tobytes().split()).items()
    return (b"{%b}" % b",".join(map(b'"%b":%d'.__mod__, counts))).decode()
