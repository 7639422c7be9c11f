"""The stored form of a page's structure, `Page.layout`, and the blocks that are read back from it.

A crawl only records where each block element opens and closes, one letter each. The letters are interpreted later,
and only for the pages whose structure someone asks for.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import cbor2

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.parsing.blocks import Block, BlockKind, Box, Region
from clew.parsing.spacing import joined, plain

# While a page is read, its text holds marks: MARK and a letter. HTML text never holds MARK itself.
# The letters are stored, so they never change.
MARK = "\0"
LETTERS = {
    "title": "T", "div": "d", "p": "p", "section": "s", "blockquote": "q", "figure": "g", "pre": "P",
    "h1": "1", "h2": "2", "h3": "3", "h4": "4", "h5": "5", "h6": "6",
    "ul": "u", "ol": "o", "li": "l", "dl": "D", "dt": "i", "dd": "j",
    "table": "t", "caption": "C", "tr": "r", "td": "c", "th": "h",
    "nav": "N", "header": "H", "footer": "F", "aside": "S", "main": "M", "article": "A",
    "form": "f", "button": "b", "select": "e", "dialog": "G",
}  # fmt: skip
END = ")"  # of the innermost open element
BREAK = "n"  # a line ends, as at <br>
NUMBERS = "#"  # the next of `Layout.numbers` belongs to the element that has just opened
LINK_START, LINK_END = "<", ">"  # these become the text's LINK_OPEN and LINK_CLOSE, and are not stored

MAX_PATH = 64  # elements of a block's path: past this it keeps the outermost ones, and the innermost

_TAGS = {ord(letter): tag for tag, letter in LETTERS.items()}
_END, _BREAK, _NUMBERS = (END + BREAK + NUMBERS).encode()
_KINDS = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), BlockKind.HEADING),
    **dict.fromkeys(("td", "th"), BlockKind.CELL),
    "title": BlockKind.TITLE,
    "li": BlockKind.ITEM,
    "pre": BlockKind.CODE,
}
_REGIONS = {name.lower(): region for name, region in Region.__members__.items()}
_LINK_START, _LINK_END = (MARK + LINK_START).encode(), (MARK + LINK_END).encode()
_MARKS = re.compile(f"{MARK}(.)".encode())
_LINE_END = re.compile(f"{MARK}[^{LINK_START}{LINK_END}]")
_INVISIBLE = re.compile(f"{MARK}.|[\x01-\x08\x0b-\x1f\x7f-\x9f\xad]")


class Layout(NamedTuple):
    """What is stored of a page's structure. The text between one letter and the next is one line, or nothing."""

    letters: bytes
    filled: bytes  # for each letter, 1 if a line of the text follows it
    code: list[str]  # the text of each outermost `pre`, with its marks and its white space
    numbers: list[list[int]]  # a cell's colspan and rowspan, or a list's start
    hrefs: list[str]  # as written, one for each LINK_OPEN in the text
    base: str  # which they are relative to
    encoding: str

    def pack(self) -> bytes:
        return cbor2.dumps(list(self))

    @staticmethod
    def unpack(layout: bytes) -> "Layout":
        stored = cbor2.loads(layout)
        if not isinstance(stored, str):
            return Layout(*stored)
        code = re.sub("\r\n|[\n\r\v\f]", MARK + BREAK, stored.replace(MARK, ""))
        _, letters, filled = split_marked(MARK + LETTERS["pre"] + code + MARK + END)
        return Layout(letters, filled, [code], [], [], "", "utf-8")


def layout_of_file(content: str) -> bytes:
    """Browsers show a text file as one `pre`. Finding its letters only when it is unpacked saves 30% of its parsing."""
    return cbor2.dumps(content)


def split_marked(marked: str) -> tuple[bytes, bytes, bytes]:
    """Text that opens with a mark, and in which only marks end lines -> `Page.text`, `letters` and `filled`."""
    text = plain(marked.encode(errors="replace")).replace(_LINK_START, LINK_OPEN).replace(_LINK_END, LINK_CLOSE)
    parts = _MARKS.split(text)
    lines = list(map(bytes.strip, parts[2::2]))
    return joined(lines), b"".join(parts[1::2]), bytes(map(bool, lines))


def blocks_of(layout: bytes) -> list[Block]:
    """A Block for each line of the text that `Page.layout` goes with. An empty layout gives none."""
    if not layout:
        return []
    stored = Layout.unpack(layout)
    code, numbers = iter(stored.code), iter(stored.numbers)
    code_lines: Iterator[str] = iter(())
    blocks: list[Block] = []
    block = Block(BlockKind.PARAGRAPH, 0, Region(0), ())
    outer: list[Block] = []
    breaks = 0  # since the last line
    for letter, filled in zip(stored.letters, stored.filled, strict=True):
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
    kind, level, region, path, _ = block
    box = Box(tag, [])
    if path:
        path[-1].children.append(box)
    if tag in _REGIONS:
        region |= _REGIONS[tag]
    elif tag in _KINDS and kind is not BlockKind.CODE:
        kind = _KINDS[tag]
        level = int(tag[1]) if kind is BlockKind.HEADING else 0
    return Block(kind, level, region, (*path[: MAX_PATH - 1], box))
