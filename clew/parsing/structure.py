"""The parts of a page that are read only on demand: its links' text, and an outline to store."""

import re
from html import escape

from turbohtml import Text

from clew.models import Hyperlink, Response
from clew.parsing.html import Tree, attribute
from clew.parsing.links import MAX_LINKS, hyperlink
from clew.parsing.page import content_of, html_of
from clew.parsing.resolving import Resolver, base_of
from clew.parsing.sniffing import Format
from clew.parsing.spacing import one_line
from clew.parsing.text import CLOSE, MARK, OPEN, marked_text

MAX_LINK_TEXT = 200  # characters

_NUMBERED_LINKS = re.compile(rf"{OPEN}{MARK}@(\d+);([^{CLOSE}]*+)")
_NUMBERS = re.compile(rf"{MARK}(?:@\d+;)?")
_NOT_STORED = 'script:not([type$="ld+json"], [type^="math/"]), style, link, input[type=hidden], svg:not(:has(text))'


def outline_of(response: Response) -> str | None:
    """The HTML to store in place of a body: no scripts, styles, drawings or hidden fields. None for XML and binary."""
    form, content, _ = content_of(response)
    if not isinstance(content, Tree):
        return "<pre>" + escape(content) if form is Format.PLAIN else None
    base, room = escape(base_of(content, response.final_url or response.url)[0]), len(response.body or b"")
    for link in content.document.select("a[href]"):
        if (room := room - len(attribute(link, "href"))) < 0:  # an unclosed link repeats in each paragraph after it
            link.attrs.clear()
    return f'<!doctype html><base href="{base}">{content.document.remove(_NOT_STORED).html}'


def hyperlinks_of(response: Response, routes: bool = False) -> list[Hyperlink]:
    """The distinct `a` and `area` elements, in document order. One with no text is named as a screen reader would."""
    tree, base = html_of(response)
    resolver = Resolver(base, tree.encoding)
    anchors, found = tree.document.select("a"), []
    for number, link in enumerate(anchors):
        link.insert(0, Text(f"{MARK}@{number};"))
    texts = {anchors[int(number)]: text for number, text in _NUMBERED_LINKS.findall(marked_text(tree)[2])}
    for link in tree.document.select("a[href], area[href]"):
        href, image = attribute(link, "href"), next(link.iter_elements("img"), link)
        text = one_line(_NUMBERS.sub(" ", texts.get(link, "")))
        text = text or one_line(link.attr("aria-label") or image.attr("alt") or attribute(link, "title"))
        found.append(hyperlink(resolver.target(href, routes)[0], href, text[:MAX_LINK_TEXT]))
    return list(dict.fromkeys(found))[:MAX_LINKS]
