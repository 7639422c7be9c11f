"""A page's visible text: UTF-8, one block a line, white space collapsed, no empty lines."""

import html
import re
import threading
from collections.abc import Iterable
from itertools import islice

from lxml import etree

from clew.parsing.html import Element, Tree
from clew.parsing.spacing import BREAK, CLOSE, CONTROLS, OPEN, collapse_lines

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

_PRE_OPEN, _PRE_CLOSE = "\ufdd3\ufdd4"
_PRE_MARKS = re.compile(f"({_PRE_OPEN}|{_PRE_CLOSE})".encode())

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
            ({"iframe"}, BREAK),
            (BLOCKS, f"{BREAK}{inner}{BREAK}"),
            (PREFORMATTED, f"{_PRE_OPEN}{inner}{_PRE_CLOSE}"),
        ):
            rules.append(f'<x:template match="{"|".join(sorted(tags))}"{mode}>{output}</x:template>')
    return (
        '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
        f'<x:output method="text" encoding="utf-8"/>{"".join(rules)}'
        f'<x:template match="a">{OPEN}<x:apply-templates mode="link"/>{CLOSE}</x:template>'
        "</x:stylesheet>"
    )


class _Tools(threading.local):
    def __init__(self) -> None:
        self.marked_text = etree.XSLT(etree.XML(_stylesheet()), regexp=False)  # or each call sets those up


_tools = _Tools()


def marked_text(tree: Tree, placeholders: Iterable[Element]) -> bytes:
    """The page's text for `collapse_marked`.

    `placeholders` are the `a` elements with no href. Testing for one in XSLT would take a quarter longer.
    """
    for element in placeholders:
        element.tag = "span"
    marked = bytes(_tools.marked_text(tree.roots[0].getroottree()))
    return _break_preformatted_lines(marked) if _PRE_OPEN.encode() in marked else marked


def xml_text(content: bytes) -> bytes:
    """The text between the tags, an element a line. Feeds hold escaped HTML, whose tags are markup too."""
    text = _XML_MARKUP.sub(lambda match: match[1] or "\n", content.decode())
    text = html.unescape(_LONG_REFERENCE.sub("\ufffd", text))  # int() refuses very long numbers
    return collapse_lines(_TAG.sub(" ", text).encode("utf-8", "replace"))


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
    text = _C1_CONTROLS.sub("", text.encode().translate(None, CONTROLS).decode()).replace("\xad", "")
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
    line_break, depth = BREAK.encode(), 0
    pieces = _PRE_MARKS.split(marked)
    for at in range(1, len(pieces), 2):
        depth += 1 if pieces[at] == _PRE_OPEN.encode() else -1
        pieces[at] = line_break
        if depth > 0:
            pieces[at + 1] = pieces[at + 1].replace(b"\n", line_break)
    return b"".join(pieces)
