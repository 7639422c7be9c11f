"""The anchors table: what a fragment can name in each document, and the fragment and text of each of its links."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from clew.models import KIND_MASK, LinkKind, Page
from clew.store.codec import compress, decompress, unpack_links
from clew.store.database import Store

_to_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_ADD = "INSERT OR REPLACE INTO anchors (id, names, with_fragments, without_fragments, text) VALUES (?, ?, ?, ?, ?)"
_ANCHOR = int(LinkKind.ANCHOR)


class Names(NamedTuple):
    """What a fragment can name in one document."""

    ids: frozenset[str]
    scripted: frozenset[str]  # as clew.parsing.scripts gives them
    is_html: bool


class Label(NamedTuple):
    """An `a` or `area` element."""

    target: int  # in urls
    fragment: str
    text: str


def pack_names(ids: Sequence[str], scripted: Sequence[str], is_html: bool = True) -> bytes:
    return _pack([ids, scripted, is_html])


def pack_labels(page: Page) -> tuple[bytes, bytes]:
    """Its hyperlinks with fragments, then the others. Each names its target by its place in `page.links`."""
    places = {url: at for at, (url, code, _) in enumerate(page.links) if code & KIND_MASK == _ANCHOR}
    labels = [(places[url], fragment, text) for url, fragment, text in page.hyperlinks if url in places]
    return _pack([each for each in labels if each[1]]), _pack([each for each in labels if not each[1]])


def add(store: Store, id: int, packed: tuple[bytes, bytes, bytes], text: bytes = b"") -> None:
    """`text` is given for a document of the site that was only checked, and so has no row in contents."""
    store.defer(id, _ADD, (id, *packed, text))


def names(store: Store, id: int) -> Names | None:
    """None if the document was not read, or was saved in format 1."""
    if not (packed := store.one("SELECT names FROM anchors WHERE id = ?", id)):
        return None
    ids, scripted, is_html = _unpack(packed)
    return Names(frozenset(ids), frozenset(scripted), is_html)


def labels(store: Store, seq: int) -> list[Label]:
    """Those of one page, the ones without fragments first."""
    row = store.execute(
        "SELECT links, without_fragments, with_fragments FROM pages JOIN contents USING (seq) JOIN anchors USING (id)"
        " WHERE seq = ?",
        (seq,),
    ).fetchone()
    targets = unpack_links(row[0])[0] if row else ()
    return [Label(targets[at], *rest) for packed in (row or ())[1:] for at, *rest in _unpack(packed)]


def fragments(store: Store) -> Iterator[tuple[str, list[tuple[int, str, str]]]]:
    """In crawl order, the final URL of each page that has links with fragments, and those links as a Label has them."""
    for url, links, packed in store.execute(
        "SELECT final_url, links, with_fragments FROM pages CROSS JOIN anchors USING (id)"
        " CROSS JOIN contents USING (seq) WHERE length(with_fragments) ORDER BY seq"
    ):
        targets = unpack_links(links)[0]
        yield url, [(targets[at], fragment, text) for at, fragment, text in _unpack(packed)]


def pages_without(store: Store) -> int:
    """How many HTML pages were saved in format 1, which kept no anchors."""
    return int(store.one("SELECT count(*) FROM pages WHERE html AND counted AND id NOT IN (SELECT id FROM anchors)"))


def _pack(items: list[Any]) -> bytes:
    return compress(_to_json(items).encode()) if items else b""


def _unpack(packed: bytes) -> Any:
    return json.loads(decompress(packed)) if packed else []
