"""Markdown (CommonMark with GitHub's tables) for any of a page's lines, from its text and layout.

A `pre` element or a plain text file becomes a fenced block. A table needs two rows and two columns. If a cell holds a
heading, a list, code, another table or more than ten lines, the table only lays out the page, and its cells become
paragraphs. Past 5 million characters of link targets, a page's links are plain text.
"""

import re
from collections.abc import Container, Iterator
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.parsing.layout import Block, BlockKind, Box, Layout, blocks_of
from clew.parsing.resolving import Resolver, fragment_of

MAX_NESTING = 10  # lists and quotations; deeper ones are indented no further
MAX_COLUMNS = 100
MAX_CELL_LINES = 10  # a table with a longer cell lays out the page, and holds no data

_OPEN, _CLOSE = LINK_OPEN.decode(), LINK_CLOSE.decode()
_LINK = re.compile(f"(!?){_OPEN}([^{_CLOSE}]*+){_CLOSE}")
_SAFE_SCHEMES = ("http://", "https://", "ftp://", "mailto:", "tel:")
_SYNTAX = re.compile(r"[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_OPENING_SYNTAX = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[#>+=|-]|:-))")
_NOT_IN_CELLS = frozenset({"table", "pre", "ul", "ol", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"})

_Grid = dict[Box | None, tuple[int, int]]  # each cell's row and column


class _Line(NamedTuple):
    """A line that is to be written, with its text and links already in Markdown."""

    block: Block
    text: str


def markdown_of(text: bytes, layout: Layout | None, keep: Container[int] | None = None) -> str:
    """Markdown for a page's text and its layout.

    `keep` holds the numbers of the lines to write, from 0; the default is all of them. The title is written as a
    heading. With no layout, each line is a paragraph and links are plain text.
    """
    lines = text.decode(errors="replace").split("\n") if text else []
    blocks = blocks_of(layout) if layout else [Block(BlockKind.PARAGRAPH, 0, (Box("p", []),)) for _ in lines]
    kept = [
        _Line(block, line)
        for number, (block, line) in enumerate(zip(blocks, _inline(lines, _targets(layout)), strict=True))
        if keep is None or number in keep
    ]
    grids = _data_tables(blocks)
    writer = _Writer()
    for box, group in groupby(kept, lambda line: _unit(line.block, grids)):
        members = list(group)
        block = members[0].block
        if box in grids and _cell_of(block) in grids[box]:
            writer.write(block.path[: block.path.index(box)], _table(grids[box], members))
        elif block.kind is BlockKind.CODE:
            writer.write(block.path, _fenced(members))
        elif block.kind in (BlockKind.HEADING, BlockKind.TITLE):
            words = re.sub("#$", r"\\#", " ".join(line.text for line in members))
            writer.write(block.path, [f"{'#' * (block.level or 1)} {words}"])
        else:
            escaped = (_OPENING_SYNTAX.sub(r"\g<0>\\", line.text) for line in members)
            writer.write(block.path, "  \n".join(escaped).split("\n"))
    return "\n".join(writer.lines)


class _Writer:
    """Adds paragraphs, tables and code to the output, inside the list items and quotations that hold them."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indents: dict[Box, str] = {}  # of the items and quotations that have begun
        self._numbers: dict[Box, int] = {}  # of the items of numbered lists
        self._lists: set[Box] = set()  # that have begun
        self._list: Box | None = None  # the outermost list around the last thing written

    def write(self, path: tuple[Box, ...], lines: list[str]) -> None:
        nesting = [(box, path[at - 1]) for at, box in enumerate(path) if box.tag in ("li", "blockquote")][:MAX_NESTING]
        begun = "".join(self._indents.get(box, "") for box, _ in nesting)
        new = [(box, parent) for box, parent in nesting if box not in self._indents]
        in_begun_list = bool(new) and new[0][0].tag == "li" and new[0][1] in self._lists
        markers = [self._begin(box, parent) for box, parent in new]
        outermost = next((parent for box, parent in nesting if box.tag == "li"), None)
        # An item needs no empty line before it, but a list that starts from another number than 1 does.
        follows_item = outermost is self._list and (in_begun_list or markers[:1] in (["- "], ["1. "]))
        if self.lines and not (outermost and follows_item):
            self.lines.append(begun.rstrip())
        indent = "".join(self._indents[box] for box, _ in nesting)
        self.lines.append(begun + "".join(markers) + lines[0])
        self.lines += [indent + line if line else indent.rstrip() for line in lines[1:]]
        self._list = outermost

    def _begin(self, box: Box, parent: Box) -> str:
        if box.tag == "blockquote":
            self._indents[box] = "> "
            return "> "
        if parent.tag == "ol" and parent not in self._lists:
            items = (child for child in parent.children if child.tag == "li")
            self._numbers.update((item, n) for n, item in enumerate(items, parent.numbers[0] if parent.numbers else 1))
        self._lists.add(parent)
        marker = f"{self._numbers[box]}. " if box in self._numbers else "- "
        self._indents[box] = " " * len(marker)
        return marker


def _targets(layout: Layout | None) -> Iterator[str | None]:
    """Where each link in the text leads. None for one that a reader should not be sent to, such as a script."""
    if layout:
        resolver = Resolver(layout.base, layout.encoding)
        for href in layout.hrefs:
            url, malformed, _ = resolver.target(href)
            if fragment := fragment_of(href):
                url += f"#{fragment}"
            is_safe = not malformed and url.startswith(_SAFE_SCHEMES)
            yield quote(url, safe="%/:?#[]@!$&'*+,;=") if is_safe else None


def _inline(lines: list[str], targets: Iterator[str | None]) -> Iterator[str]:
    """Each line with its text escaped and its links written. A link over several lines is a link on each."""
    target, continued = None, False

    def written(link: re.Match[str]) -> str:
        nonlocal target, continued
        target, continued = target if continued else next(targets, None), False
        return link[1].replace("!", "\\!") + f"[{link[2]}]({target})" if target and link[2] else link[1] + link[2]

    for line in lines:
        line = _OPEN * continued + _SYNTAX.sub(r"\\\g<0>", line)
        unclosed = line.rfind(_OPEN) > line.rfind(_CLOSE)
        yield _LINK.sub(written, line + _CLOSE * unclosed)
        continued = unclosed


def _unit(block: Block, grids: dict[Box, _Grid]) -> Box | None:
    """The element whose lines are written together: a table of data, a block of code, or the innermost."""
    for box in block.path:
        if box.tag == "pre" or box in grids:
            return box if box.tag == "pre" or _cell_of(block) in grids[box] else block.path[-1]
    return block.path[-1] if block.path else None


def _fenced(lines: list[_Line]) -> list[str]:
    code = "\n".join(line.block.code for line in lines).lstrip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return [fence, *code.split("\n"), fence]


def _data_tables(blocks: list[Block]) -> dict[Box, _Grid]:
    """The tables that hold data. Markdown has no form for those that lay out a page, so their cells are paragraphs."""
    is_data: dict[Box, bool] = {}
    for _, group in groupby(blocks, _cell_of):
        members = list(group)
        is_short = len(members) <= MAX_CELL_LINES
        for block in members:
            is_simple = is_short
            for box in reversed(block.path):
                if box.tag == "table":
                    is_data[box] = is_simple and is_data.get(box, True)
                is_simple = box.tag == "caption" or (is_simple and box.tag not in _NOT_IN_CELLS)
    grids = {table: _grid(table) for table, holds_data in is_data.items() if holds_data}
    return {table: grid for table, grid in grids.items() if grid}


def _cell_of(block: Block) -> Box | None:
    return next((box for box in reversed(block.path) if box.tag in ("td", "th")), None)


def _grid(table: Box) -> _Grid:
    """Empty unless the table has at least two rows and two columns, and no more than MAX_COLUMNS."""
    grid: _Grid = {}
    free_from = [0] * MAX_COLUMNS  # for each column, the first row that no cell above reaches into
    for row, tr in enumerate(_nearest(table, ("tr",))):
        column = 0
        for cell in _nearest(tr, ("td", "th")):
            while column < MAX_COLUMNS and free_from[column] > row:
                column += 1
            if column >= MAX_COLUMNS:
                return {}
            width, height = (min(max(span, 1), 65_534) for span in cell.numbers or (1, 1))
            grid[cell] = row, column
            for covered in range(column, min(column + width, MAX_COLUMNS)):
                free_from[covered] = row + height
            column += width
    return grid if any(row for row, _ in grid.values()) and any(column for _, column in grid.values()) else {}


def _nearest(box: Box, tags: tuple[str, ...]) -> Iterator[Box]:
    waiting = box.children[::-1]
    while waiting:
        child = waiting.pop()
        if child.tag in tags:
            yield child
        else:
            waiting += child.children[::-1]


def _table(grid: _Grid, lines: list[_Line]) -> list[str]:
    """Markdown needs a row of headings. It is the table's first row, and is empty if that is not among the lines."""
    cells: dict[int, dict[int, list[str]]] = {0: {}}
    for line in lines:
        row, column = grid[_cell_of(line.block)]
        cells.setdefault(row, {}).setdefault(column, []).append(line.text.replace("|", "\\|"))
    columns = range(1 + max(max(row, default=0) for row in cells.values()))
    rows = [["<br>".join(row.get(column, ())) for column in columns] for row in cells.values()]
    return [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(columns), *rows[1:])]
