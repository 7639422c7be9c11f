"""A sitemap of the indexable pages."""

from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape

from clew.errors import ClewError
from clew.reports.audit import Audit
from clew.reports.links import Graph
from clew.settings import Settings
from clew.store.database import Store
from clew.system.files import write_text
from clew.urls import split

MAX_URLS = 50_000  # in one file, by the protocol
MAX_LENGTH = 2_048  # of a URL, likewise


def sitemap(store: Store, settings: Settings, path: Path | None) -> str:
    """Its text. Past the limit that is an index, for the top of the site, of files that are written beside `path`."""
    indexable = (quote(url, "%/:?&=#+,;@!$'()*") for url in Audit(Graph(store), settings).addresses())
    urls = [url for url in dict.fromkeys(indexable) if len(url) <= MAX_LENGTH]
    if not urls:
        raise ClewError("No page is indexable, and a sitemap may not be empty. The report's audit says why.")
    if len(urls) <= MAX_URLS:
        return _xml("urlset", "url", urls)
    if not path:
        raise ClewError(f"{len(urls):,} pages need several sitemaps: use export sitemap --output sitemap.xml.")
    top, parts = settings.base_url or f"{split(urls[0]).origin}/", []
    for number, at in enumerate(range(0, len(urls), MAX_URLS), 1):
        write_text(part := path.with_stem(f"{path.stem}-{number}"), [_xml("urlset", "url", urls[at : at + MAX_URLS])])
        parts.append(top + quote(part.name))
    return _xml("sitemapindex", "sitemap", parts)


def _xml(root: str, item: str, urls: list[str]) -> str:
    items = "".join(f"  <{item}><loc>{escape(url)}</loc></{item}>\n" for url in urls)
    opening = f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{opening}\n{items}</{root}>\n'
