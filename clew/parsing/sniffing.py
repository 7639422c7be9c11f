"""Telling HTML, XML, plain text and binary bodies apart. The bytes take priority over the Content-Type.

PDF, PostScript, RTF, archives and images are binary, and so is a body with NULs or many control bytes in its first
2 KB, though a stray NUL among HTML tags is only dropped. With no type, or application/octet-stream, how the body opens
decides.
"""

import re
from enum import Enum, auto

SNIFFED_BYTES = 2_048
MAX_CONTROL_SHARE = 0.05  # random bytes have twice as many


class Format(Enum):
    """How a body is read."""

    HTML = auto()
    XML = auto()
    PLAIN = auto()
    BINARY = auto()


_HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
_CARD_TYPES = frozenset({"text/calendar", "text/x-vcalendar", "text/vcard", "text/x-vcard"})  # files for other programs
_UNKNOWN_TYPES = frozenset({"application/octet-stream", "application/unknown", "unknown/unknown", "*/*"})

# Most binary formats give themselves away by control bytes. These may open with a stretch that has none.
_SIGNATURE = re.compile(
    rb"\s*(?:%PDF-\d|%!PS|%!\s*[\r\n]|\{\\rtf\d|BEGIN:VCA[LR])|\x04%!|\x1b%-12345X"
    rb"|PK\x03\x04|\x1f\x8b|Rar!\x1a|\x89PNG|GIF8[79]a|\xff\xd8\xff|\xd0\xcf\x11\xe0|\x7fELF"
)
_CONTROLS = bytes([*range(0x08), *range(0x0E, 0x1A), *range(0x1C, 0x20)])  # less backspace, Ctrl-Z and escape
_PROLOGUE = rb"(?:\s|<\?[^>]*>|<!--.*?-->)*+"
_OPENS_AS_HTML = re.compile(
    _PROLOGUE + rb"<(?:!doctype\s+html|html|head|body|title|meta|link|base|script|style|frameset|iframe"
    rb"|h[1-6]|div|font|table|center|pre|ul|img|br|a|b|p)[\s/>]",
    re.IGNORECASE | re.DOTALL,
)
# After an odd first tag, or a server's stray message.
_HOLDS_HTML = re.compile(rb"<(?:html|head|body|pre|table|br|p|a\s(?:[^<>]*?\s)?href)[\s=>]", re.IGNORECASE)
_OPENS_AS_FEED_OR_JSON = re.compile(
    _PROLOGUE + rb'(?:<(?:rss|feed|rdf:RDF)[\s>]|[\[\s]*+\{\s*+"[^"\n]*+"\s*+:|\[\s*+"[^"\n]*+"\s*+[,\]])', re.DOTALL
)
_OPENS_AS_XHTML = re.compile(_PROLOGUE + rb"<(?:!DOCTYPE\s+html|html)[\s>]", re.DOTALL)


def is_feed_or_json(body: bytes, media_type: str) -> bool:
    """Whether a body that is not HTML is a feed or JSON. Any sentences in those are copies from pages."""
    start = body[:SNIFFED_BYTES].removeprefix(b"\xef\xbb\xbf")
    return media_type.endswith(("/json", "+json", "/rss+xml", "/atom+xml")) or bool(_OPENS_AS_FEED_OR_JSON.match(start))


def is_pdf(body: bytes) -> bool:
    return body[:SNIFFED_BYTES].lstrip().startswith(b"%PDF-")


def is_readable(media_type: str) -> bool:
    """Whether a body of this type may hold words, and so is worth downloading."""
    return _declared_format(media_type) is not Format.BINARY


def format_of(body: bytes, media_type: str, label: str | None = None) -> Format:
    """How to read a body. `label` is any text that names its encoding, since UTF-16 is full of NULs."""
    declared = _declared_format(media_type)
    if declared is Format.BINARY or _SIGNATURE.match(body, 0, SNIFFED_BYTES):
        return Format.BINARY
    start = body[:SNIFFED_BYTES].removeprefix(b"\xef\xbb\xbf")
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "replace").encode()
    elif label and "utf-16" in label.lower():
        start = start.decode("utf-16-be" if "utf-16be" in label.lower() else "utf-16-le", "replace").encode()
    if _is_binary(start):
        return Format.BINARY
    if declared is Format.XML and _OPENS_AS_XHTML.match(start):
        return Format.HTML
    if declared is not None:
        return declared
    opening = start.lstrip()
    if _OPENS_AS_HTML.match(start) or opening.startswith(b"<!--"):
        return Format.HTML
    if opening.startswith(b"<?xml"):
        return Format.XML
    return Format.HTML if opening.startswith(b"<") and _HOLDS_HTML.search(opening) else Format.PLAIN


def _declared_format(media_type: str) -> Format | None:
    if media_type in _HTML_TYPES:
        return Format.HTML
    if "/" not in media_type or media_type in _UNKNOWN_TYPES:
        return None
    if media_type.endswith(("/xml", "+xml")) and not media_type.startswith("image/"):
        return Format.XML
    is_text = media_type.startswith("text/") or media_type.endswith(("/json", "+json", "/javascript", "/x-javascript"))
    return Format.PLAIN if is_text and media_type not in _CARD_TYPES else Format.BINARY


def _is_binary(start: bytes) -> bool:
    controls = len(start) - len(start.translate(None, _CONTROLS))
    if not controls or _OPENS_AS_HTML.match(start):  # real pages do hold stray control bytes
        return False
    return controls > max(2, MAX_CONTROL_SHARE * len(start)) or (b"\0" in start and not _HOLDS_HTML.search(start))
