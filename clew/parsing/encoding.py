"""Choosing a body's encoding as browsers do: byte order mark, then header, then the page's own word."""

import codecs
import re
from functools import cache

import webencodings

from clew.parsing.sniffing import Format

PRESCAN_BYTES = 65_536  # browsers scan 1,024 bytes, but start again when they meet a later declaration
MIN_VALID_PER_STRAY = 3  # characters outside ASCII; other encodings form valid UTF-8 only by chance, and less often

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
# To a browser these names mean larger character sets than they do to Python.
_SUPERSETS = {"gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949", "big5": "big5hkscs"}
# A declaration that could be read as ASCII cannot be right about these.
_NOT_SELF_DECLARED = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}

_ATTRIBUTE = rb"""[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_MARKUP = re.compile(
    rb"<(?:!(?=--).*?(?:-->|\Z)|(?:(?P<meta>meta(?=[\s/]))|/?[a-z][^\s>]*+)(?P<attributes>(?:%b)*+)[\s/]*+"
    rb"(?P<end>>?)|[!/?][^>]*+)" % _ATTRIBUTE.replace(b"([", b"(?:[").replace(b'("', b'(?:"'),
    re.IGNORECASE | re.DOTALL,
)
_CHARSET = re.compile(r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w.:-]+)["']""")


def choose_encoding(body: bytes, charset: str | None, known: str | None, form: Format) -> str:
    """The standard name of a body's encoding. `charset` is the header's; `known` is the source's, and overrules all."""
    if name := _named(known):
        return name
    for mark, name in _MARKS.items():
        if body.startswith(mark):
            return name
    if name := _named(charset):
        return name
    name = _prescan(body[:PRESCAN_BYTES]) if form is Format.HTML else None
    if name is None and form is not Format.PLAIN and (declaration := _XML_DECLARATION.match(body)):
        name = _named(declaration[1].decode())
    if name is None and _is_mostly_utf8(body):
        return "utf-8"
    if name is None and form is Format.HTML and len(body) > PRESCAN_BYTES:
        name = _prescan(body)  # inline styles and scripts can push the declaration far down
    return _NOT_SELF_DECLARED.get(name, name) if name else "windows-1252"


def to_utf8(body: bytes, encoding: str) -> bytes:
    """Valid UTF-8 with no byte order mark. Bytes that the encoding does not allow become U+FFFD."""
    if encoding != "utf-8" or not _is_utf8(body):
        body = codec_of(encoding).decode(body, "replace")[0].encode("utf-8", "replace")
    return body.removeprefix(codecs.BOM_UTF8)


@cache
def codec_of(encoding: str) -> codecs.CodecInfo:
    """Python's codec for a standard name."""
    if encoding in _SUPERSETS:
        return codecs.lookup(_SUPERSETS[encoding])
    codec: codecs.CodecInfo = webencodings.lookup(encoding).codec_info
    return codec


def _is_utf8(body: bytes) -> bool:
    if body.isascii():
        return True
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def _is_mostly_utf8(body: bytes) -> bool:
    """A character cut in half, or a sign pasted from another encoding, must not garble the rest of a page."""
    if _is_utf8(body):
        return True
    valid = body.decode(errors="ignore")
    strays = len(body.decode(errors="replace")) - len(valid)
    return len(valid) - len(valid.encode("ascii", "ignore")) >= MIN_VALID_PER_STRAY * strays


def _named(label: str | None) -> str | None:
    encoding = webencodings.lookup(label) if label and label.isascii() else None
    return str(encoding.name) if encoding else None


def _named_in(content_type: str) -> str | None:
    match = _CHARSET.search(content_type)
    return _named(match[1] or match[2] or match[3]) if match else None


def _prescan(body: bytes) -> str | None:
    """The encoding that the first usable meta tag declares, skipping comments and other tags' attributes."""
    start = body.lower()
    last = start.rfind(b"charset")
    if last < 0:
        return None
    for tag in _MARKUP.finditer(start):
        if tag.start() > last:
            break
        if tag["meta"] and tag["end"] and b"charset" in tag[0] and (name := _declared_by(tag["attributes"])):
            return name
    return None


def _declared_by(meta: bytes) -> str | None:
    attributes: dict[bytes, str] = {}
    for name, value in _ATTRIBUTES.findall(meta):
        attributes.setdefault(name, (value[1:-1] if value[:1] in b"\"'" else value).decode("latin-1"))
    if b"charset" in attributes:
        return _named(attributes[b"charset"])
    if attributes.get(b"http-equiv") == "content-type":
        return _named_in(attributes.get(b"content", ""))
    return None
