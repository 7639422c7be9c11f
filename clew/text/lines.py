"""A cleaned page's lines, each with the text nodes that it is made of and the block elements around it."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from turbohtml import Document, Element, Node, Text

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.parsing.spacing import one_line
from clew.parsing.tags import BLOCKS, BREAKS
from clew.parsing.text import CLOSE, MARK, OPEN, text_of

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

HEADINGS = "h1, h2, h3, h4, h5, h6"
MARKS = LINK_OPEN + LINK_CLOSE

_BLOCKS = BLOCKS | BREAKS | {"html", "label"}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\xa0\xad]")
_LINKED = re.compile(b"%b([^%b]*+)" % (LINK_OPEN, LINK_CLOSE))
_EXPONENT = re.compile(r"(?!(?:st|nd|rd|th|er|ère|ème|TM|[ºª])$)[-−+]?\w")


class Lines:
    """The lines are those of `Page.text`, but with signs for what plain text would lose: 10^3, 101_2 and ~~80~~.

    A `pre` counts as one line, with line breaks in it. Reading takes comments and control characters out of the tree.
    """

    def __init__(self, document: Document) -> None:
        self.document = document
        self.marked: list[bytes] = []  # the lines, with a mark at each end of each link
        self.nodes: list[list[Text]] = [[]]  # of each line
        self.owners: list[Element] = []  # each line's innermost block
        self.spans: dict[Element, tuple[int, int]] = {}  # each block's first line, and the line after its last
        self.images: dict[Element, int] = {}  # each image's line, or the next line if it stands alone
        self._pieces: list[str] = []  # of the line that is being read
        self._has_text = False  # in that line
        self._read(document, Element("html"), "", "")
        self.texts = [line.translate(None, MARKS).decode() for line in self.marked]
        self.size = np.array([len(text.encode()) for text in self.texts], float)
        self.linked = np.array([sum(map(len, _LINKED.findall(line))) for line in self.marked], float)
        self.first, self.end = np.array([*self.spans.values()], np.intp).reshape(-1, 2).T
        self.is_link, self.is_heading = 2 * self.linked > self.size, self.inside(HEADINGS)

    def blocks(self, selector: str) -> Mask:
        """For each block, whether it matches."""
        found = set(self.document.select(selector))
        return np.array([block in found for block in self.spans], bool)

    def total(self, values: Numbers | Mask) -> Numbers:
        """For each block, the sum of a value over its lines."""
        sums = np.append(0.0, np.cumsum(values))
        return np.asarray(sums[self.end] - sums[self.first])

    def spread(self, values: Numbers | Mask) -> Numbers:
        """For each line, the sum of a value over the blocks around it."""
        opened, closed = (np.bincount(edge, values, len(self.texts) + 1) for edge in (self.first, self.end))
        return np.cumsum(opened - closed, dtype=float)[:-1]

    def inside(self, blocks: str | Mask) -> Mask:
        return self.spread(self.blocks(blocks) if isinstance(blocks, str) else blocks) > 0

    def around(self, node: Node) -> Iterator[tuple[Element, int, int]]:
        """The blocks that hold a node, from the innermost, each with its span."""
        return ((up, *self.spans[up]) for up in node.ancestors if isinstance(up, Element) and up in self.spans)

    def cut(self, at: int, start: int) -> None:
        """Cut the end off a line's text and nodes, from a position in its marked form."""
        kept = self.marked[at][:start].translate(None, MARKS).decode()
        count, self.texts[at] = len("".join(self.texts[at][len(kept) :].split())), kept
        for node in reversed(self.nodes[at]):
            while count and (text := node.data.rstrip()):
                node.data, count = text[:-1], count - 1

    def _read(self, parent: Node, block: Element, opening: str, closing: str) -> None:
        """A link or struck text that goes on over several lines has its signs, `opening` and `closing`, on each."""
        for node in list(parent):
            if isinstance(node, Text):
                node.data = text = _UNPRINTABLE.sub(lambda match: " " * match[0].isspace(), node.data)
                self.nodes[-1].append(node)
                self._pieces.append(text)
                self._has_text = self._has_text or bool(text.strip())
            elif not isinstance(node, Element):
                node.extract()
            elif (tag := node.tag) in _BLOCKS:
                self._end_line(block, opening, closing)
                self.spans[node] = (first := len(self.marked)), first
                self._read(node, node, opening, closing)
                self._end_line(node, opening, closing)
                self.spans[node] = first, len(self.marked)
            elif tag == "img":
                self.images[node] = len(self.marked)
            else:
                before, after = _signs(node, opening) if tag in ("a", "del", "sup", "sub") else ("", "")
                self._pieces.append(before)
                self._read(node, block, opening + before, after + closing)
                self._pieces.append(after)

    def _end_line(self, block: Element, opening: str, closing: str) -> None:
        if self._has_text:
            text = "".join(self._pieces) + closing
            self.marked.append(text_of(text.replace("\n", MARK) if block.tag == "pre" else text))
            self.owners.append(block)
            self.nodes.append([])
        else:
            self.nodes[-1].clear()
        self._pieces, self._has_text = [opening], False


def _signs(element: Element, opening: str) -> tuple[str, str]:
    """What is written before and after an inline element's text."""
    if element.tag == "a":
        return (OPEN, CLOSE) if OPEN not in opening and element.attr("href") is not None else ("", "")
    text, previous = one_line(element.text), element.previous_sibling
    if element.tag == "del":
        return ("~~", "~~") if text and "~~" not in opening else ("", "")
    is_chemical = element.tag == "sub" and text.isdigit() and previous and previous.text[-1:].isalpha()
    if is_chemical or not _EXPONENT.match(text):
        return "", ""
    sign = "^" if element.tag == "sup" else "_"
    return (sign, "") if text.lstrip("-−").isalnum() else (sign + "(", ")")
