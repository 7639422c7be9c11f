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
_ALL_BUT_MARKS = bytes(range(256)).translate(None, LINK_OPEN + LINK_CLOSE)
_AS_ONE_LINE = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_AS_LINES = bytes.maketrans(b"\t\v\f\r", b" \n\n\n")
_SPACES = re.compile(rb"  ++")
_AFTER_OPEN = re.compile(rb"\x02(?=[ \n\x03])([ \n]*+)(\x03?)")
_BEFORE_CLOSE = re.compile(rb"\x03([ \n]++)()")
_C1_CONTROLS = re.compile("[\x80-\x9f]")
_XML_MARKUP = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*+>", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_LONG_REFERENCE = re.compile(r"&#\d{20,}")


def _stylesheet() -> str:
    """XSLT keeps the walk over the tree in C. Inside a link the same rules hold, less the link's own."""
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
        f'<x:template match="a">{_OPEN}<x:apply-templates mode="link"/>{_CLOSE}</x:template>'
        "</x:stylesheet>"
    )


class _Tools(threading.local):
    def __init__(self) -> None:
        self.marked_text = etree.XSLT(etree.XML(_stylesheet()))


_tools = _Tools()


def html_text(tree: Tree, title: str, placeholders: list[Element]) -> bytes:
    """The title, then the page's text, with that of links between LINK_OPEN and LINK_CLOSE.

    `placeholders` are the `a` elements with no href. Testing for one in XSLT would take a quarter longer.
    """
    for element in placeholders:
        element.tag = "span"
    marked = bytes(_tools.marked_text(tree.roots[0].getroottree()))
    if _PRE_OPEN.encode() in marked:
        marked = _break_preformatted_lines(marked)
    text = _without_invisibles(marked.translate(_AS_ONE_LINE, _CONTROLS))
    text = _joined(text.split(_BREAK.encode()))
    text = _trim_links(text.replace(_OPEN.encode(), LINK_OPEN).replace(_CLOSE.encode(), LINK_CLOSE))
    text = _SPACES.sub(b" ", text)
    return b"\n".join(filter(None, (title.encode(), text)))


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


def _joined(blocks: list[bytes]) -> bytes:
    return b"\n".join(filter(None, map(bytes.strip, blocks)))


def _trim_links(text: bytes) -> bytes:
    """Move white space out from the edges of links, and drop the marks of links that have no text."""
    if text.translate(None, _ALL_BUT_MARKS).replace(LINK_OPEN + LINK_CLOSE, b""):
        # They do not pair up, so the page itself held the code points that stand for them.
        return _joined(text.translate(None, LINK_OPEN + LINK_CLOSE).split(b"\n"))
    text, opened = _AFTER_OPEN.subn(_space_first, text)
    # A pattern is quick only when it starts with a rare byte, so the closing marks are sought backwards.
    backwards, closed = _BEFORE_CLOSE.subn(_space_first, text[::-1])
    return _joined(backwards[::-1].split(b"\n")) if opened or closed else text


def _space_first(match: re.Match[bytes]) -> bytes:
    return match[1] if match[2] else match[1] + match[0][:1]
