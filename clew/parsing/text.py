"""A page's visible text, one block a line.

An XSLT pass, which runs in C, writes the text with a mark wherever a block or a link opens or closes.
"""

import html
import re
from functools import cache

from turbohtml import Node, Text, parse_xml
from turbohtml.transform import Transform

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.parsing.html import Tree
from clew.parsing.spacing import collapse_lines, joined, one_line, plain
from clew.parsing.tags import BLOCKS, BREAKS, HIDDEN, PREFORMATTED

MAX_HEADING = 5_000  # characters that are read: an h1 that is left unclosed holds the rest of the page

MARK = "\0"  # a line ends. The parser leaves none in a page's text
OPEN, CLOSE = LINK_OPEN.decode(), LINK_CLOSE.decode()
_HEADING_EDGE = "\x05"  # at both ends of the first h1
_RESERVED = OPEN + CLOSE + _HEADING_EDGE
_STAND_INS = {"~": MARK, "^": OPEN, "$": CLOSE}  # XML has no way to write control characters
_CODE = f":is({', '.join(PREFORMATTED)})"

_LINK_THEN_GAP = re.compile(LINK_OPEN + b"([ \n]++)")
_END_THEN_GAP = re.compile(LINK_CLOSE + b"([ \n]++)")
_XML_MARKUP = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*+>", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_LONG_REFERENCE = re.compile(r"&#\d{20,}")


@cache
def _transform() -> Transform:
    inner = "<x:apply-templates/>"
    bodies = dict.fromkeys(HIDDEN, "") | dict.fromkeys(BREAKS, "~") | dict.fromkeys(BLOCKS, f"~{inner}~")
    bodies |= {"a[@href]": f"^{inner}$", "a[@href]//a": inner}  # a link inside a link has no marks
    templates = "".join(f'<x:template match="{match}">{body}</x:template>' for match, body in bodies.items())
    sheet = parse_xml(
        '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
        f'<x:output method="text"/>{templates}</x:stylesheet>'
    )
    for stand_in, mark in _STAND_INS.items():
        _replace(sheet, stand_in, mark)
    return Transform(sheet)


def _replace(root: Node, old: str, new: str) -> None:
    for node in root.descendants:
        if type(node) is Text and old in node.data:
            node.data = node.data.replace(old, new)


def marked_text(tree: Tree) -> tuple[str, str, str]:
    """The page's title, its first h1, and the rest of its text with marks. It changes the tree, so call it once."""
    title, whole = _take_title(tree), tree.document.text
    for character in filter(whole.__contains__, _RESERVED):
        _replace(tree.document, character, "")
    for link in tree.document.select("svg a:not([href])") if tree.by_tag["svg"] else ():
        if (href := link.attr("xlink:href")) is not None:
            link.attrs["href"] = href
    for code in tree.document.select(f"{_CODE}:not({_CODE} *)") if any(map(tree.by_tag.get, PREFORMATTED)) else ():
        _replace(code, "\n", MARK)
    for h1 in tree.by_tag["h1"][:1]:
        h1.insert(0, Text(_HEADING_EDGE))
        h1.append(Text(_HEADING_EDGE))
    pieces = _transform()(tree.document).split(_HEADING_EDGE)
    heading = one_line(pieces[1][:MAX_HEADING].replace(MARK, " ")) if len(pieces) > 1 else ""
    return title, heading, "".join(pieces)


def text_of(marked: str) -> bytes:
    """Marked text as `Page.text`. The marks of a link touch its first and last visible characters, if it has any."""
    text = plain(marked.encode(errors="replace"))
    text = _LINK_THEN_GAP.sub(lambda match: match[1] + LINK_OPEN, text).replace(LINK_OPEN + LINK_CLOSE, b"")
    # A pattern that starts with a fixed byte is far quicker to search for, so the ends are found backwards.
    text = _END_THEN_GAP.sub(lambda match: match[1] + LINK_CLOSE, text[::-1])[::-1]
    return joined(text)


def xml_text(content: str) -> bytes:
    """The text between the tags, an element a line. Feeds hold escaped HTML, whose tags are markup too."""
    text = _XML_MARKUP.sub(lambda match: match[1] or "\n", content)
    text = html.unescape(_LONG_REFERENCE.sub("\ufffd", text))  # int() refuses very long numbers
    return collapse_lines(_TAG.sub(" ", text).encode("utf-8", "replace"))


def _take_title(tree: Tree) -> str:
    """Remove the page's title from the tree, wherever it stands, so that it can come first."""
    for title in tree.by_tag["title"]:
        if title.closest("svg") is None:
            text = title.text
            title.clear()
            return one_line(text)
    return ""
