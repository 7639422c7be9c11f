"""The pages and contents tables: a row in each for every download, found by the id of its URL."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from clew.models import Entry, Evidence, Kind, Outcome, Page, Response, Worth
from clew.store import urls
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
    evidence: Evidence = Evidence()  # noqa: RUF009

    @property
    def is_page(self) -> bool:
        """Whether it counts as one of the unique pages."""
        return self.outcome.response.ok and not self.asset

    @property
    def kind(self) -> Kind:
        if self.evidence.original:
            return Kind.DUPLICATE
        return Kind.STUB if self.evidence.is_stub else (self.outcome.page or Page()).kind


class SavedPage(NamedTuple):
    """The columns of a page's row that are asked for one page at a time. schema.py explains them."""

    id: int
    seq: int
    final_url: str
    status: int
    asset: int
    counted: int
    kind: str
    title: str
    words: int
    original: int | None
    new_phrases: int
    own_phrases: int
    signature: bytes | None
    worth: str | None
    families: str | None
    noindex: int
    has_form: int
    reused: int

    @property
    def family_names(self) -> list[str]:
        """The names of its families. They are not stored for a page with new content."""
        return list(json.loads(self.families or "[]"))


_BY_ID = f"SELECT {', '.join(SavedPage._fields)} FROM pages WHERE id = ?"
# An asset that turns out to be linked as a page is fetched again, and its row is replaced.
_ADD_PAGE = """
    INSERT OR REPLACE INTO pages (
        seq, id, url, final_url, host, status, asset, counted, content, html, media_type, size,
        title, words, nodes, out_links, out_links_repeated, all_links, all_links_repeated,
        original, new_phrases, own_phrases, signature, worth, families, noindex, has_form,
        load_time, parse_time, fetched_at, reused
    ) VALUES (
        ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
        ?, ?, ?, ?, ?, ?, ?,
        nullif(?, 0), ?, ?, ?, nullif(?, ''), nullif(?, ''), ?, ?,
        ?, ?, ?, ?
    )
"""
_ADD_CONTENTS = """
    INSERT OR REPLACE INTO contents (seq, links, headers, metadata, notes, text, body, outline)
    VALUES (?, ?, ?, ?, nullif(?, ''), ?, ?, ?)
"""


def add(store: Store, seq: int, download: Download) -> None:
    """Store a download. `seq` is its position in crawl order."""
    outcome, found = download.outcome, download.evidence
    families = "" if found.worth in (None, Worth.NEW) else json.dumps(found.families)
    response, page = outcome.response, outcome.page or Page()
    media_type, headers, metadata = outcome.facts or pack_facts(response, page)
    row = (
        seq, download.id, download.url, download.final_url, download.host, response.status, +download.asset,
        +download.is_page, str(download.kind), +page.is_html, media_type, response.size,
        page.title, page.word_count, page.nodes, *download.links.counts,
        found.original or 0, found.new_phrases, found.own_phrases, found.signature, str(found.worth or ""), families,
        +found.is_noindex, +found.has_form,
        response.load_time, outcome.parse_time, response.fetched_at, +response.reused,
    )  # fmt: skip
    store.defer(download.id, _ADD_PAGE, row)
    noted = {**(outcome.notes or {}), "revalidated": True} if response.revalidated else outcome.notes
    notes = json.dumps(noted) if noted else ""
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
    row = id and store.row(_BY_ID, id)
    return SavedPage._make(row) if row else None


def referrer(store: Store, entry: Entry) -> SavedPage | None:
    """The page that links to a URL, or to the start of its redirects."""
    id = entry.parent
    for _ in range(entry.hops):
        id = id and urls.get(store, id).parent
    return get(store, id)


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


def _content(store: Store, column: str, id: int) -> bytes:
    row = store.row(f"SELECT {column} FROM pages JOIN contents USING (seq) WHERE id = ?", id)
    return row[0] if row else b""


def pages_of_their_own(store: Store) -> list[str]:
    """The final URLs of the prose pages that added something to the crawl."""
    query = "SELECT final_url FROM pages WHERE counted AND kind = 'prose' AND worth NOT IN ('empty', 'repeat')"
    return [url for (url,) in store.execute(query)]


def text_encodings(store: Store) -> dict[str, str]:
    """By final URL, for the unique pages that hold text."""
    query = """
        SELECT final_url, coalesce(json_extract(metadata, '$.encoding'), 'utf-8')
        FROM pages JOIN contents USING (seq) WHERE counted AND kind IN ('prose', 'data', 'duplicate')
    """
    return dict(store.execute(query))
