"""The lines and block elements of a batch of pages, as arrays. A loop over each would take ten times as long."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.parsing.layout import Layout
from clew.parsing.tags import BREAK, END, LETTERS, NUMBERS

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]

_NEWLINE = ord("\n")
_STEPS = np.ones(256, np.int8)  # in depth, at each letter of a layout
_STEPS[[ord(END), ord(BREAK), ord(NUMBERS)]] = -1, 0, 0
_BODY, _END, _BREAK = LETTERS["div"].encode(), END.encode(), BREAK.encode()


class Spans:
    """Stretches of lines, each from `first` up to `end`."""

    def __init__(self, first: Numbers, end: Numbers, lines: int) -> None:
        self.first, self.end, self._lines = first, end, lines

    def total(self, values: Numbers | Mask) -> Numbers:
        """For each span, the sum of a value over its lines."""
        sums = _sums_before(values)
        return sums.take(self.end) - sums.take(self.first)

    def cover(self, chosen: Mask | Numbers) -> Mask:
        """For each line, whether one of the chosen spans holds it."""
        opened, closed = (np.bincount(edge[chosen], minlength=self._lines + 1) for edge in (self.first, self.end))
        return np.cumsum(opened - closed)[:-1] > 0


class Lines:
    """Every page has at least one line, and its first element is its whole body."""

    def __init__(self, pages: Sequence[list[bytes]], layouts: Sequence[Layout | None]) -> None:
        counts = list(map(len, pages))
        self.text = list(chain.from_iterable(pages))  # of each line
        ends = np.cumsum(counts)
        self.count = int(ends[-1])
        self.pages = Spans(ends - counts, ends, self.count)
        self.page = np.repeat(np.arange(len(pages)), counts)  # of each line
        self.size, self.linked = _measure([b"\n".join(lines) for lines in pages])  # of each line, in bytes
        self.has_layout = np.array([layout is not None for layout in layouts])
        self.elements, self._letters = _elements(layouts, counts)
        self.element_page = self.page.take(self.elements.first)

    def are(self, *tags: str) -> Mask:
        """For each element, whether it is one of these."""
        wanted = np.zeros(256, np.bool_)
        wanted[[ord(LETTERS[tag]) for tag in tags]] = True
        return wanted.take(self._letters)

    def inside(self, *tags: str) -> Mask:
        return self.elements.cover(self.are(*tags))

    def on_page(self, values: Numbers | Mask) -> Numbers:
        """For each line, the sum of a value over its page."""
        return self.pages.total(values).take(self.page)

    def before(self, values: Numbers | Mask) -> Numbers:
        """For each line, the sum of a value over the lines before it on its page."""
        sums = _sums_before(values)
        return sums[:-1] - sums.take(self.pages.first).take(self.page)

    def runs(self, marked: Mask) -> Spans:
        """The stretches of marked lines. None goes on to the next page."""
        joins = np.zeros(self.count + 1, np.bool_)
        joins[1:-1] = marked[1:] & marked[:-1]
        joins[self.pages.first] = False
        return Spans(np.flatnonzero(marked & ~joins[:-1]), np.flatnonzero(marked & ~joins[1:]) + 1, self.count)

    def also_among(self, marked: Mask, others: Mask) -> Mask:
        """The marked lines whose text is also that of one of the other lines of their page."""
        theirs = np.flatnonzero(others & (self.on_page(marked) > 0))
        known, found = set(self._on_pages(theirs)), np.zeros(self.count, np.bool_)
        found[marked] = [line in known for line in self._on_pages(np.flatnonzero(marked))]
        return found

    def _on_pages(self, at: Numbers) -> Iterator[tuple[int, bytes]]:
        return zip(self.page.take(at).tolist(), map(self.text.__getitem__, at.tolist()), strict=True)

    def ahead(self, marked: Mask) -> Mask:
        """For each line, whether the next on its page is marked."""
        following = np.append(marked[1:], False)
        following[self.pages.end - 1] = False
        return following

    def behind(self, marked: Mask) -> Mask:
        preceding = np.append(False, marked[:-1])
        preceding[self.pages.first] = False
        return preceding


def _sums_before(values: Numbers | Mask) -> Numbers:
    sums = np.zeros(len(values) + 1, np.intp)
    np.cumsum(values, out=sums[1:])
    return sums


def _measure(texts: Sequence[bytes]) -> tuple[Numbers, Numbers]:
    """The bytes of each line, and those of them that are in links. A link may span lines."""
    joined = np.frombuffer((LINK_CLOSE + b"\n").join([*texts, b""]), np.uint8)
    at = np.flatnonzero(joined <= _NEWLINE)
    marks = joined.take(at)
    gaps = np.diff(at, prepend=-1) - 1  # the text before each mark
    latest = np.maximum.accumulate(np.where(marks != _NEWLINE, np.arange(len(at)), 0))
    in_link = np.append(False, marks.take(latest)[:-1] == LINK_OPEN[0])
    ends = np.flatnonzero(marks == _NEWLINE)
    return np.diff(np.cumsum(gaps).take(ends), prepend=0), np.diff(np.cumsum(gaps * in_link).take(ends), prepend=0)


def _elements(layouts: Sequence[Layout | None], counts: list[int]) -> tuple[Spans, NDArray[np.uint8]]:
    """The elements that hold any text, in document order, and their letters."""
    pages = [
        (layout.letters, layout.filled) if layout else (_BREAK * count, b"\1" * count)
        for layout, count in zip(layouts, counts, strict=True)
    ]
    letters = np.frombuffer(b"".join(_BODY + each + _END for each, _ in pages), np.uint8)
    lines_before = _sums_before(np.frombuffer(b"".join(b"\0" + each + b"\0" for _, each in pages), np.bool_))
    steps = _STEPS.take(letters)
    depths = np.cumsum(steps, dtype=np.int16)
    opens, closes = np.flatnonzero(steps > 0), np.flatnonzero(steps < 0)
    # At any one depth, elements close in the order in which they open.
    partners = np.empty_like(opens)
    partners[depths.take(opens).argsort(kind="stable")] = closes.take(depths.take(closes).argsort(kind="stable"))
    first, end = lines_before.take(opens), lines_before.take(partners)
    at = np.flatnonzero(end > first)
    return Spans(first.take(at), end.take(at), sum(counts)), letters.take(opens.take(at))
