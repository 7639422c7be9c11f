"""The day on which a page says that it was published. Nothing is guessed from its URL or its prose.

The first of these decides. If the statements of one kind differ, as on a listing, the page has no date.

1. A meta tag such as article:published_time, citation_date or dc.date.
2. datePublished in JSON-LD, then in microdata.
3. A time or abbr element marked as the publication date, then a time element in an article's header.
"""

import json
import re
from collections.abc import Iterator
from datetime import date

from clew.parsing.html import Tree, attribute

_META_NAMES = (  # the most exact first
    "article:published_time", "og:published_time", "citation_publication_date", "citation_date", "dcterms.issued",
    "dc.date.issued", "pubdate", "publishdate", "publish_date", "publish-date", "dcterms.date", "dc.date", "date",
)  # fmt: skip
_DAY = re.compile(r"\s*+(\d{4})(?:[-/](\d\d?)[-/](\d\d?)|(\d\d)(\d\d))(?!\d)", re.ASCII)


def published(tree: Tree, body: bytes) -> str | None:
    """YYYY-MM-DD, from the first kind of statement that the page has.

    A listing states a day for each entry, so a page whose statements of that kind differ has none.
    """
    for statements in _statements(tree, body):
        if statements and (days := set(filter(None, map(_day, statements)))):
            return days.pop() if len(days) == 1 else None
    return None


def _statements(tree: Tree, body: bytes) -> Iterator[list[str]]:
    metas = {(meta.attr("property") or attribute(meta, "name")).lower(): meta for meta in tree.by_tag["meta"]}
    yield from ([attribute(metas[name], "content")] for name in _META_NAMES if name in metas)
    if b"datePublished" in body:  # spares most pages two searches
        scripts = tree.document.select('script[type="application/ld+json" i]')
        yield [value for script in scripts for value in _in_json_ld(script.text)]
        marked = tree.document.select('[itemprop~="datePublished"]')
        yield [
            each.attr("datetime") or each.attr("content") or each.text[:100]
            for each in marked
            if not each.closest('[itemprop~="comment"], [itemprop~="review"]')
        ]
    if times := tree.by_tag["time"] + tree.by_tag["abbr"]:
        yield [
            each.attr("datetime") or attribute(each, "title")
            for each in times
            if each.matches("[pubdate], .published, .dt-published, .entry-date")
        ]
        yield [attribute(each, "datetime") for each in times if each.matches("article header time:not(.updated)")]


def _in_json_ld(text: str) -> list[str]:
    """Only the outermost items speak of the page. Those inside them are its comments, its parts or its sources."""
    try:
        data = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return []
    items = data.get("@graph", data) if isinstance(data, dict) else data
    values = (
        item.get("datePublished") for item in (items if isinstance(items, list) else [items]) if isinstance(item, dict)
    )
    return [value for value in values if isinstance(value, str)]


def _day(statement: str) -> str | None:
    if not (match := _DAY.match(statement)):
        return None
    try:
        return date(*(int(part) for part in match.groups() if part)).isoformat()
    except ValueError:
        return None
