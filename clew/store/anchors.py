"""The anchors table: what a fragment can name in each document, and the fragments of its links.

The text of the links, and the ids that scripts might supply, are stored only if the body will not be there to read.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from clew.models import KIND_MASK, Hyperlink, Link, LinkKind, Response
from clew.store import pages
from clew.store.codec import compress, decompress, unpack_links
from clew.store.database import Store

_to_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_ADD = "INSERT OR REPLACE INTO anchors (id, names, with_fragments, without_fragments, text) VALUES (?, ?, ?, ?, ?)"
_ANCHOR = int(LinkKind.ANCHOR)
_IN_BODY = b"?"  # in without_fragments: those links, and the text of all, are left in the body


class Names(NamedTuple):
    """What a fragment can name in one document."""

    ids: frozenset[str]
    scripted: frozenset[str] | None  # as clew.parsing.scripts gives them. None if they are left in the body
    is_html: bool


class Label(NamedTuple):
    """An `a` or `area` element."""

    target: int  # in urls
    fragment: str
    text: str


def pack_names(ids: Sequence[str], scripted: Sequence[str] | None, is_html: bool = True) -> bytes:
    return _pack([ids, scripted, is_html])


def pack_labels(links: Sequence[Link], hyperlinks: Sequence[Hyperlink], are_all: bool) -> tuple[bytes, bytes]:
    """The hyperlinks with fragments, then the others. Each names its target by its place in `links`."""
    places = {url: at for at, (url, code, _) in enumerate(links) if code & KIND_MASK == _ANCHOR} if hyperlinks else {}
    labels = [(places[url], fragment, text) for url, fragment, text in hyperlinks if url in places]
    others = _pack([each for each in labels if not each[1]]) if are_all else _IN_BODY
    return _pack([each for each in labels if each[1]]), others


def add(store: Store, id: int, packed: tuple[bytes, bytes, bytes], text: bytes = b"") -> None:
    """`text` is given for a document of the site that was only checked, and so has no row in contents."""
    store.defer(id, _ADD, (id, *packed, text))


def names(store: Store, id: int) -> Names | None:
    """None if the document was not read, or was saved in format 1."""
    if not (packed := store.one("SELECT names FROM anchors WHERE id = ?", id)):
        return None
    ids, scripted, is_html = _unpack(packed)
    return Names(frozenset(ids), None if scripted is None else frozenset(scripted), is_html)


def labels(store: Store, seq: int, read: Callable[[Response], list[Hyperlink]]) -> list[Label]:
    """Those of one page, the ones without fragments first. `read` finds the hyperlinks in a body."""
    query = """
        SELECT id, links, without_fragments, with_fragments FROM pages JOIN contents USING (seq) JOIN anchors USING (id)
        WHERE seq = ?
    """
    if not (row := store.execute(query, (seq,)).fetchone()):
        return []
    id, links, others, with_fragments = row
    targets, codes = unpack_links(links)
    if others != _IN_BODY:
        return [Label(targets[at], *rest) for packed in (others, with_fragments) for at, *rest in _unpack(packed)]
    response = pages.response(store, id)
    hyperlinks = read(response) if response else []
    # The stored links are in document order, one for each URL.
    in_order = (target for target, code in zip(targets, codes, strict=True) if code & KIND_MASK == _ANCHOR)
    by_url = dict(zip(dict.fromkeys(url for url, _, _ in hyperlinks), in_order, strict=False))
    found = [Label(by_url[url], fragment, text) for url, fragment, text in hyperlinks if url in by_url]
    return sorted(found, key=lambda label: bool(label.fragment))


def fragments(store: Store) -> Iterator[tuple[int, str, list[tuple[int, str]]]]:
    """In crawl order, each page that has links with fragments: its seq, its final URL, and their targets with them."""
    for seq, url, links, packed in store.execute(
        "SELECT seq, final_url, links, with_fragments FROM pages CROSS JOIN anchors USING (id)"
        " CROSS JOIN contents USING (seq) WHERE length(with_fragments) ORDER BY seq"
    ):
        targets = unpack_links(links)[0]
        yield seq, url, [*dict.fromkeys((targets[at], fragment) for at, fragment, _ in _unpack(packed))]


def pages_without(store: Store) -> int:
    """How many HTML pages were saved in format 1, which kept no anchors."""
    return int(store.one("SELECT count(*) FROM pages WHERE html AND counted AND id NOT IN (SELECT id FROM anchors)"))


def _pack(items: list[Any]) -> bytes:
    return compress(_to_json(items).encode()) if items else b""


def _unpack(packed: bytes) -> Any:
    return json.loads(decompress(packed)) if packed else []
