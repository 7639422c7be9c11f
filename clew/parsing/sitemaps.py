"""Sitemaps: URL sets, indexes, plain lists, RSS and Atom, each with or without gzip."""

import re
from dataclasses import dataclass, field
from typing import Any, Final

from lxml import etree

from clew.models import Response
from clew.parsing.encoding import declared_encoding
from clew.system.codings import DECODING_ERRORS, inflated
from clew.system.textfiles import decode
from clew.urls import WEB_PREFIXES, normalise, resolve

# These three are the limits of the protocol at sitemaps.org.
MAX_BYTES: Final = 52_428_800  # after gzip is undone
MAX_URLS: Final = 50_000
MAX_URL_LENGTH: Final = 2048
# These bound the work that a small file of gzip can cause. Real sitemaps stay well below them.
MAX_DEPTH: Final = 100
MAX_TAGS: Final = 3_000_000
MAX_AMPERSANDS: Final = 1_000_000
MAX_NAME_LENGTH: Final = 500  # with its namespace

_PIECE: Final = 65_536
_ROOTS: Final = frozenset({"urlset", "sitemapindex", "rss", "feed", "rdf"})
_RECORDS: Final = frozenset({"url", "sitemap", "item", "entry"})
_XML_BASE: Final = "{http://www.w3.org/XML/1998/namespace}base"
_GZIP: Final = b"\x1f\x8b"
# All that stands before the root: comments, processing instructions, and a DOCTYPE with its declarations.
_PROLOGUE: Final = re.compile(rb"""(?:[^<]++|<!--.*?-->|<\?[^>]*+>|<!\w(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+)*+""", re.S)
_ROOT: Final = re.compile(rb"<(?:[\w.-]++:)?+([A-Za-z]++)[\s/>]")
_ENTITY: Final = re.compile(r"&[\w.-]++;")
_DECLARED: Final = re.compile(rb"<!--.*?(?:-->|\Z)|<!ENTITY\s++([\w.-]++)", re.S)
_HTML: Final = re.compile(rb"<(?:!doctype\s+html|html|body)[\s>]", re.I)
_URL_LINE: Final = re.compile(rb"https?://\S++", re.I)
_DECLARATION: Final = re.compile(rb"<\?xml[^>]*>")
_AMPERSAND: Final = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.S)
_LISTED: Final = re.compile(rb"(?:^|(?<=\r))[ \t]*(https?://[^\r\n]*)", re.I | re.M)


@dataclass(frozen=True, slots=True)
class Sitemap:
    """Distinct, normalised web URLs. With a `problem`, they are those that could be read in spite of it."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    problem: str | None = None


class _StopError(Exception):
    """Reading ends here, for the reason given."""


def is_sitemap(body: bytes) -> bool:
    """Whether a body starts like a sitemap or a feed. A plain list must be nearly all URLs."""
    start = _gunzip(body[:_PIECE], _PIECE)[0] if body.startswith(_GZIP) else body[: _PIECE + 1]
    cut = len(start) > _PIECE
    start = _as_utf8(start[:_PIECE])
    if start.startswith(b"<"):
        root = _root_of(start)[0]
        return root in _ROOTS and (root != "rdf" or b"/rss/" in start)  # RDF is more often no feed
    lines = [line for line in map(bytes.strip, start.splitlines()[: -1 if cut else None]) if line[:1] not in b"#"]
    return sum(bool(_URL_LINE.fullmatch(line)) for line in lines) > 0.9 * len(lines)


def may_be_unread_sitemap(response: Response) -> bool:
    """Whether a response whose body was not downloaded, being gzip or very large, may be a sitemap."""
    media_type, path = response.media_type, response.url.partition("?")[0].lower()
    if response.failure:
        return response.failure.cause == "too-large" and (media_type.endswith("/xml") or "sitemap" in path)
    named = "gzip" in media_type or media_type.endswith("/xml") or path.endswith(".gz") or "sitemap" in path
    return response.ok and response.body is None and named


def read_sitemap(body: bytes, url: str) -> Sitemap:
    """The URLs in the sitemap that was fetched from `url`. Never raises."""
    found = _Found(url)
    problem = None
    if body.startswith(_GZIP):
        body, problem = _gunzip(body, MAX_BYTES)
    if len(body) > MAX_BYTES:
        body, problem = body[:MAX_BYTES], f"it is larger than {MAX_BYTES:,} bytes"
    body = _as_utf8(body)
    try:
        if body.startswith(b"<"):
            _read_xml(body, found)
        elif _HTML.search(body, 0, _PIECE):  # an error page that opens with a stray message
            raise _StopError("it is not a sitemap")
        else:
            for line in _LISTED.finditer(body):
                if not problem or line.end() < len(body):  # a line that was cut short is another URL
                    found.add_record(line[1].decode(), url, found.pages)
            if not found.pages:
                raise _StopError("it is not a sitemap" if body else "it is empty")
    except _StopError as stop:
        problem = problem or str(stop)
    return Sitemap(list(found.pages), list(found.sitemaps), problem or found.problem)


def _gunzip(data: bytes, limit: int) -> tuple[bytes, str | None]:
    body = bytearray()
    try:
        for piece in inflated((data[at : at + 4096] for at in range(0, len(data), 4096)), gzip=True):
            body += piece
            if len(body) > limit:
                break
    except EOFError:
        return bytes(body), "its gzip is cut short"
    except DECODING_ERRORS:
        return bytes(body), "its gzip is damaged"
    return bytes(body[: limit + 1]), None


def _as_utf8(body: bytes) -> bytes:
    """The text in valid UTF-8, without leading white space or an XML declaration."""
    text = decode(body, "utf-8")[0]
    if "\ufffd" in text:  # the standard demands UTF-8, so a declaration counts only if the bytes are not that
        text = decode(body, declared_encoding(body.lstrip(), is_xml=True))[0]
    body = text.encode().lstrip()
    return body[declaration.end() :].lstrip() if (declaration := _DECLARATION.match(body)) else body


def _root_of(body: bytes) -> tuple[str, int]:
    """The root element's name, in lower case and without a prefix, and where it starts."""
    prologue = _PROLOGUE.match(body)
    assert prologue
    root = _ROOT.match(body, prologue.end())
    return root[1].decode().lower() if root else "", prologue.end()


def _read_xml(body: bytes, found: "_Found") -> None:
    root, start = _root_of(body)
    if root not in _ROOTS:
        raise _StopError("it is not a sitemap")
    # Entities are how XML reads files and fills memory, so the parser never sees where they are declared.
    found.entities = {f"&{match[1].decode()};" for match in _DECLARED.finditer(body, 0, start) if match[1]}
    body = body[start:]
    if body.count(b"<") > MAX_TAGS or body.count(b"&") > MAX_AMPERSANDS:
        raise _StopError("it holds far more markup than a sitemap needs")
    # Many generators forget to escape "&", and a forgiving parser would drop it from the URL.
    body = _AMPERSAND.sub(lambda match: b"&amp;" if match[0] == b"&" else match[0], body)
    target: Any = found
    parser = etree.XMLParser(target=target, recover=True, no_network=True, encoding="utf-8")
    try:
        for at in range(0, len(body), _PIECE):
            parser.feed(body[at : at + _PIECE])
        parser.close()
    except (etree.LxmlError, ValueError):
        raise _StopError("its XML is damaged") from None
    if not found.root:
        raise _StopError("it is not a sitemap")
    if found.open:
        raise _StopError("its XML is damaged or cut short")


class _Found:
    """The URLs so far. As the XML parser's target, it gathers them without building a tree."""

    def __init__(self, url: str) -> None:
        self.pages: dict[str, None] = {}
        self.sitemaps: dict[str, None] = {}
        self.root = ""
        self.open: list[tuple[str, str]] = []  # namespace and name of each element not yet closed
        self.entities: set[str] = set()  # references to those that the file declares, which are never expanded
        self.problem: str | None = None  # one that did not end the reading
        self._bases = [url]  # for the file, and for each element not yet closed
        self._text = ""
        self._link = "", ""  # of the record being read, with its base
        self._translations: list[tuple[str, str]] = []
        self._guid = ""
        self._count = 0

    def add_record(self, text: str, base: str, urls: dict[str, None]) -> None:
        self._count += 1
        if self._count > MAX_URLS:
            raise _StopError(f"it lists more than {MAX_URLS:,} URLs")
        self._add(text, base, urls)

    def _add(self, text: str, base: str, urls: dict[str, None]) -> None:
        text = text.strip()
        if len(text) > MAX_URL_LENGTH:
            self.problem = f"it lists a URL of more than {MAX_URL_LENGTH:,} characters"
        elif not self.entities.isdisjoint(_ENTITY.findall(text)):
            self.problem = "it declares XML entities"
        elif text:
            url = normalise(text) or resolve(base, text)
            if url and url.startswith(WEB_PREFIXES):
                urls[url] = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        namespace, _, name = tag.rpartition("}")
        name = name.lower()
        self.root = self.root or name
        if len(self.open) >= MAX_DEPTH:
            raise _StopError("its XML is nested too deeply")
        if len(tag) > MAX_NAME_LENGTH or (attributes and max(map(len, attributes)) > MAX_NAME_LENGTH):
            raise _StopError("its XML has an overlong name")
        base = self._bases[-1]
        if _XML_BASE in attributes:
            rebased = resolve(base, _value(attributes, _XML_BASE))
            base = rebased if rebased and len(rebased) <= MAX_URL_LENGTH else base
        in_record = bool(self.open) and self.open[-1][1] in _RECORDS
        if name == "link" and in_record and attributes.get("rel", "alternate").lower() == "alternate":
            link = _value(attributes, "href"), base
            if self.open[-1] == (namespace, "entry") and not self._link[0]:
                self._link = link
            elif "hreflang" in attributes:
                self._translations.append(link)
        self.open.append((namespace, name))
        self._bases.append(base)
        self._text = ""

    def data(self, text: str) -> None:
        if len(self._text) <= MAX_URL_LENGTH:
            self._text = (self._text + text).lstrip()

    def end(self, tag: str) -> None:
        if not self.open:
            return
        (namespace, name), base = self.open.pop(), self._bases.pop()
        text, self._text = self._text.strip(), ""
        absolute = text if text.startswith(WEB_PREFIXES) else ""
        if name in _RECORDS and self.open and self.open[-1][1] in (self.root, "channel"):
            # Some indexes leave out <loc>, and some feeds give only a <guid>.
            urls = self.sitemaps if name == "sitemap" else self.pages
            self.add_record(self._link[0] or self._guid or absolute, self._link[1] or base, urls)
            for link in self._translations:
                self._add(*link, urls)
            self._link, self._guid, self._translations = ("", ""), "", []
        # An extension's <image:loc> is in another namespace than its record.
        elif self.open and self.open[-1][0] == namespace and self.open[-1][1] in _RECORDS:
            if name in ("loc", "link") and not self._link[0]:
                self._link = text, base
            elif name == "guid":
                self._guid = absolute

    def close(self) -> None:
        """The parser calls this at the end."""


def _value(attributes: dict[str, str], name: str) -> str:
    """A parser's target is given each ampersand of an attribute still escaped."""
    return attributes.get(name, "").replace("&#38;", "&")
