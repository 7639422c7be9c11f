"""The texts of the unique pages."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clew.models import FOLLOWED, KIND_MASK, MALFORMED, Response
from clew.store import outlines, pages
from clew.store.codec import compress, decompress, unpack_links
from clew.store.database import Store


class StoredText(NamedTuple):
    """One of the unique pages."""

    seq: int
    id: int  # in urls
    url: str
    kind: str
    is_html: int
    title: str
    words: int
    heading: str | None
    declared_language: str | None
    published: str | None  # as format 2 stored it, if there is no body to read it from
    noindex: int | None
    text: bytes  # compressed


_SELECT = """
    SELECT seq, id, final_url, kind, html, title, words, json_extract(metadata, '$.heading'),
    json_extract(metadata, '$.language'),
    iif(body IS NULL OR outline IS NOT NULL, json_extract(metadata, '$.published'), NULL),
    json_extract(metadata, '$.noindex'), text FROM pages CROSS JOIN contents USING (seq)
"""
_WITH_TEXT = "counted AND kind IN ('prose', 'data', 'duplicate')"
_PROSE = "counted AND kind = 'prose'"
_ADDRESS = "substr(final_url, instr(final_url, '://') + 3)"  # without the scheme


def get(store: Store, seq: int) -> StoredText:
    return StoredText._make(store.execute(f"{_SELECT} WHERE seq = ?", (seq,)).fetchone())


def of_url(store: Store, id: int) -> StoredText:
    return StoredText._make(store.execute(f"{_SELECT} WHERE id = ?", (id,)).fetchone())


def in_crawl_order(store: Store) -> Iterator[StoredText]:
    return map(StoredText._make, store.execute(f"{_SELECT} WHERE {_WITH_TEXT} ORDER BY seq"))


def in_address_order(store: Store, only_prose: bool) -> Iterator[StoredText]:
    """The pages sorted by URL, so each folder's are together. The texts are read separately, to keep the sort small."""
    among = _PROSE if only_prose else _WITH_TEXT
    return (get(store, seq) for (seq,) in store.execute(f"SELECT seq FROM pages WHERE {among} ORDER BY {_ADDRESS}, 1"))


def web_pages(store: Store) -> Iterator[tuple[int, str]]:
    """The seq and the URL of each HTML page that duplicates no other, in the same order."""
    among = f"{_WITH_TEXT} AND html AND kind != 'duplicate'"
    return store.execute(f"SELECT seq, final_url FROM pages WHERE {among} ORDER BY {_ADDRESS}, 1")


def starts_indexable(store: Store) -> bool:
    """Whether the crawl's first page is indexable. A staging site may mark every page noindex."""
    first = next(in_crawl_order(store), None)
    return not (first and first.noindex)


def count(store: Store) -> int:
    return int(store.one(f"SELECT count(*) FROM pages WHERE {_WITH_TEXT}"))


def source(store: Store, page: StoredText) -> Response | None:
    """What a page's markup is read from: its outline, or else its body. Format 1 may have neither."""
    if outline := store.one("SELECT outline FROM contents WHERE seq = ?", page.seq):
        html = outlines.unpack(outline, page.text)
        return Response(page.url, 200, (("content-type", "text/html"),), html, charset="utf-8")
    return pages.response(store, page.id)


def unique_pages(store: Store, after: int = 0) -> Iterator[StoredText]:
    """The unique pages of every kind whose seq is above `after`, in crawl order."""
    return map(StoredText._make, store.execute(f"{_SELECT} WHERE counted AND seq > ? ORDER BY seq", (after,)))


def leads_to(store: Store, id: int) -> list[str]:
    """The URLs of a page's links that a crawl follows, valid or not."""
    links = zip(*unpack_links(pages.links(store, id)), strict=True)
    ids = [target for target, code in links if code & KIND_MASK in FOLLOWED and not code & MALFORMED]
    query = "SELECT url FROM json_each(?) AS link CROSS JOIN urls ON urls.id = link.value"
    return [url for (url,) in store.execute(query, (str(ids),))]


def set_words(store: Store, id: int, words: int) -> None:
    store.execute("UPDATE pages SET words = ? WHERE id = ?", (words, id))


def forget_tokens(store: Store) -> None:
    store.execute("DELETE FROM tokens")


def keep_tokens(store: Store, id: int, counts: Mapping[str, int]) -> None:
    """How often a page has each word, by the user's own tokenizer."""
    packed = compress(json.dumps(counts).encode())
    store.execute("INSERT OR REPLACE INTO tokens (id, counts) VALUES (?, ?)", (id, packed))


def tokens(store: Store, only_prose: bool) -> Iterator[dict[str, int]]:
    """What `keep_tokens` was given for the unique pages."""
    query = f"""
        SELECT counts FROM tokens JOIN pages USING (id) WHERE {_PROSE if only_prose else _WITH_TEXT}
        UNION ALL SELECT counts FROM tokens WHERE is_prose >= ?
    """
    return (json.loads(decompress(counts)) for (counts,) in store.execute(query, (only_prose,)))
