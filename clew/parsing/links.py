"""Finding every URL that a page refers to, and how it refers to it."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element, Text

from clew.models import FOLLOWED, NEXT_PAGE, NOFOLLOW, Hyperlink, Link, LinkKind
from clew.parsing.css import references
from clew.parsing.html import Tree, attribute
from clew.parsing.navigation import menu_choices, script_redirects
from clew.parsing.paging import MAX_CLASS, MAX_LABEL, flags_of_text, is_next_class, is_next_label
from clew.parsing.resolving import Resolver, fragment_of
from clew.urls import WEB_PREFIXES

MAX_LINKS = 50_000  # distinct ones on a page
MAX_RELATIONS = 200  # characters of a rel attribute that are read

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

_REFRESH = re.compile(r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(.+)", re.IGNORECASE | re.DOTALL)
_AT_ONCE = re.compile(r"\s*+\d\b")  # a refresh within ten seconds
_CANDIDATE = re.compile(r"[^\s,]\S*+", re.ASCII)
_DESCRIPTORS = re.compile(r"(?:[^,(]++|\([^)]*+\)?)*+")


class LinkReader:
    """Collects one page's links: one for each URL and kind, in document order."""

    def __init__(self, resolver: Resolver, routes: bool) -> None:
        self.spellings: dict[str, str] = {}
        self.canonical: str | None = None
        self.cut = False
        self.markup: set[str] = set()  # as Page.markup
        self.fragments: dict[Hyperlink, None] = {}  # the hyperlinks that have one, without their text
        self._resolver = resolver
        self._routes = routes
        self._found: dict[str | tuple[str, int], Link] = {}  # an anchor by its URL, any other with its kind
        self._inner_drawings: set[Element] = set()

    def links(self) -> list[Link]:
        return list(self._found.values())

    def read(self, tree: Tree) -> None:
        for element in tree.document.iter_elements(_TAGS):
            tag = element.tag
            if tag in ("a", "area"):
                self._anchor(element)
            elif tag == "img":
                self._image(element)
            elif tag == "link":
                self._link(element)
            elif tag == "meta":
                self._refresh(element)
            elif tag == "svg":
                self._drawing(element)
            else:
                self._embedded(element, tag)
        self._styles(tree)

    def read_script_redirects(self, tree: Tree) -> None:
        for written in script_redirects(tree.document):
            self._add(written, LinkKind.REFRESH)

    def read_previews(self, tree: Tree) -> None:
        for meta in tree.by_tag["meta"]:
            if _PREVIEW.fullmatch(meta.attr("property") or attribute(meta, "name")):
                self._add_source(meta.attr("content"), LinkKind.OTHER)

    def read_menus(self, tree: Tree, url: str) -> None:
        for written, label in islice(menu_choices(tree.document, url, tree.encoding), MAX_LINKS + 1):
            self._add(written, LinkKind.MENU, flags_of_text(label.strip()[:MAX_CLASS]))

    def _anchor(self, element: Element) -> None:
        href = element.attr("href")
        if href is None and (href := element.attr("xlink:href")) is None:  # as in an inline svg
            return
        url, code, spelling = self._resolver.target(href, self._routes)
        code |= flags_of_text(element.text.strip()[:MAX_CLASS])
        if len(element) > 1 and type(first := element[0]) is Text:  # "Log out", and then the user's name
            code |= flags_of_text(first.data.strip()[:MAX_CLASS])
        if len(element.attrs) > 1:
            code |= _anchor_flags(element)
        self._merge(url, url, code, spelling)
        if "#" in href and (link := hyperlink(url, href))[1]:
            if len(self.fragments) < MAX_LINKS:
                self.fragments[link] = None
            else:
                self.cut = True

    def _styles(self, tree: Tree) -> None:
        sheets = [each.text for each in tree.by_tag["style"] if attribute(each, "type").lower() in ("", "text/css")]
        for css in (*sheets, *(attribute(element, "style") for element in tree.document.select(_STYLED))):
            for written, kind in references(css):
                self._add(written, kind)
        for element in tree.document.select(_BACKGROUNDS):
            written = _first(element, _LAZY_BACKGROUNDS) or ""
            for url, _ in references(f"background: {written}") or [(written, LinkKind.IMAGE)] * bool(
                _FILE.search(written)
            ):
                self._add(url, LinkKind.IMAGE)

    def _link(self, element: Element) -> None:
        href, relations = attribute(element, "href").strip(), attribute(element, "rel")[:MAX_RELATIONS].lower()
        kind = kind_of(relations, element.attr("hreflang"), element.attr("type"))
        for url in srcset_urls(attribute(element, "imagesrcset")) if "preload" in relations else ():
            self._add(url, LinkKind.IMAGE)
        if not href or kind is None:
            return
        if kind == LinkKind.PAGINATION:
            self._add(href, kind, flags_of(relations))
        elif "preload" in relations or "prefetch" in relations:
            self._add(href, _PRELOADED.get(attribute(element, "as").lower(), kind))
        else:
            self._add(href, kind)
        if self.canonical is None and "canonical" in relations.split():
            url, malformed, _ = self._resolver.target(href)
            if not malformed and url.startswith(WEB_PREFIXES):
                self.canonical = url

    def _refresh(self, element: Element) -> None:
        if attribute(element, "http-equiv").lower() == "refresh":
            self._add_source(refresh_target(content := attribute(element, "content")), LinkKind.REFRESH)
            if _AT_ONCE.match(content) and not element.matches("noscript *"):
                self.markup.add("refresh")

    def _image(self, element: Element) -> None:
        if element.attr("alt") is None and "missing-alt" not in self.markup and element.matches(_NEEDS_ALT):
            self.markup.add("missing-alt")
        # Where a script loads images lazily, src is only a placeholder.
        self._add_source(_first(element, _LAZY_SOURCES), LinkKind.IMAGE)
        if srcset := _first(element, _LAZY_SETS):
            for url in srcset_urls(srcset):
                self._add(url, LinkKind.IMAGE)

    def _drawing(self, element: Element) -> None:
        if element not in self._inner_drawings:
            self._inner_drawings.update(element.iter_elements("svg"))
            self._add(f"data:image/svg+xml,{element.html}", LinkKind.IMAGE)

    def _embedded(self, element: Element, tag: str) -> None:
        if tag == "input":
            if attribute(element, "type").lower() == "image":
                self._image(element)
        elif tag in ("image", "use"):  # in an inline svg
            if not (href := element.attr("href") or attribute(element, "xlink:href")).startswith(("#", "data:")):
                self._add_source(href, LinkKind.MEDIA)
        elif tag == "source":
            if _first(element, _LAZY_SETS):
                self._image(element)
            else:
                self._add_source(element.attr("data-src") or element.attr("src"), LinkKind.MEDIA)
        else:
            name, kind = _SOURCES[tag]
            self._add_source(element.attr(name), kind)
            if tag == "video":
                self._add_source(element.attr("poster"), LinkKind.IMAGE)

    def _add_source(self, written: str | None, kind: int) -> None:
        """An empty href leads to the page itself, but an empty src loads nothing."""
        if written and not written.isspace():
            self._add(written, kind)

    def _add(self, written: str, kind: int, flags: int = 0) -> None:
        followed = kind in FOLLOWED
        url, malformed, spelling = self._resolver.target(written, self._routes and followed)
        self._merge((url, kind), url, int(kind) | flags | malformed, spelling if followed else None)

    def _merge(self, key: str | tuple[str, int], url: str, code: int, spelling: str | None) -> None:
        if earlier := self._found.get(key):
            nofollow = earlier[1] & code & NOFOLLOW  # it is nofollow only if every link to it is
            self._found[key] = url, (earlier[1] | code) & ~NOFOLLOW | nofollow, earlier[2] + 1
        elif len(self._found) < MAX_LINKS:
            self._found[key] = url, code, 1
        else:
            self.cut = True
            return
        if spelling:
            self.spellings.setdefault(url, spelling)


def _first(element: Element, names: tuple[str, ...]) -> str | None:
    """The first of these attributes that holds a URL, and not a flag such as data-lazy="true"."""
    for name in names:
        if (value := element.attr(name)) and (name in _PLAIN_NAMES or "." in value or "/" in value) and value.strip():
            return value
    return None


def _anchor_flags(element: Element) -> int:
    flags = flags_of(rel[:MAX_RELATIONS]) if (rel := element.attr("rel")) else 0
    if ((names := element.attr("class")) and is_next_class(names[:MAX_CLASS])) or (
        (label := element.attr("aria-label")) and is_next_label(label[: MAX_LABEL + 1])
    ):
        flags |= NEXT_PAGE
    return flags


def hyperlink(url: str, written: str, text: str = "") -> Hyperlink:
    return url, "" if "#" in url else fragment_of(written), text


def flags_of(rel: str) -> int:
    relations = rel.lower().replace(",", " ").split()
    return (NOFOLLOW if "nofollow" in relations else 0) | (0 if _TURNS.isdisjoint(relations) else NEXT_PAGE)


def refresh_target(value: str) -> str | None:
    """The URL, as written, in a Refresh header or in the meta tag that stands for one."""
    if not (match := _REFRESH.match(value)):
        return None
    url = match[1]
    return (url[1:].partition(url[0])[0] if url[0] in "'\"" else url).strip()


def kind_of(rel: str, language: str | None, media_type: str | None) -> LinkKind | None:
    """The kind of a link element or of a link in a header, or None if it refers to nothing."""
    relations = set(rel[:MAX_RELATIONS].split())
    if relations and relations <= _HINTS:
        return None
    if "stylesheet" in relations:
        return LinkKind.STYLE
    if relations & _TURNS:
        return LinkKind.PAGINATION
    if relations & _ICONS:
        return LinkKind.IMAGE
    if "modulepreload" in relations:
        return LinkKind.SCRIPT
    is_translation = language and "alternate" in relations and "html" in (media_type or "html").lower()
    return LinkKind.TRANSLATION if is_translation else LinkKind.OTHER


def srcset_urls(srcset: str) -> Iterator[str]:
    """The URLs in a srcset. A comma separates candidates only after white space or at the end of a URL."""
    at = 0
    while candidate := _CANDIDATE.search(srcset, at):
        yield candidate[0].rstrip(",")
        at = candidate.end()
        if not candidate[0].endswith(",") and (descriptors := _DESCRIPTORS.match(srcset, at)):
            at = descriptors.end()
