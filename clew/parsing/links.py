"""Finding every URL that a page refers to, and how it refers to it."""

import re
from collections.abc import Iterator

from lxml import etree

from clew.model import LAST_FOLLOWED, NEXT_PAGE, NOFOLLOW, Link, LinkKind
from clew.parsing.html import Element, Tree
from clew.parsing.paging import turns_page
from clew.parsing.resolving import Resolver, inline_url
from clew.urls import WEB_PREFIXES

MAX_LINKS = 50_000  # distinct ones on a page

_SOURCES = {  # elements that name a URL in one attribute
    "frame": ("src", LinkKind.FRAME),
    "iframe": ("src", LinkKind.FRAME),
    "script": ("src", LinkKind.SCRIPT),
    "audio": ("src", LinkKind.MEDIA),
    "video": ("src", LinkKind.MEDIA),
    "track": ("src", LinkKind.MEDIA),
    "embed": ("src", LinkKind.MEDIA),
    "object": ("data", LinkKind.MEDIA),
}
_TAGS = ("a", "area", "img", "source", "input", "link", "meta", "svg", *_SOURCES)
_ANCHOR = int(LinkKind.ANCHOR)

_TURNS = frozenset({"next", "prev", "previous"})
_HINTS = frozenset({"dns-prefetch", "preconnect"})  # these name a host, not a resource
_ICONS = frozenset({"icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon", "image_src"})
_PRELOADED = {
    "image": LinkKind.IMAGE,
    "script": LinkKind.SCRIPT,
    "style": LinkKind.STYLE,
    "font": LinkKind.MEDIA,
    "audio": LinkKind.MEDIA,
    "video": LinkKind.MEDIA,
    "track": LinkKind.MEDIA,
}

_REFRESH = re.compile(r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.+)", re.IGNORECASE | re.DOTALL)
_CANDIDATE = re.compile(r"[^\s,]\S*+", re.ASCII)
_DESCRIPTORS = re.compile(r"(?:[^,(]++|\([^)]*+\)?)*+")


class LinkReader:
    """Collects one page's links: one for each URL and kind, in document order."""

    def __init__(self, resolver: Resolver) -> None:
        self.spellings: dict[str, str] = {}
        self.canonical: str | None = None
        self.cut = False
        self._target = resolver.target
        self._found: dict[tuple[str, int], Link] = {}
        self._inner_drawings: set[Element] = set()

    def links(self) -> list[Link]:
        return list(self._found.values())

    def read(self, tree: Tree) -> None:
        for element in tree.find(*_TAGS):
            tag = element.tag
            if tag == "a" or tag == "area":
                self._anchor(element)
            elif tag == "link":
                self._link(element)
            elif tag == "meta":
                self._refresh(element)
            elif tag == "img":
                self._image(element)
            elif tag == "svg":
                self._drawing(element)
            else:
                self._embedded(element, tag)

    def _anchor(self, element: Element) -> None:
        attributes = dict(element.items())
        href = attributes.get("href")
        if href is None:
            return
        flags = NEXT_PAGE if turns_page(element, attributes) else 0
        if "rel" in attributes:
            relations = attributes["rel"].lower().replace(",", " ").split()
            if "nofollow" in relations:
                flags |= NOFOLLOW
            if not _TURNS.isdisjoint(relations):
                flags |= NEXT_PAGE
        self._add(href, _ANCHOR, flags)

    def _link(self, element: Element) -> None:
        href = element.get("href", "").strip()
        relations = set(element.get("rel", "").lower().split())
        if not href or (relations and relations <= _HINTS):
            return
        if "stylesheet" in relations:
            self._add(href, LinkKind.STYLE)
        elif relations & _TURNS:
            self._add(href, LinkKind.PAGINATION, NEXT_PAGE | (NOFOLLOW if "nofollow" in relations else 0))
        elif relations & _ICONS:
            self._add(href, LinkKind.IMAGE)
        elif "modulepreload" in relations:
            self._add(href, LinkKind.SCRIPT)
        else:
            self._add(href, _PRELOADED.get(element.get("as", "").lower(), LinkKind.OTHER))
        if "canonical" in relations and self.canonical is None:
            url, malformed, _ = self._target(href)
            if not malformed and url.startswith(WEB_PREFIXES):
                self.canonical = url

    def _refresh(self, element: Element) -> None:
        if element.get("http-equiv", "").lower() != "refresh":
            return
        if match := _REFRESH.match(element.get("content", "")):
            url = match[1]
            self._add_source(url[1:].partition(url[0])[0] if url[0] in "'\"" else url, LinkKind.REFRESH)

    def _image(self, element: Element) -> None:
        # Where a script loads images lazily, src is only a placeholder.
        self._add_source(element.get("data-src", "").strip() or element.get("src"), LinkKind.IMAGE)
        if srcset := element.get("data-srcset") or element.get("srcset"):
            for url in srcset_urls(srcset):
                self._add(url, LinkKind.IMAGE)

    def _drawing(self, element: Element) -> None:
        if element not in self._inner_drawings:
            self._inner_drawings.update(element.iterdescendants("svg"))
            content = etree.tostring(element, encoding="utf-8", with_tail=False)
            self._record(inline_url("image/svg+xml", content), LinkKind.IMAGE, 0)

    def _embedded(self, element: Element, tag: str) -> None:
        if tag == "input":
            if element.get("type", "").lower() == "image":
                self._image(element)
        elif tag == "source":
            if element.get("srcset") or element.get("data-srcset"):
                self._image(element)
            else:
                self._add_source(element.get("data-src") or element.get("src"), LinkKind.MEDIA)
        else:
            attribute, kind = _SOURCES[tag]
            self._add_source(element.get(attribute), kind)
            if tag == "video":
                self._add_source(element.get("poster"), LinkKind.IMAGE)

    def _add_source(self, written: str | None, kind: int) -> None:
        """An empty href leads to the page itself, but an empty src loads nothing."""
        if written and not written.isspace():
            self._add(written, kind)

    def _add(self, written: str, kind: int, flags: int = 0) -> None:
        followed = kind <= LAST_FOLLOWED
        url, malformed, spelling = self._target(written, followed)
        self._record(url, kind, flags | malformed)
        if spelling and followed and (url, kind) in self._found:
            self.spellings.setdefault(url, spelling)

    def _record(self, url: str, kind: int, flags: int) -> None:
        key = url, kind
        if earlier := self._found.get(key):
            # One plain link is leave enough to follow it.
            nofollow = earlier[1] & flags & NOFOLLOW
            self._found[key] = url, (earlier[1] | flags) & ~NOFOLLOW | nofollow, earlier[2] + 1
        elif len(self._found) < MAX_LINKS:
            self._found[key] = url, kind | flags, 1
        else:
            self.cut = True


def srcset_urls(srcset: str) -> Iterator[str]:
    """The URLs in a srcset. A comma parts candidates only after white space or at the end of a URL."""
    at = 0
    while candidate := _CANDIDATE.search(srcset, at):
        yield candidate[0].rstrip(",")
        at = candidate.end()
        if not candidate[0].endswith(",") and (descriptors := _DESCRIPTORS.match(srcset, at)):
            at = descriptors.end()
