"""The exports: streams of rows, a folder of Markdown files and a sitemap. Those to archives are in freezing.py."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from xml.sax.saxutils import escape

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from clew.archives.built import NO_ADDRESS
from clew.errors import ClewError
from clew.models import KIND_MASK, NEXT_PAGE, NOFOLLOW, LinkKind
from clew.parsing.structure import hyperlinks_of
from clew.parsing.structured import structured_data_of
from clew.reports.anchors import Anchors
from clew.reports.audit import Audit
from clew.reports.health import Health, Targets
from clew.reports.links import Graph
from clew.reports.vocabulary import collocations, word_counts
from clew.settings import Settings
from clew.store import anchors, graph, texts, urls
from clew.store import exports as stored
from clew.store.codec import plain_text, unpack_links
from clew.store.database import Store
from clew.store.pages import response
from clew.system.files import new_folder, write_text
from clew.text.pages import PageText, page_texts
from clew.traps.families import title
from clew.urls import split

MAX_SITEMAP_URLS, MAX_SITEMAP_URL_LENGTH = 50_000, 2_048  # by the protocol
MAX_NAME_BYTES = 100  # of a Markdown file, which leaves room for the folder within Windows' 260 characters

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
            "hash": xxh3_128_hexdigest(page.main_text),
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
        labels: dict[tuple[int, int], dict[str, str]] = {}  # by fragment
        for label in anchors.labels(store, seq, hyperlinks_of):
            found = labels.setdefault((label.target, LinkKind.ANCHOR), {})
            found[label.fragment] = found.get(label.fragment) or label.text
        codes: dict[tuple[int, int], int] = {}
        for id, code in zip(*unpack_links(packed), strict=True):
            codes.setdefault((id, code & KIND_MASK), code)
        for (id, kind), code in codes.items():
            url, fate, status, internal, known = target(id)
            for fragment, text in labels.get((id, kind), {"": ""}).items():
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


def write_markdown(store: Store, settings: Settings, folder: Path) -> int:
    """Write into a new or empty folder, and return the number of files."""
    with new_folder(folder) as draft:
        for page in page_texts(store, settings):
            (draft / file_name(page.stored.url)).write_bytes(_markdown_file(page).encode())
    return texts.count(store)


def file_name(url: str) -> str:
    """The URL's letters and digits, and a hash of it all. So no name leaves the folder, names a device or is taken."""
    words = re.findall(r"[^\W_]+", unquote(url.partition("://")[2]).lower())
    readable = "-".join(words).encode()[:MAX_NAME_BYTES].decode(errors="ignore").rstrip("-") or "page"
    return f"{readable}-{xxh3_64_hexdigest(url.encode())}.md"


def _markdown_file(page: PageText) -> str:
    stored = page.stored
    facts = {"url": stored.url, "title": stored.title, "language": page.language} | page.byline._asdict()
    front = "".join(f"{name}: {_yaml_string(value)}\n" for name, value in facts.items() if value)
    return f"---\n{front}---\n\n{page.markdown}\n"


def _yaml_string(value: str) -> str:
    """A JSON string is a YAML one too, once the characters that YAML forbids or reads as line ends are escaped."""
    return json.dumps(value, ensure_ascii=not value.isprintable())


def sitemap(store: Store, settings: Settings, path: Path | None) -> str:
    """Its text. Past the limit that is an index, for the top of the site, of files that are written beside `path`."""
    indexable = (quote(url, "%/:?&=#+,;@!$'()*") for url in Audit(Graph(store), settings).addresses())
    urls = [url for url in dict.fromkeys(indexable) if len(url) <= MAX_SITEMAP_URL_LENGTH]
    if not urls:
        raise ClewError("No page is indexable, and a sitemap may not be empty. The report's audit says why.")
    if settings.base_url == NO_ADDRESS:
        raise ClewError("A sitemap needs the site's address: check the folder again with --base-url.")
    if len(urls) <= MAX_SITEMAP_URLS:
        return _sitemap_xml("urlset", "url", urls)
    if not path:
        raise ClewError(f"{len(urls):,} pages need several sitemaps: use export sitemap --output sitemap.xml.")
    top, parts = settings.base_url or f"{split(urls[0]).origin}/", []
    for number, at in enumerate(range(0, len(urls), MAX_SITEMAP_URLS), 1):
        part = path.with_stem(f"{path.stem}-{number}")
        write_text(part, [_sitemap_xml("urlset", "url", urls[at : at + MAX_SITEMAP_URLS])])
        parts.append(top + quote(part.name))
    return _sitemap_xml("sitemapindex", "sitemap", parts)


def _sitemap_xml(root: str, item: str, urls: list[str]) -> str:
    items = "".join(f"  <{item}><loc>{escape(url)}</loc></{item}>\n" for url in urls)
    opening = f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{opening}\n{items}</{root}>\n'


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
