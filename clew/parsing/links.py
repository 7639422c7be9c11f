"""Finding every URL that a page refers to, and how it refers to it."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element

from clew.models import FOLLOWED, NOFOLLOW, Hyperlink, Link, LinkKind
from clew.parsing.css import references
from clew.parsing.flags import MAX_HINT_LENGTH, TURNS, flags_of_anchor, flags_of_rel, flags_of_text
from clew.parsing.html import Tree, attribute
from clew.parsing.navigation import menu_choices
from clew.parsing.resolving import Resolver, fragment_of
from clew.urls import WEB_PREFIXES

MAX_LINKS = 50_000  # distinct ones on a page

_SOURCES = {  # the attributes in which these elements name a URL
    "frame": {"src": LinkKind.FRAME},
    "iframe": {"src": LinkKind.FRAME},
    "script": {"src": LinkKind.SCRIPT},
    "audio": {"src": LinkKind.MEDIA},
    "video": {"src": LinkKind.MEDIA, "poster": LinkKind.IMAGE},
    "track": {"src": LinkKind.MEDIA},
    "embed": {"src": LinkKind.MEDIA},
    "object": {"data": LinkKind.MEDIA},
}
_TAGS = ("a", "area", "img", "source", "input", "link", "meta", "svg", "image", "use", *_SOURCES)

# The attributes of the common lazy loaders, and last the standard one, which then holds only a placeholder.
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-lazyload", "data-echo", "src")
_LAZY_SETS = ("data-srcset", "data-lazy-srcset", "data-original-set", "srcset")
_LAZY_BACKGROUNDS = ("data-bg", "data-background-image", "data-background", "background")
_PLAIN_NAMES = ("src", "srcset", "data-src", "data-srcset")
_BACKGROUNDS = "[data-bg], [data-background-image], [data-background], :is(body, table, td, th)[background]"
_STYLED = "[style*='url(' i], [style*='image-set(' i]"
_NEEDS_ALT = "img:not([aria-label], [aria-labelledby], [aria-hidden=true], [role=presentation], [role=none])"
_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|bmp)(?:[?#]|$)", re.IGNORECASE)  # and not a colour

_PREVIEW = re.compile(r"(?:og|twitter):(?:image|video|audio)(?::(?:url|secure_url|src))?|msapplication-tileimage", re.I)
_HOST_HINTS = frozenset({"dns-prefetch", "preconnect"})  # these name a host, not a resource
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

_REFRESH = re.compile(r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(.+)", re.IGNORECASE | re.DOTALL)
_AT_ONCE = re.compile(r"\s*+\d\b")  # a refresh within ten seconds
# A URL in a srcset. Unless it ends in a comma, descriptors such as "2x" follow.
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)


class LinkReader:
    """Collects one page's links: one for each URL and kind, in document order."""

    def __init__(self, resolver: Resolver, routes: bool) -> None:
        self.links: dict[str | tuple[str, int], Link] = {}  # an anchor by its URL, any other with its kind
        self.spellings: dict[str, str] = {}
        self.canonical: str | None = None
        self.cut = False
        self.markup: set[str] = set()  # as Page.markup
        self.fragments: dict[Hyperlink, None] = {}  # the hyperlinks that have one, without their text
        self._resolver = resolver
        self._routes = routes

    def read(self, tree: Tree, previews: bool = False, menus_of: str | None = None) -> None:
        """`previews` adds og:image and the like. `menus_of`, the page's own URL, adds the choices of its menus."""
        inner_drawings: set[Element] = set()
        for element in tree.document.iter_elements(_TAGS):
            match element.tag:
                case "a" | "area":
                    self._anchor(element)
                case "link":
                    self._link(element)
                case tag if tag == "img" or _is_like_image(element):
                    self._image(element)
                case "source":
                    self.add(element.attr("data-src") or element.attr("src"), LinkKind.MEDIA)
                case "meta" if attribute(element, "http-equiv").lower() == "refresh":
                    self.add(refresh_target(content := attribute(element, "content")), LinkKind.REFRESH)
                    if _AT_ONCE.match(content) and not element.matches("noscript *"):
                        self.markup.add("refresh")
                case "svg" if element not in inner_drawings:
                    inner_drawings.update(element.iter_elements("svg"))
                    self.add(f"data:image/svg+xml,{element.html}", LinkKind.IMAGE)
                case "image" | "use":  # in an inline svg
                    href = element.attr("href") or attribute(element, "xlink:href")
                    if not href.startswith(("#", "data:")):
                        self.add(href, LinkKind.MEDIA)
                case tag:
                    for name, kind in _SOURCES.get(tag, {}).items():
                        self.add(element.attr(name), kind)
        self._styles(tree)
        for meta in tree.by_tag["meta"] if previews else ():
            if _PREVIEW.fullmatch(meta.attr("property") or attribute(meta, "name")):
                self.add(meta.attr("content"), LinkKind.OTHER)
        if menus_of:
            for written, label in islice(menu_choices(tree.document, menus_of, tree.encoding), MAX_LINKS + 1):
                self.add(written, LinkKind.MENU, flags_of_text(label.strip()[:MAX_HINT_LENGTH]))

    def add(self, written: str | None, kind: int, flags: int = 0) -> None:
        """Any link but an anchor. An anchor's empty href leads to the page itself, but an empty src loads nothing."""
        if written and not written.isspace():
            followed = kind in FOLLOWED
            url, malformed, spelling = self._resolver.target(written, self._routes and followed)
            self._merge((url, kind), url, int(kind) | flags | malformed, spelling if followed else None)

    def _anchor(self, element: Element) -> None:
        href = element.attr("href")
        if href is None and (href := element.attr("xlink:href")) is None:  # as in an inline svg
            return
        url, code, spelling = self._resolver.target(href, self._routes)
        self._merge(url, url, code | flags_of_anchor(element), spelling)
        if "#" in href and (link := hyperlink(url, href))[1]:
            if len(self.fragments) < MAX_LINKS:
                self.fragments[link] = None
            else:
                self.cut = True

    def _styles(self, tree: Tree) -> None:
        sheets = [each.text for each in tree.by_tag["style"] if attribute(each, "type").lower() in ("", "text/css")]
        for css in (*sheets, *(attribute(element, "style") for element in tree.document.select(_STYLED))):
            for written, kind in references(css):
                self.add(written, kind)
        for element in tree.document.select(_BACKGROUNDS):
            written = _first(element, _LAZY_BACKGROUNDS) or ""
            urls = [url for url, _ in references(f"background: {written}")]
            for url in [written] if not urls and _FILE.search(written) else urls:
                self.add(url, LinkKind.IMAGE)

    def _link(self, element: Element) -> None:
        href, relations = attribute(element, "href").strip(), attribute(element, "rel")[:MAX_HINT_LENGTH].lower()
        kind = kind_of(relations, element.attr("hreflang"), element.attr("type"))
        for url in srcset_urls(attribute(element, "imagesrcset")) if "preload" in relations else ():
            self.add(url, LinkKind.IMAGE)
        if not href or kind is None:
            return
        if kind != LinkKind.PAGINATION and ("preload" in relations or "prefetch" in relations):
            kind = _PRELOADED.get(attribute(element, "as").lower(), kind)
        self.add(href, kind, flags_of_rel(relations) if kind == LinkKind.PAGINATION else 0)
        if self.canonical is None and "canonical" in relations.split():
            url, malformed, _ = self._resolver.target(href)
            if not malformed and url.startswith(WEB_PREFIXES):
                self.canonical = url

    def _image(self, element: Element) -> None:
        if element.attr("alt") is None and "missing-alt" not in self.markup and element.matches(_NEEDS_ALT):
            self.markup.add("missing-alt")
        # Where a script loads images lazily, src is only a placeholder.
        self.add(_first(element, _LAZY_SOURCES), LinkKind.IMAGE)
        for url in srcset_urls(_first(element, _LAZY_SETS) or ""):
            self.add(url, LinkKind.IMAGE)

    def _merge(self, key: str | tuple[str, int], url: str, code: int, spelling: str | None) -> None:
        if earlier := self.links.get(key):
            nofollow = earlier[1] & code & NOFOLLOW  # it is nofollow only if every link to it is
            self.links[key] = url, (earlier[1] | code) & ~NOFOLLOW | nofollow, earlier[2] + 1
        elif len(self.links) < MAX_LINKS:
            self.links[key] = url, code, 1
        else:
            self.cut = True
            return
        if spelling:
            self.spellings.setdefault(url, spelling)


def _is_like_image(element: Element) -> bool:
    """Whether it is an image input, or a `source` of a picture."""
    if element.tag == "input":
        return attribute(element, "type").lower() == "image"
    return element.tag == "source" and bool(_first(element, _LAZY_SETS))


def _first(element: Element, names: tuple[str, ...]) -> str | None:
    """The first of these attributes that holds a URL, and not a flag such as data-lazy="true"."""
    for name in names:
        if (value := element.attr(name)) and (name in _PLAIN_NAMES or "." in value or "/" in value) and value.strip():
            return value
    return None


def hyperlink(url: str, written: str, text: str = "") -> Hyperlink:
    return url, "" if "#" in url else fragment_of(written), text


def refresh_target(value: str) -> str | None:
    """The URL, as written, in a Refresh header or in the meta tag that stands for one."""
    if not (match := _REFRESH.match(value)):
        return None
    url = match[1]
    return (url[1:].partition(url[0])[0] if url[0] in "'\"" else url).strip()


def kind_of(rel: str, language: str | None, media_type: str | None) -> LinkKind | None:
    """The kind of a link element or of a link in a header, or None if it refers to nothing."""
    relations = set(rel[:MAX_HINT_LENGTH].split())
    if relations and relations <= _HOST_HINTS:
        return None
    if "stylesheet" in relations:
        return LinkKind.STYLE
    if relations & TURNS:
        return LinkKind.PAGINATION
    if relations & _ICONS:
        return LinkKind.IMAGE
    if "modulepreload" in relations:
        return LinkKind.SCRIPT
    is_translation = language and "alternate" in relations and "html" in (media_type or "html").lower()
    return LinkKind.TRANSLATION if is_translation else LinkKind.OTHER


def srcset_urls(srcset: str) -> Iterator[str]:
    """The URLs in a srcset. A comma separates candidates only after white space or at the end of a URL."""
    return (candidate[1].rstrip(",") for candidate in _CANDIDATE.finditer(srcset))
