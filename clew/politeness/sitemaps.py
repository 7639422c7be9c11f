"""Sitemaps: URL sets, indexes, plain lists, RSS and Atom, each with or without gzip."""

import codecs
import re
import zlib
from dataclasses import dataclass, field
from typing import Any, Final

import webencodings
from lxml import etree

from clew.textfiles import decode, wide_encoding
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
_ENTITIES: Final = re.compile(rb"<!(?:ENTITY|ATTLIST)", re.I)
_DECLARATION: Final = re.compile(rb"<\?xml[^>]*>")
_ENCODING: Final = re.compile(rb"""encoding\s*=\s*["']([\w.-]+)""")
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


def read_sitemap(body: bytes, url: str) -> Sitemap:
    """The URLs in the sitemap that was fetched from `url`. Never raises."""
    found = _Found(url)
    problem = None
    if body.startswith(b"\x1f\x8b"):
        body, problem = _gunzip(body)
    if len(body) > MAX_BYTES:
        body, problem = body[:MAX_BYTES], f"it is larger than {MAX_BYTES:,} bytes"
    body = _as_utf8(body)
    try:
        if body.startswith(b"<"):
            _read_xml(body, found)
        else:
            for line in _LISTED.finditer(body):
                if not problem or line.end() < len(body):  # a line that was cut short is another URL
                    found.add(line[1].decode(), found.pages)
            if not found.pages:
                raise _StopError("it is not a sitemap" if body else "it is empty")
    except _StopError as stop:
        problem = problem or str(stop)
    return Sitemap(list(found.pages), list(found.sitemaps), problem)


def _gunzip(data: bytes) -> tuple[bytes, str | None]:
    body = bytearray()
    stream = zlib.decompressobj(31)
    try:
        for at in range(0, len(data), 4096):
            piece = data[at : at + 4096]
            while piece and len(body) <= MAX_BYTES:
                if stream.eof:
                    if not piece.startswith(b"\x1f"):
                        return bytes(body), None
                    stream = zlib.decompressobj(31)
                body += stream.decompress(piece, MAX_BYTES + 1 - len(body))
                piece = stream.unused_data
    except zlib.error:
        return bytes(body), "its gzip is damaged"
    return bytes(body), None if stream.eof else "its gzip is cut short"


def _as_utf8(body: bytes) -> bytes:
    """The text in valid UTF-8, without what XML would refuse before its declaration, and without that."""
    if wide_encoding(body):
        body = decode(body).encode()
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    codec = codecs.lookup("cp1252")
    if declaration := _DECLARATION.match(body):
        body = body[declaration.end() :].lstrip()
        if (label := _ENCODING.search(declaration[0])) and (known := webencodings.lookup(label[1].decode())):
            codec = known.codec_info  # not by name: Python does not know all of the web's
    try:
        body.decode()
    except UnicodeDecodeError:
        return codec.decode(body, "replace")[0].encode()
    return body


def _read_xml(body: bytes, found: "_Found") -> None:
    # No sitemap needs entities of its own, and they are how XML reads files and fills memory.
    if _ENTITIES.search(body):
        raise _StopError("it declares XML entities")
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
        self._url = url
        self._text = ""
        self._link = ""  # of the record being read
        self._guid = ""
        self._count = 0

    def add(self, text: str, urls: dict[str, None]) -> None:
        self._count += 1
        if self._count > MAX_URLS:
            raise _StopError(f"it lists more than {MAX_URLS:,} URLs")
        text = text.strip()
        if text and len(text) <= MAX_URL_LENGTH:
            url = normalise(text) or resolve(self._url, text)
            if url and url.startswith(WEB_PREFIXES):
                urls[url] = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        namespace, _, name = tag.rpartition("}")
        name = name.lower()
        if not self.root:
            if name not in _ROOTS:
                raise _StopError("it is not a sitemap")
            self.root = name
        if len(self.open) >= MAX_DEPTH:
            raise _StopError("its XML is nested too deeply")
        if len(tag) > MAX_NAME_LENGTH or (attributes and max(map(len, attributes)) > MAX_NAME_LENGTH):
            raise _StopError("its XML has an overlong name")
        is_entry_link = name == "link" and self.open[-1:] == [(namespace, "entry")]
        if is_entry_link and attributes.get("rel", "alternate") == "alternate":
            self._link = self._link or attributes.get("href", "").replace("&#38;", "&")
        self.open.append((namespace, name))
        self._text = ""

    def data(self, text: str) -> None:
        if len(self._text) <= MAX_URL_LENGTH:
            self._text = (self._text + text).lstrip()

    def end(self, tag: str) -> None:
        if not self.open:
            return
        namespace, name = self.open.pop()
        text, self._text = self._text.strip(), ""
        absolute = text if text.startswith(WEB_PREFIXES) else ""
        if name in _RECORDS and self.open and self.open[-1][1] in (self.root, "channel"):
            # Some indexes leave out <loc>, and some feeds give only a <guid>.
            self.add(self._link or self._guid or absolute, self.sitemaps if name == "sitemap" else self.pages)
            self._link = self._guid = ""
        # An extension's <image:loc> is in another namespace than its record.
        elif self.open and self.open[-1][0] == namespace and self.open[-1][1] in _RECORDS:
            if name in ("loc", "link"):
                self._link = self._link or text
            elif name == "guid":
                self._guid = absolute

    def close(self) -> None:
        """The parser calls this at the end."""
