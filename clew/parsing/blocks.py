"""The structure of a line of a page's text."""

from dataclasses import dataclass
from enum import IntFlag, StrEnum
from typing import NamedTuple


class BlockKind(StrEnum):
    """What a line of text is, by the innermost of these elements around it. All inside a `pre` is code."""

    TITLE = "title"
    HEADING = "heading"
    ITEM = "item"  # of a list
    CELL = "cell"  # of a table, which may only be laying out the page
    CODE = "code"  # preformatted text, which includes all of a plain text file
    PARAGRAPH = "paragraph"  # anything else


class Region(IntFlag):
    """The parts of a page that a line stands in, at any depth, by their elements or their ARIA roles."""

    NAV = 1
    HEADER = 2  # also an article's own header, which then has ARTICLE too
    FOOTER = 4
    ASIDE = 8
    MAIN = 16
    ARTICLE = 32
    FORM = 64
    DIALOG = 128


@dataclass(slots=True, eq=False)
class Box:
    """A block element. Lines that stand in the same element share the same object."""

    tag: str  # a key of clew.parsing.layout.LETTERS; "div" stands for the rarer block elements too
    children: list["Box"]  # including those that hold no text
    numbers: list[int] | None = None  # a cell's colspan and rowspan, or a numbered list's start, if it states any


class Block(NamedTuple):
    """The structure of one line of `Page.text`. `clew.parsing.layout.blocks_of(page.layout)` gives them all."""

    kind: BlockKind
    level: int  # of a heading, from 1 to 6; otherwise 0
    region: Region
    path: tuple[Box, ...]  # the block elements around it, outermost first: its list and item, its table, row and cell
    code: str = ""  # a line of code as written, with its indentation, after a "\n" for each empty line before it
