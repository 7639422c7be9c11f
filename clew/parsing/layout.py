"""A page's layout, in which a letter stands where each block element opens or closes, and the blocks read from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from clew.parsing.tags import BREAK, END, LETTERS, NUMBERS
from clew.parsing.text import MARK

MAX_PATH = 64  # elements of a block's path: past this it keeps the outermost ones, and the innermost


class BlockKind(StrEnum):
    """What a line of text is, by the innermost of these elements around it. All inside a `pre` is code."""

    TITLE = "title"
    HEADING = "heading"
    ITEM = "item"  # of a list
    CELL = "cell"  # of a table, which may only be laying out the page
    CODE = "code"  # preformatted text, which includes all of a plain text file
    PARAGRAPH = "paragraph"  # anything else


@dataclass(slots=True, eq=False)
class Box:
    """A block element. Lines that stand in the same element share the same object."""

    tag: str  # a key of LETTERS; "div" stands for the rarer block elements too
    children: list["Box"]  # including those that hold no text
    numbers: list[int] | None = None  # a cell's colspan and rowspan, or a numbered list's start, if it states any


class Block(NamedTuple):
    """The structure of one line of `Page.text`."""

    kind: BlockKind
    level: int  # of a heading, from 1 to 6; otherwise 0
    path: tuple[Box, ...]  # the block elements around it, outermost first: its list and item, its table, row and cell
    code: str = ""  # a line of code as written, with its indentation, after a "\n" for each empty line before it


_TAGS = {ord(letter): tag for tag, letter in LETTERS.items()}
_END, _BREAK, _NUMBERS = (END + BREAK + NUMBERS).encode()
_KINDS = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), BlockKind.HEADING),
    **dict.fromkeys(("td", "th"), BlockKind.CELL),
    "title": BlockKind.TITLE,
    "li": BlockKind.ITEM,
    "pre": BlockKind.CODE,
}
_LINE_END = re.compile(f"{MARK}.")
_INVISIBLE = re.compile("[\x01-\x08\x0b-\x1f\x7f-\x9f\xad]")


class Layout(NamedTuple):
    """The structure of a page's text. The text between one letter and the next is one line, or nothing."""

    letters: bytes
    filled: bytes  # for each letter, 1 if a line of the text follows it
    code: list[str]  # the text of each outermost `pre`, with its marks and its white space
    numbers: list[list[int]]  # a cell's colspan and rowspan, or a list's start
    hrefs: list[str]  # as written, one for each LINK_OPEN in the text
    base: str  # which they are relative to
    encoding: str


def blocks_of(layout: Layout) -> list[Block]:
    """A Block for each line of the text that the layout goes with."""
    code, numbers = iter(layout.code), iter(layout.numbers)
    code_lines: Iterator[str] = iter(())
    blocks: list[Block] = []
    block = Block(BlockKind.PARAGRAPH, 0, ())
    outer: list[Block] = []
    breaks = 0  # since the last line
    for letter, filled in zip(layout.letters, layout.filled, strict=True):
        if letter == _END:
            block = outer.pop()
        elif letter == _BREAK:
            breaks += 1
        elif letter == _NUMBERS:
            block.path[-1].numbers = next(numbers)
        else:
            outer.append(block)
            block = _inside(block, _TAGS[letter])
            if _TAGS[letter] == "pre":
                code_lines, breaks = iter(_LINE_END.split(next(code))), 0
        written = next(code_lines) if block.kind is BlockKind.CODE else None
        if filled:
            if written is None:
                blocks.append(block)
            else:
                line = _INVISIBLE.sub("", written).replace("\xa0", " ").rstrip()
                blocks.append(block._replace(code="\n" * (breaks - 1) + line))
            breaks = 0
    return blocks


def _inside(block: Block, tag: str) -> Block:
    """The block of a line that stands directly in a new element."""
    kind, level, path, _ = block
    box = Box(tag, [])
    if path:
        path[-1].children.append(box)
    if tag in _KINDS and kind is not BlockKind.CODE:
        kind = _KINDS[tag]
        level = int(tag[1]) if kind is BlockKind.HEADING else 0
    return Block(kind, level, (*path[: MAX_PATH - 1], box))
