"""The encoding that a response declares outside its HTML. turbohtml reads meta tags, and detects the rest."""

import codecs
import re

import webencodings

# To a browser these names mean larger character sets than they do to Python.
_SUPERSETS = {"gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949", "big5": "big5hkscs"}
# A declaration that can be read as ASCII cannot be right about UTF-16.
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["'](?!(?i:utf-16))([\w.:-]+)["']""")


def declared_encoding(body: bytes, *labels: str | None, is_xml: bool) -> str | None:
    """The standard name for the first of `labels` that browsers know, or else for the body's XML declaration.

    Outside XML, the declaration gives way to a meta tag.
    """
    if (declaration := _XML_DECLARATION.match(body)) and (is_xml or b"charset" not in body):
        labels = (*labels, declaration[1].decode())
    for label in labels:
        if label and label.isascii() and (encoding := webencodings.lookup(label)):
            return str(encoding.name)
    return None


def codec_of(encoding: str) -> codecs.CodecInfo:
    """Python's codec for a standard name, to encode the queries of links with."""
    return codecs.lookup(_SUPERSETS[encoding]) if encoding in _SUPERSETS else webencodings.lookup(encoding).codec_info
