"""A page's visible text: UTF-8, one block a line, white space collapsed, no empty lines."""

import html
import re
import threading
from itertools import islice

from lxml import etree

from clew.model import LINK_CLOSE, LINK_OPEN
from clew.parsing.html import Element, Tree

# A browser shows no text from these. The last three hold raw markup, for browsers that lack the feature.
HIDDEN = frozenset({"script", "style", "template", "iframe", "noembed", "noframes"})
PREFORMATTED = frozenset({"pre", "listing", "plaintext", "textarea", "xmp"})
_BLOCK_NAMES = """
    address article aside blockquote br button caption center dd desc details dialog dir div dl dt fieldset
    figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 header hgroup hr html input legend li main
    menu nav ol optgroup option p rp rt search section select summary svg table tbody td text tfoot th thead
    title tr ul
"""
BLOCKS = frozenset(_BLOCK_NAMES.split())  # these part words; any other tag, known or not, is inline

# XSLT cannot write control characters, so it marks the text with code points that Unicode keeps for such use.
_BREAK, _OPEN, _CLOSE, _PRE_OPEN, _PRE_CLOSE = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
_PRE_MARKS = re.compile(f"({_PRE_OPEN}|{_PRE_CLOSE})".encode())

_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x20), 0x7F])
_AS_ONE_LINE = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_AS_LINES = bytes.maketrans(b"\t\v\f\r", b" \n\n\n")
_SPACES = re.compile(rb"  +")
_C1_CONTROLS = re.compile("[\x80-\x9f]")
_XML_MARKUP = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*+>", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_LONG_REFERENCE = re.compile(r"&#\d{20,}")


def _stylesheet() -> str:
    """Walking the tree in XSLT keeps the loop in C. Inside a link the same rules hold, less the link's own."""
    rules = []
    for mode in ("", ' mode="link"'):
        inner = f"<x:apply-templates{mode}/>"
        for tags, output in (
            (HIDDEN - {"iframe"}, ""),
            ({"iframe"}, _BREAK),
            (BLOCKS, f"{_BREAK}{inner}{_BREAK}"),
            (PREFORMATTED, f"{_PRE_OPEN}{inner}{_PRE_CLOSE}"),
        ):
            rules.append(f'<x:template match="{"|".join(sorted(tags))}"{mode}>{output}</x:template>')
    return (
        '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
        f'<x:output method="text" encoding="utf-8"/>{"".join(rules)}'
        f'<x:template match="a[@href]">{_OPEN}<x:apply-templates mode="link"/>{_CLOSE}</x:template>'
        "</x:stylesheet>"
    )


class _Tools(threading.local):
    def __init__(self) -> None:
        self.marked_text = etree.XSLT(etree.XML(_stylesheet()))


_tools = _Tools()


def html_text(tree: Tree, title: str) -> bytes:
    """The title, then the page's text, with that of links between LINK_OPEN and LINK_CLOSE."""
    marked = bytes(_tools.marked_text(tree.roots[0].getroottree()))
    if _PRE_OPEN.encode() in marked:
        marked = _break_preformatted_lines(marked)
    text = title.encode() + b"\n" + marked.translate(_AS_ONE_LINE, _CONTROLS).replace(_BREAK.encode(), b"\n")
    text = text.replace(_OPEN.encode(), LINK_OPEN).replace(_CLOSE.encode(), LINK_CLOSE)
    return _tidy_links(_tidy(text))


def plain_text(content: bytes) -> bytes:
    return _tidy(content.translate(_AS_LINES, _CONTROLS))


def xml_text(content: bytes) -> bytes:
    """The text between the tags, an element a line. Feeds hold escaped HTML, whose tags are markup too."""
    text = _XML_MARKUP.sub(lambda match: match[1] or "\n", content.decode())
    text = html.unescape(_LONG_REFERENCE.sub("\ufffd", text))  # int() refuses very long numbers
    return plain_text(_TAG.sub(" ", text).encode("utf-8", "replace"))


def take_title(tree: Tree) -> str:
    """Remove the page's title from the tree, wherever it stands, so that it can come first."""
    for title in tree.find("title"):
        if next(title.iterancestors("svg"), None) is None:
            text, title.text = title.text or "", None
            return one_line(text)
    return ""


def heading_of(tree: Tree) -> str:
    """The text of the first h1."""
    heading = next(tree.find("h1"), None)
    return "" if heading is None else one_line(_opening_text(heading))


def one_line(text: str) -> str:
    """Text with its white space collapsed and its control characters removed."""
    text = " ".join(text.split())
    if text.isprintable():
        return text
    text = _C1_CONTROLS.sub("", text.encode().translate(None, _CONTROLS).decode()).replace("\xad", "")
    return " ".join(text.split())


def _opening_text(element: Element) -> str:
    """An element's text, cut short because one that is left unclosed holds the rest of the page."""
    if not len(element):
        return element.text or ""
    pieces = []
    for event, node in islice(etree.iterwalk(element, events=("start", "end")), 200):
        if node.tag in BLOCKS:
            pieces.append(" ")
        if event == "start" and node.tag not in HIDDEN:
            pieces.append(node.text or "")
        elif event == "end" and node is not element:
            pieces.append(node.tail or "")
    return "".join(pieces)


def _break_preformatted_lines(marked: bytes) -> bytes:
    line_break, depth = _BREAK.encode(), 0
    pieces = _PRE_MARKS.split(marked)
    for at in range(1, len(pieces), 2):
        depth += 1 if pieces[at] == _PRE_OPEN.encode() else -1
        pieces[at] = line_break
        if depth > 0:
            pieces[at + 1] = pieces[at + 1].replace(b"\n", line_break)
    return b"".join(pieces)


def _tidy(text: bytes) -> bytes:
    if not text.isascii():
        text = text.replace("\xa0".encode(), b" ").replace("\xad".encode(), b"")  # a soft hyphen is not shown
    return _SPACES.sub(b" ", b"\n".join(filter(None, map(bytes.strip, text.split(b"\n")))))


def _tidy_links(text: bytes) -> bytes:
    """Move white space out from the edges of links, and drop the marks of links that have no text."""
    before = text
    for space in (b" ", b"\n"):
        text = text.replace(LINK_OPEN + space, space + LINK_OPEN).replace(
            space + LINK_CLOSE, LINK_CLOSE + space
        )
    text = text.replace(LINK_OPEN + LINK_CLOSE, b"")
    return text if text is before else _tidy(text)
