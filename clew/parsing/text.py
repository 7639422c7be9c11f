"""A page's visible text: UTF-8, one block a line, white space collapsed, no empty lines."""

import html
import re
import threading
from functools import lru_cache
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
# White space and link marks side by side, unless they are already as _shortest would leave them.
_GAP = re.compile(
    rb"[ \n\x02\x03](?=[ \n\x02\x03])"
    rb"(?!(?:(?<=[ \n])\x02|(?<=\x03)[ \n]\x02?+)[^ \n\x02\x03])[ \n\x02\x03]++"
)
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
    blocks = marked.translate(_AS_ONE_LINE, _CONTROLS).split(_BREAK.encode())
    text = b"\n".join([title.encode(), *filter(None, map(bytes.strip, blocks))])
    text = text.replace(_OPEN.encode(), LINK_OPEN).replace(_CLOSE.encode(), LINK_CLOSE)
    return _GAP.sub(_closed_gap, _without_invisibles(text)).strip()


def plain_text(content: bytes) -> bytes:
    lines = _without_invisibles(content.translate(_AS_LINES, _CONTROLS))
    while b"  " in lines:  # each pass halves every run
        lines = lines.replace(b"  ", b" ")
    lines = lines.replace(b" \n", b"\n").replace(b"\n ", b"\n")
    while b"\n\n" in lines:
        lines = lines.replace(b"\n\n", b"\n")
    return lines.strip()


def xml_text(content: bytes) -> bytes:
    """The text between the tags, an element a line. Feeds hold escaped HTML, whose tags are markup too."""
    text = _XML_MARKUP.sub(lambda match: match[1] or "\n", content.decode())
    text = html.unescape(_LONG_REFERENCE.sub("\ufffd", text))  # int() refuses very long numbers
    return plain_text(_TAG.sub(" ", text).encode("utf-8", "replace"))


def take_title(tree: Tree) -> str:
    """Remove the page's title from the tree, wherever it stands, so that it can come first."""
    for title in tree.landmarks["title"]:
        if next(title.iterancestors("svg"), None) is None:
            text, title.text = title.text or "", None
            return one_line(text)
    return ""


def heading_of(tree: Tree) -> str:
    """The text of the first h1."""
    headings = tree.landmarks["h1"]
    return one_line(_opening_text(headings[0])) if headings else ""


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


def _without_invisibles(text: bytes) -> bytes:
    """No-break spaces become spaces, and soft hyphens go."""
    return text.replace(b"\xc2\xa0", b" ").replace(b"\xc2\xad", b"") if b"\xc2" in text else text


def _closed_gap(match: re.Match[bytes]) -> bytes:
    gap = match[0]
    return _shortest_cached(gap) if len(gap) < 32 else _shortest(gap)


def _shortest(gap: bytes) -> bytes:
    """A run of white space and link marks as one separator, outside the links. Links with no text vanish."""
    marks = gap.translate(None, b" \n")
    space = b"\n" if b"\n" in gap else b" " if b" " in gap else b""
    return LINK_CLOSE * marks.startswith(LINK_CLOSE) + space + LINK_OPEN * marks.endswith(LINK_OPEN)


_shortest_cached = lru_cache(maxsize=1_024)(_shortest)
