"""Stored pages, read with their own lines told from their site's template."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, compress, groupby, repeat
from operator import not_
from typing import NamedTuple, TypeAlias

import numpy as np
from xxhash import xxh3_128_hexdigest

from clew.models import LINK_CLOSE, LINK_OPEN, Response
from clew.parsing.layout import Layout, blocks_of
from clew.store import texts
from clew.store.codec import decompress
from clew.store.database import Store
from clew.store.texts import StoredText
from clew.system.batches import batches
from clew.text.choosing import HEADINGS, own_lines
from clew.text.languages import language_of
from clew.text.lines import Lines, Numbers
from clew.text.sections import folders_of
from clew.text.template import FIXED, MAX_FORM_BYTES, TAIL, UNIQUE, Template, form_of, label_of, learned, tail_of

BATCH_BYTES = 400_000  # of text
PAGE_BYTES = 1_000  # that a page is reckoned to take beyond its text
MAX_LINES = 200_000  # a longer page is all main text, as choosing takes some 500 bytes a line
MIN_LISTED = 5  # links that make a page of little else a listing

_MARKS = LINK_OPEN + LINK_CLOSE
_COLON = ord(":")
_BACK, _FORTH = (tuple(arrow.encode() for arrow in arrows) for arrows in ("←«‹⟨", "→»›⟩"))
_LINKED = re.compile(b"%b([^%b]*+)" % (LINK_OPEN, LINK_CLOSE))


class Passage(NamedTuple):
    text: str
    is_own: bool  # whether it is in the main text


@dataclass
class PageText:
    """A page's lines, each with its links marked, and which of them are its own. Its title is not.

    Other packages use only `stored`, `passages`, `main_text`, `hash`, `language`, `markdown` and `is_listing`.
    """

    stored: StoredText
    folders: tuple[str, ...]
    lines: list[bytes]
    own: bytes  # 1 or 0 for each line, as is the next
    headings: bytes
    read_layout: Callable[[], Layout | None]
    tails: dict[int, int] = field(default_factory=dict)  # where its own lines go on into the template: "[edit]"

    @cached_property
    def layout(self) -> Layout | None:
        """None where no structure was stored, or where that does not fit the text."""
        layout = self.read_layout()
        return layout if layout and layout.filled.count(1) == len(self.lines) else None

    @property
    def passages(self) -> list[Passage]:
        """Every line after the title, in order. A table's row is one passage, with " | " between its cells."""
        rows: list[object] = list(range(len(self.lines)))
        for at, block in enumerate(blocks_of(self.layout) if self.layout else ()):
            rows[at] = next((box for box in block.path[-3:] if box.tag == "tr"), at)
        texts = [line.translate(None, _MARKS).decode(errors="replace") for line in self.lines]
        groups = groupby(range(bool(self.stored.title), len(texts)), lambda at: (rows[at], self.own[at]))
        return [Passage(" | ".join(texts[at] for at in group), bool(own)) for (_, own), group in groups]

    @cached_property
    def main_text(self) -> bytes:
        return b"\n".join(compress(self._without_tails(), self.own)).translate(None, _MARKS)

    @property
    def other_text(self) -> bytes:
        tails = (self.lines[line][start:] for line, start in self.tails.items())
        return b"\n".join(chain(compress(self.lines, map(not_, self.own)), tails)).translate(None, _MARKS)

    def _without_tails(self) -> list[bytes]:
        """A tail leaves its links behind, empty, so that the later ones keep their targets."""
        lines = self.lines.copy() if self.tails else self.lines
        for line, start in self.tails.items():
            lines[line] = lines[line][:start] + _MARKS * lines[line].count(LINK_OPEN, start)
        return lines

    @property
    def hash(self) -> str:
        return xxh3_128_hexdigest(self.main_text)

    @property
    def language(self) -> str | None:
        return language_of(self.main_text or self.other_text, self.stored.declared_language)

    @property
    def markdown(self) -> str | None:
        """None for a web page that was stored without its structure."""
        from clew.parsing.markdown import markdown_of

        if self.stored.is_html and self.layout is None:
            return None
        own = set(compress(range(len(self.lines)), self.own))
        return markdown_of(b"\n".join(self._without_tails()), self.layout, own)

    @property
    def is_listing(self) -> bool | None:
        """Whether it is mostly links to other pages, or entries under such links. None if its lines cannot tell."""
        if not self.stored.is_html:
            return False
        hrefs = iter(self.layout.hrefs if self.layout else repeat(""))
        links = linked = entries = in_entries = 0
        in_entry = False
        for line, is_own, is_heading in zip(self.lines, self.own, self.headings, strict=True):
            texts = _LINKED.findall(line) if LINK_OPEN[0] in line else ()
            away = [text for text in texts if not next(hrefs, "").startswith("#")]
            if is_own:
                links, linked = links + len(away), linked + sum(map(len, away))
                if is_heading and 2 * sum(map(len, away)) > len(line):
                    in_entry = away[0].decode(errors="replace") not in self.stored.title  # or it is a permalink
                    entries += in_entry
                in_entries += len(line) * in_entry
        size = len(self.main_text)
        if (links >= MIN_LISTED and 2 * linked > size) or (entries and 3 * in_entries > 2 * size):
            return True
        return False if self.layout else None


Reader: TypeAlias = Callable[[Iterable[StoredText]], Iterator[PageText]]


@contextmanager
def page_reader(store: Store) -> Iterator[Reader]:
    """Learn a crawl's templates, and give a function that reads any of its pages by them, in the order given."""
    with learned(store) as template_of:
        yield partial(_read, store, template_of)


def _read(
    store: Store, template_of: Callable[[tuple[str, ...]], Template], pages: Iterable[StoredText]
) -> Iterator[PageText]:
    unread = (_page(store, stored) for stored in pages)
    for batch in batches(unread, lambda page: sum(map(len, page.lines)) + PAGE_BYTES, BATCH_BYTES):
        if web := [page for page in batch if page.stored.is_html and 0 < len(page.lines) <= MAX_LINES]:
            _choose(web, [template_of(page.folders) for page in web])
        yield from batch


def _page(store: Store, stored: StoredText) -> PageText:
    """With all of its lines but the title for its own, as they are in a file that is no web page."""
    text = decompress(stored.text)
    lines = text.split(b"\n") if text else []
    own = (b"\0" * bool(stored.title)).ljust(len(lines), b"\1")[: len(lines)]
    return PageText(stored, folders_of(stored.url), lines, own, bytes(len(lines)), partial(_layout, store, stored.seq))


def _layout(store: Store, seq: int) -> Layout | None:
    from clew.parsing.structure import layout_of, layout_of_outline

    source = texts.source(store, seq)
    return layout_of(source) if isinstance(source, Response) else source and layout_of_outline(*source)


def _choose(pages: list[PageText], templates: list[Template]) -> None:
    lines = Lines([page.lines for page in pages], [page.layout for page in pages])
    found = (map(template.get, page.lines, repeat(UNIQUE)) for page, template in zip(pages, templates, strict=True))
    repeats: Numbers = np.frombuffer(bytes(chain.from_iterable(found)), np.uint8).astype(np.intp)

    with_links = (repeats == UNIQUE) & (lines.linked > 0) & (lines.size <= MAX_FORM_BYTES)
    is_heading = lines.inside(*HEADINGS)
    at = np.flatnonzero(with_links & (lines.linked < lines.size) & ~is_heading)
    places = zip(at.tolist(), lines.page.take(at).tolist(), strict=True)
    repeats[at] = [templates[page].get(form_of(lines.text[line]), UNIQUE) for line, page in places]

    is_pager = np.zeros(lines.count, np.bool_)
    at = np.flatnonzero(with_links & (2 * lines.linked > lines.size))
    for line, number in zip(at.tolist(), lines.page.take(at).tolist(), strict=True):
        text = lines.text[line]
        if _COLON in text and (often := templates[number].get(label_of(text), UNIQUE)) >= FIXED:
            repeats[line] = often
        elif not text.isascii():
            is_pager[line] = _has_arrow(text)
    is_title = np.zeros(lines.count, np.bool_)
    is_title[lines.pages.first] = [bool(page.stored.title) for page in pages]

    is_own = own_lines(lines, repeats, is_title, is_pager)
    own, headings = is_own.tobytes(), is_heading.tobytes()
    for page, first, end in zip(pages, lines.pages.first.tolist(), lines.pages.end.tolist(), strict=True):
        page.own, page.headings = own[first:end], headings[first:end]

    has_tails = np.array([TAIL in template for template in templates]).take(lines.page)
    at = np.flatnonzero(is_own & has_tails & (lines.linked > 0) & ~lines.inside("pre"))
    for line, number in zip(at.tolist(), lines.page.take(at).tolist(), strict=True):
        if (tail := tail_of(lines.text[line])) and tail[1] in templates[number]:
            pages[number].tails[line - int(lines.pages.first[number])] = tail[0]


def _has_arrow(line: bytes) -> bool:
    bare = line.strip(_MARKS)
    return bare.startswith(_BACK) or bare.endswith(_FORTH)
