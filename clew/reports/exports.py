"""The store as rows, streamed. An export's fields are listed apart from its rows, which may be none."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

from clew.models import KIND_MASK, NEXT_PAGE, NOFOLLOW, LinkKind
from clew.parsing.structure import hyperlinks_of
from clew.parsing.structured import structured_data_of
from clew.reports.anchors import Anchors
from clew.reports.audit import Audit
from clew.reports.health import Health, Targets
from clew.reports.links import Graph
from clew.reports.vocabulary import collocations, word_counts
from clew.settings import Settings
from clew.store import anchors, graph, urls
from clew.store import exports as stored
from clew.store.codec import plain_text, unpack_links
from clew.store.database import Store
from clew.store.pages import response
from clew.text.pages import page_texts
from clew.traps.families import title

Row = dict[str, Any]


def pages(store: Store, settings: Settings) -> Iterator[Row]:
    """Every page that answered, error pages included, in crawl order."""
    site = Graph(store)
    (in_links, pagerank), indexable = site.ranks(), Audit(site, settings).indexable
    for row in stored.pages(store):
        id = row["redirects"]
        yield row | {
            "load_time": row["load_time"] and round(row["load_time"], 4),
            "parse_time": row["parse_time"] and round(row["parse_time"], 5),
            "fetched_at": _moment(row["fetched_at"]),
            "reused": bool(row["reused"]),
            "redirects": _redirects(store, id, row["url"]) if row["url"] != row["final_url"] else [],
            "headers": _joined(json.loads(row["headers"])),
            "in_links": int(in_links[id]),
            "indexable": bool(indexable[id]),
            "pagerank": float(pagerank[id]),
        }


def _joined(pairs: list[list[str]]) -> dict[str, str]:
    """The values of a repeated header are one list, as RFC 9110 has it."""
    headers: dict[str, str] = {}
    for name, value in pairs:
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _redirects(store: Store, id: int, first: str) -> list[str]:
    """The URLs that redirected on the way from `first` to a page, in order."""
    chain: list[str] = []
    for row, parent in pairwise(graph.ancestors(store, id)):
        if parent.target != row.id or first in chain:
            break
        chain.insert(0, parent.url)
    return chain if first in chain else [first]


def documents(store: Store, settings: Settings) -> Iterator[Row]:
    """The unique pages that hold text, in crawl order, as an indexer wants them."""
    for row, page in zip(stored.documents(store), page_texts(store, settings), strict=True):
        source = response(store, page.stored.id)
        yield row | {
            "fetched_at": _moment(row["fetched_at"]),
            "metadata": json.loads(row["metadata"]),
            "text": plain_text(row["text"]),
            "main_text": page.main_text.decode(errors="replace"),
            "markdown": None if page.lacks_markup else page.markdown,
            "language": page.language,
            "published": page.byline.published,
            "author": page.byline.author,
            "hash": page.hash,
            "listing": page.is_listing,
            "structured": structured_data_of(source) if source else None,
        }


def changed_documents(old: Store, new: Store, settings: Settings) -> Iterator[Row]:
    """The documents that the older crawl lacks, or has with other content."""

    def digest(row: Row) -> int:
        names = ("url", "title", "metadata", "main_text", "markdown", "published", "author", "structured")
        return hash(json.dumps([row[name] for name in names], sort_keys=True))

    known = set(map(digest, documents(old, settings)))
    return (row for row in documents(new, settings) if digest(row) not in known)


def skipped(store: Store, settings: Settings) -> Iterator[Row]:
    """Every URL that was refused, is not in the corpus, or failed."""
    for row in stored.skipped(store):
        yield row | {"trap": bool(row["trap"]), "family": row["family"] and title(row["family"])}


def links(store: Store, settings: Settings) -> Iterator[Row]:
    """Each page's links, once for each target, kind and fragment, with what became of the target."""
    targets = Targets(store)
    fragments = Anchors(store, targets)

    @lru_cache(20_000)  # saves 32% of the export
    def target(id: int) -> tuple[str, str, int | None, int, str | None]:
        row, known = urls.get(store, id), Health(targets.health[id]).name.lower() if targets.has_health[id] else None
        return row.url, row.fate, row.status, row.internal, known

    kinds = [kind.name.lower() for kind in LinkKind]
    for seq, _, packed in graph.links(store):
        source = graph.page_url(store, seq)
        texts: dict[tuple[int, int], dict[str, str]] = {}  # by fragment
        for label in anchors.labels(store, seq, hyperlinks_of):
            found = texts.setdefault((label.target, LinkKind.ANCHOR), {})
            found[label.fragment] = found.get(label.fragment) or label.text
        codes: dict[tuple[int, int], int] = {}
        for id, code in zip(*unpack_links(packed), strict=True):
            codes.setdefault((id, code & KIND_MASK), code)
        for (id, kind), code in codes.items():
            url, fate, status, internal, known = target(id)
            for fragment, text in texts.get((id, kind), {"": ""}).items():
                fault = fragment and fragments.fault(id, fragment)
                yield {
                    "source": source, "target": url, "kind": kinds[kind], "internal": internal == 1,
                    "nofollow": bool(code & NOFOLLOW), "pagination": bool(code & NEXT_PAGE), "fate": fate,
                    "status": status, "health": fault.name.lower() if fault else known, "text": text,
                    "fragment": fragment,
                }  # fmt: skip


def words(store: Store, settings: Settings) -> Iterator[Row]:
    """Every counted word, the commonest first."""
    return ({"word": word, "count": count} for word, count in word_counts(store, settings))


def phrases(store: Store, settings: Settings) -> Iterator[Row]:
    for phrase, count, score in collocations(store, settings):
        yield {"phrase": phrase, "count": count, "score": score}


def _moment(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None


# Name a new export in FIELDS, cli/reading.py and web/openapi.json too. The library offers it at once, and the Downloads
# tab once it has a line in web/templates/downloads.html.
EXPORTS = {export.__name__: export for export in (pages, skipped, links, words, phrases, documents)}
FIELDS = {  # the keys of each export's rows in order, for the header of a CSV file that may have no rows
    "pages": "url final_url status depth title words kind content_type size out_links nodes load_time parse_time"
    " fetched_at reused original redirects headers in_links indexable pagerank",
    "skipped": "url rule reason trap fate family",
    "links": "source target kind internal nofollow pagination fate status health text fragment",
    "words": "word count",
    "phrases": "phrase count score",
    "documents": "url title depth kind original words content_type fetched_at metadata text main_text markdown"
    " language published author hash listing structured",
}
