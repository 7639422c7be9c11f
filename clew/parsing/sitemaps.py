"""Sitemaps: URL sets, indexes, plain lists, RSS and Atom, each with or without gzip."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lxml import etree

from clew.models import Response
from clew.parsing.encoding import declared_encoding
from clew.system.codings import DECODING_ERRORS, inflated
from clew.system.textfiles import decode
from clew.urls import WEB_PREFIXES, normalise, resolve

# The limits of the protocol at sitemaps.org. The bytes are counted after gzip is undone.
MAX_BYTES, MAX_URLS, MAX_URL_LENGTH = 52_428_800, 50_000, 2048
# These bound the work that a small file of gzip can cause. Real sitemaps stay well below them.
MAX_DEPTH, MAX_NAME_LENGTH = 100, 500
MAX_TAGS, MAX_AMPERSANDS = 3_000_000, 1_000_000
SNIFFED_BYTES = 65_536

_RECORDS = ("url", "sitemap", "item", "entry")
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# Any comments, processing instructions and DOCTYPE, up to the root element of a sitemap or a feed.
_PROLOGUE = re.compile(
    rb"""(?:[^<]++|<!--.*?-->|<\?[^>]*+>|<!\w(?:[^"'<>]++|"[^"]*+"|'[^']*+')*+)*+"""
    rb"(?=<(?:[\w.-]++:)?+(?P<root>urlset|sitemapindex|rss|feed|rdf)[\s/>])",
    re.DOTALL | re.IGNORECASE,
)
_HTML = re.compile(rb"<(?:!doctype\s+html|html|body)[\s>]", re.I)
_AMPERSAND = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.S)
_LISTED = re.compile(rb"(?:^|(?<=\r))[ \t]*(https?://[^\r\n]*)", re.I | re.M)

_Link = tuple[str, str]  # a base, and a URL as it is written


@dataclass(frozen=True, slots=True)
class Sitemap:
    """Distinct, normalised web URLs. With a `problem`, they are those that could be read in spite of it."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    problem: str | None = None


class _Open(NamedTuple):
    """An element that has started."""

    namespace: str
    name: str  # in lower case
    base: str


class _StopError(Exception):
    """Reading ends here, for the reason given."""


def is_sitemap(body: bytes) -> bool:
    """Whether a body starts like a sitemap or a feed. A plain list must be nearly all URLs."""
    start, problem = _unpacked(body[: SNIFFED_BYTES + 1], SNIFFED_BYTES)
    if start.startswith(b"<") and (prologue := _PROLOGUE.match(start)):
        return prologue["root"].lower() != b"rdf" or b"/rss/" in start  # RDF is more often no feed
    lines = [line for line in map(bytes.strip, start.splitlines()[: -1 if problem else None]) if line[:1] not in b"#"]
    return sum(bool(re.fullmatch(rb"(?i)https?://\S++", line)) for line in lines) > 0.9 * len(lines)


def may_be_unread_sitemap(response: Response) -> bool:
    """Whether a response whose body was not downloaded, being gzip or very large, may be a sitemap."""
    media_type, path = response.media_type, response.url.partition("?")[0].lower()
    if response.failure:
        return response.failure.cause == "too-large" and (media_type.endswith("/xml") or "sitemap" in path)
    named = "gzip" in media_type or media_type.endswith("/xml") or path.endswith(".gz") or "sitemap" in path
    return response.ok and response.body is None and named


def read_sitemap(body: bytes, url: str) -> Sitemap:
    """The URLs in the sitemap that was fetched from `url`. Never raises."""
    body, damage = _unpacked(body, MAX_BYTES)
    prologue = _PROLOGUE.match(body) if body.startswith(b"<") else None
    # Entities are how XML reads files and fills memory, so the parser never sees where they are declared.
    has_entities = prologue and b"<!ENTITY" in prologue[0]
    records = _xml_records(body[prologue.end() :], url) if prologue else _listed_records(body, url, bool(damage))
    pages, sitemaps, problem = dict[str, None](), dict[str, None](), None
    try:
        for count, (name, links) in enumerate(records):
            if count == MAX_URLS:
                raise _StopError(f"it lists more than {MAX_URLS:,} URLs")
            for base, text in links:
                if len(text) > MAX_URL_LENGTH:
                    problem = f"it lists a URL of more than {MAX_URL_LENGTH:,} characters"
                elif has_entities and re.search(r"&[\w.-]++;", text):
                    problem = "it declares XML entities"
                elif (found := normalise(text) or resolve(base, text)) and found.startswith(WEB_PREFIXES):
                    (sitemaps if name == "sitemap" else pages)[found] = None
    except _StopError as stop:
        problem = str(stop)
    except (etree.LxmlError, ValueError):
        problem = "its XML is damaged"
    return Sitemap(list(pages), list(sitemaps), damage or problem)


def _unpacked(data: bytes, limit: int) -> tuple[bytes, str | None]:
    """The text in valid UTF-8, without gzip or leading white space, and the reason if it is not the whole text."""
    pieces = (data[at : at + 4096] for at in range(0, len(data), 4096))
    body, problem = bytearray(), None
    try:
        for piece in inflated(pieces, gzip=True) if data.startswith(b"\x1f\x8b") else pieces:
            body += piece
            if len(body) > limit:
                problem = f"it is larger than {limit:,} bytes"
                break
    except (EOFError, *DECODING_ERRORS) as error:
        problem = "its gzip is cut short" if isinstance(error, EOFError) else "its gzip is damaged"
    text = decode(data := bytes(body[:limit]), "utf-8")[0]
    if "\ufffd" in text:  # the standard demands UTF-8, so a declaration counts only if the bytes are not that
        text = decode(data, declared_encoding(data.lstrip(), is_xml=True))[0]
    return text.encode().lstrip(), problem


def _listed_records(body: bytes, url: str, is_cut: bool) -> Iterator[tuple[str, list[_Link]]]:
    if body.startswith(b"<") or _HTML.search(body, 0, SNIFFED_BYTES) or not _LISTED.search(body):
        raise _StopError("it is not a sitemap" if body else "it is empty")
    for line in _LISTED.finditer(body):
        if not is_cut or line.end() < len(body):  # a line that was cut short is another URL
            yield "url", [(url, line[1].decode().strip())]


def _xml_records(body: bytes, url: str) -> Iterator[tuple[str, list[_Link]]]:
    """Each record's name, with its link and then those of its translations."""
    own, fallbacks, translations = list[_Link](), list[_Link](), list[_Link]()
    path = [_Open("", "", url)]
    for event, element in _events(body):
        if event == "start":
            path.append(_opened(element, path))
            continue
        if len(path) == 2:  # the root has ended
            return
        (namespace, name, base), parent = path.pop(), path[-1]
        text, href = (element.text or "").strip(), element.get("href", "").strip()
        relation = element.get("rel", "alternate").lower()
        is_record = name in _RECORDS and parent.name in (path[1].name, "channel")
        if (is_record or name == "guid") and text.startswith(WEB_PREFIXES):  # some records have no link but that
            fallbacks.append((base, text))
        if is_record:
            yield name, (own or fallbacks)[:1] + translations
            own, fallbacks, translations = [], [], []
        elif name in ("loc", "link") and parent.name in _RECORDS and relation == "alternate":
            # An extension's <image:loc> is in another namespace than its record.
            if (link := href if parent.name == "entry" else text) and not own and namespace == parent.namespace:
                own.append((base, link))
            elif href and element.get("hreflang") is not None:
                translations.append((base, href))
        element.clear()  # with the elements before it, so that no tree builds up
        while (previous := element.getprevious()) is not None:
            element.getparent().remove(previous)
    raise _StopError("its XML is damaged or cut short")


def _opened(element: Any, path: list[_Open]) -> _Open:
    if len(path) > MAX_DEPTH:
        raise _StopError("its XML is nested too deeply")
    if len(element.tag) > MAX_NAME_LENGTH:
        raise _StopError("its XML has an overlong name")
    namespace, _, name = element.tag.replace("}", ":").rpartition(":")  # a prefix may lack its declaration
    base = (written := element.get(_XML_BASE)) and resolve(path[-1].base, written)
    return _Open(namespace, name.lower(), base if base and len(base) <= MAX_URL_LENGTH else path[-1].base)


def _events(body: bytes) -> Iterator[Any]:
    """The parser is never closed, since it would then make up the end tags that are missing."""
    if body.count(b"<") > MAX_TAGS or body.count(b"&") > MAX_AMPERSANDS:
        raise _StopError("it holds far more markup than a sitemap needs")
    # Many generators forget to escape "&", and a forgiving parser would drop it from the URL.
    body = _AMPERSAND.sub(lambda match: b"&amp;" if match[0] == b"&" else match[0], body)
    parser = etree.XMLPullParser(
        ("start", "end"), recover=True, resolve_entities=False, remove_comments=True, remove_pis=True
    )
    for at in range(0, len(body), 65_536):
        parser.feed(body[at : at + 65_536])
        yield from parser.read_events()
