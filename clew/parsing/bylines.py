"""When a page says that it was published, and by whom."""

import re
from collections.abc import Iterator
from html import escape, unescape
from itertools import islice, pairwise
from typing import NamedTuple

from turbohtml import Document, Node, Text
from turbohtml.extract import DateExtraction, dates

from clew.parsing.html import attribute
from clew.parsing.spacing import one_line
from clew.parsing.structured import json_ld, things_in

TEXTS_BEFORE, TEXTS_AFTER, BYLINE_LENGTH = 6, 25, 60  # a byline is among the short texts around the headline
MAX_NAME = 80  # characters

_OF_OTHERS = """
    :is(#comments, .comments, .comment, .comment-list, [itemprop=comment], [itemprop=review], aside, nav):not(:has(h1)),
    meta:is([property*=modified], [name*=modified], [property*=updated]), style, svg, script:not([type$="ld+json"])
"""
_STATED = DateExtraction(original=True, extensive_search=False)
_DAY = re.compile(r"\d[-./]\d\d?[-./]\d|\b\d\d?\b.{0,15}\b(?:19|20)\d\d\b")
_UPDATED = re.compile("updated|modified|edited", re.IGNORECASE)
_AUTHORS = "[itemprop~=author] [itemprop=name], [rel~=author], [itemprop~=author], .author-name, .author, .username"
_LABEL = re.compile(r"^(?:(?:written |posted )?by|author):? ", re.IGNORECASE)
_NO_NAME = re.compile(r"[/@:]|^\W*\d*$|\b(?:posts|author|admin|undefined|updated)\b", re.IGNORECASE)


class Byline(NamedTuple):
    published: str | None  # YYYY-MM-DD
    author: str | None


def byline_of(document: Document, is_listing: bool) -> Byline:
    """Readers' comments and sidebars are taken out of the tree first, as their dates and names are not the page's."""
    document.remove(_OF_OTHERS)
    if is_listing:  # whose entries have their own dates and authors
        document.prune("head, script")
    near = _near_headline(document)
    names = (_LABEL.sub("", one_line(name)) for name in _authors(document, near))
    author = next((name for name in names if len(name) <= MAX_NAME and not _NO_NAME.search(name)), None)
    return Byline(_published(document, near), author)


def _near_headline(document: Document) -> list[str]:
    if not (h1 := document.select_one("h1")):
        return []
    for time in document.select("time[datetime]"):
        time.text = attribute(time, "datetime")[:10]
    texts = (*islice(_texts(h1.following), TEXTS_AFTER), *islice(_texts(h1.preceding), TEXTS_BEFORE))
    return [text for text in texts if len(text) <= BYLINE_LENGTH]


def _texts(nodes: Iterator[Node]) -> Iterator[str]:
    return (text for node in nodes if isinstance(node, Text) and (text := node.data.strip()))


def _published(document: Document, near: list[str]) -> str | None:
    """The page's metadata, then its byline, then an element marked as a date."""
    document.remove("time:not([pubdate], [itemprop], [class*=publish], .entry-date, article *, [class*=post] *)")
    stated = dates(document.html.replace("dateModified", ""), _STATED)
    if stated and stated.signal != "time":
        return stated.date
    for previous, text in pairwise(["", *near]):
        is_day = _DAY.search(text) and not _UPDATED.search(previous[-12:] + text)
        if is_day and (found := dates(f"<p>{escape(text)}", DateExtraction(original=True))):
            return found.date
    return stated.date if stated and not any(map(_UPDATED.search, near)) else None


def _authors(document: Document, near: list[str]) -> Iterator[str]:
    """Each statement of the author, the most exact first."""
    items = list(things_in(list(json_ld(document))))
    by_id = {str(item.get("@id")): item.get("name") for item in items if "@id" in item}
    for item in items:
        names = [each.get("name") or by_id.get(str(each.get("@id"))) for each in things_in(item.get("author"))]
        yield unescape(", ".join(name for name in names or [item.get("author")] if isinstance(name, str)))
    for name in ("citation_author", "author", "dc.creator"):
        yield ", ".join(dict.fromkeys(meta.attr("content") or "" for meta in document.select(f'meta[name="{name}" i]')))
    for selector in _AUTHORS.split(", "):
        yield from (each.attr("content") or each.text for each in document.select(selector)[:1])
    for text, following in pairwise([*near, ""]):
        if match := re.match(r"(?:Written by|Posted by|By|by):?(?: ([A-Z][^|•·\d]*)|$)", text):
            yield match[1] or following
