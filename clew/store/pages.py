"""The pages and contents tables: a row in each for every download, found by the id of its URL."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clew.models import Kind, Outcome, Page, Response
from clew.store.codec import decompress, pack_facts
from clew.store.database import Store


class Links(NamedTuple):
    """A page's links once admitted."""

    packed: bytes = b""
    counts: tuple[int, ...] = (0, 0, 0, 0)  # out links, the same with repeats, links of any kind, with repeats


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

    @property
    def is_page(self) -> bool:
        """Whether it counts as one of the unique pages."""
        return self.outcome.response.ok and not self.asset

    @property
    def kind(self) -> Kind:
        return Kind.DUPLICATE if self.original else self.outcome.page.kind if self.outcome.page else Kind.OTHER


class SavedPage(NamedTuple):
    """The columns of a page's row that are asked for one page at a time. schema.py explains them."""

    seq: int
    final_url: str
    status: int
    asset: int
    kind: str
    title: str
    words: int
    original: int | None
    new_phrases: int
    fertile: int | None
    evidence: str | None
    reused: int
    kin: str | None


_BY_ID = f"SELECT {', '.join(SavedPage._fields)} FROM pages WHERE id = ?"
# An asset that turns out to be linked as a page is fetched again, and its row gives way.
_ADD_PAGE = """
    INSERT OR REPLACE INTO pages (
        seq, id, url, final_url, host, status, asset, counted, kind, html, media_type, size,
        title, words, nodes, out_links, out_links_repeated, all_links, all_links_repeated,
        original, new_phrases, fertile, evidence, kin, load_time, parse_time, fetched_at, reused
    ) VALUES (
        ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
        ?, ?, ?, ?, ?, ?, ?,
        nullif(?, 0), ?, ?, ?, nullif(?, ''), ?, ?, ?, ?
    )
"""
_ADD_CONTENTS = """
    INSERT OR REPLACE INTO contents (seq, links, headers, metadata, notes, text, body, outline)
    VALUES (?, ?, ?, ?, nullif(?, ''), ?, ?, ?)
"""


def add(store: Store, seq: int, download: Download) -> None:
    """`seq` is its place in crawl order."""
    outcome = download.outcome
    response, page = outcome.response, outcome.page or Page()
    media_type, headers, metadata = outcome.facts or pack_facts(response, page)
    row = (
        seq, download.id, download.url, download.final_url, download.host, response.status, +download.asset,
        +download.is_page, str(download.kind), +page.is_html, media_type, response.size,
        page.title, page.word_count, page.nodes, *download.links.counts,
        download.original or 0, download.new_phrases, download.fertile, download.evidence,
        json.dumps(download.kin) if download.kin else "",
        response.load_time, outcome.parse_time, response.fetched_at, +outcome.reused,
    )  # fmt: skip
    store.defer(download.id, _ADD_PAGE, row)
    notes = json.dumps(outcome.notes) if outcome.notes else ""
    contents = seq, download.links.packed, headers, metadata, notes, outcome.text, outcome.body, outcome.outline
    store.defer(download.id, _ADD_CONTENTS, contents)


def remove(store: Store, id: int) -> None:
    store.execute("DELETE FROM contents WHERE seq = (SELECT seq FROM pages WHERE id = ?)", (id,))
    store.execute("DELETE FROM pages WHERE id = ?", (id,))
    store.execute("DELETE FROM anchors WHERE id = ?", (id,))


def last_seq(store: Store) -> int:
    return store.one("SELECT max(seq) FROM pages") or 0


def app_url(store: Store, id: int | None) -> str | None:
    """The final URL of a page, if a browser has shown it to be an app."""
    query = "SELECT final_url FROM pages JOIN contents USING (seq) WHERE id = ? AND json_extract(notes, '$.render.app')"
    row = store.row(query, id)
    return row[0] if row else None


def get(store: Store, id: int | None) -> SavedPage | None:
    row = store.row(_BY_ID, id)
    return SavedPage._make(row) if row else None


def text(store: Store, id: int) -> bytes:
    """Compressed, as codec.py reads it."""
    return _content(store, "text", id)


def response(store: Store, id: int) -> Response | None:
    """A page's stored body, with all that is needed to parse it as the crawl did."""
    query = """
        SELECT final_url, media_type, body, json_extract(metadata, '$.encoding')
        FROM pages JOIN contents USING (seq) WHERE id = ? AND body IS NOT NULL
    """
    if not (row := store.row(query, id)):
        return None
    return Response(row[0], 200, (("content-type", row[1]),), decompress(row[2]), charset=row[3])


def links(store: Store, id: int) -> bytes:
    """Packed, as codec.py reads them."""
    return _content(store, "links", id)


def metadata(store: Store, id: int) -> dict[str, Any]:
    return dict(json.loads(_content(store, "CAST(metadata AS BLOB)", id)))


def notes(store: Store, id: int) -> dict[str, Any]:
    return dict(json.loads(_content(store, "CAST(notes AS BLOB)", id) or "{}"))


def heading(store: Store, id: int) -> str:
    return str(metadata(store, id).get("heading", ""))


def with_new_phrases(store: Store, ids: Sequence[int], least: int) -> list[int]:
    query = "SELECT id FROM pages WHERE id IN (SELECT value FROM json_each(?)) AND new_phrases >= ?"
    return [id for (id,) in store.execute(query, (str(list(ids)), least))]


def credit(store: Store, id: int, remark: str) -> None:
    """Count a page as fertile after all, and add a remark to its evidence."""
    store.execute("UPDATE pages SET kin = NULL, fertile = 1, evidence = evidence || ? WHERE id = ?", (remark, id))


def _content(store: Store, column: str, id: int) -> bytes:
    row = store.row(f"SELECT {column} FROM pages JOIN contents USING (seq) WHERE id = ?", id)
    return row[0] if row else b""


def pages_of_their_own(store: Store) -> list[str]:
    """The final URLs of the prose pages that added something to the crawl."""
    return [url for (url,) in store.execute("SELECT final_url FROM pages WHERE counted AND kind = 'prose' AND fertile")]


def text_encodings(store: Store) -> dict[str, str]:
    """By final URL, for the unique pages that hold text."""
    query = """
        SELECT final_url, coalesce(json_extract(metadata, '$.encoding'), 'utf-8')
        FROM pages JOIN contents USING (seq) WHERE counted AND kind != 'other'
    """
    return dict(store.execute(query))
