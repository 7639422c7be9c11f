"""Reading stored pages, and separating their main text from their site's template."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from html import escape
from itertools import compress

import numpy as np
from turbohtml import Text, parse

from clew.models import Response
from clew.parsing.bylines import Byline, byline_of
from clew.parsing.cleaning import clean
from clew.parsing.html import Tree
from clew.parsing.page import content_of
from clew.parsing.resolving import Resolver, base_of
from clew.parsing.sniffing import Format
from clew.parsing.text import CLOSE, OPEN
from clew.settings import Settings
from clew.store import texts
from clew.store.codec import decompress, plain_text
from clew.store.database import Store
from clew.store.texts import StoredText
from clew.text.choosing import own_lines
from clew.text.languages import language_of
from clew.text.lines import Lines, Mask
from clew.text.markdown import markdown_of
from clew.text.template import Template, Templates, folders_of, samples_of, tail_of

MAX_LINES = 200_000  # a longer page is all main text, as choosing takes some 2 kB a line
MIN_LISTING_LINKS = 5  # links that make a page of little else a listing

_Lookup = Callable[[tuple[str, ...]], Template]  # gives the template for a page in the given folders


class PageText:
    """A stored page, whose main text is chosen when it is first asked for. Its title is not among its lines."""

    def __init__(self, stored: StoredText, source: Response | None, settings: Settings, template_of: _Lookup) -> None:
        self.stored, self._source, self._settings, self._template_of = stored, source, settings, template_of
        self._resolver, self._is_selected = Resolver(stored.url, "utf-8"), False
        try:
            self.lines = self._read()
        except (RecursionError, MemoryError, ValueError):  # one bad page costs only its own markup
            self._source = None
            self.lines = self._read()
        self.lacks_markup = bool(stored.is_html and not self._source)  # as format 1 may

    def _read(self) -> Lines:
        """From the page's markup, or else with each line of its stored text as a paragraph."""
        form, content, _ = content_of(self._source) if self._source else (None, "", None)
        if isinstance(content, Tree):
            document = content.document
            self._resolver = Resolver(base_of(content, self.stored.url)[0], content.encoding)
            for selector in self._settings.exclude:
                document.remove(selector)
            if (selector := ", ".join(self._settings.content)) and (selected := document.select(selector)):
                for element in selected:
                    element.append(Text(" "))
                document, self._is_selected = document.prune(selector), True
            clean(document)
            return Lines(document)
        if form is Format.PLAIN:
            return Lines(parse("<pre>" + escape(re.sub("[\v\f]", "\n", content).strip("\r\n"))))
        text = escape(decompress(self.stored.text).decode(errors="replace")).split("\n")[bool(self.stored.title) :]
        return Lines(parse("<p>".join(["", *text]).replace(OPEN, "<a href=about:blank>").replace(CLOSE, "</a>")))

    @cached_property
    def _own(self) -> Mask:
        lines = self.lines
        if not self.stored.is_html or self._is_selected or not 0 < len(lines.texts) <= MAX_LINES:
            return np.ones(len(lines.texts), bool)
        template = self._template_of(folders_of(self.stored.url))
        own = own_lines(lines, self.stored.title, template)
        for at in np.flatnonzero(own & (lines.linked > 0) & ~lines.inside("pre")).tolist():
            if (tail := tail_of(lines.marked[at])) and tail[1] in template:
                lines.cut(at, tail[0])
        return own

    @property
    def passages(self) -> list[str]:
        """Every line, the template's too. A table's row is one, with "–" for an empty cell: "Ann | – | 5"."""
        lines, passages = self.lines, self.lines.texts.copy()
        for row in reversed(lines.document.select("tr")):
            cells = (" ".join(lines.texts[slice(*lines.spans[cell])]) or "–" for cell in row.select("td, th"))
            if passages[span := slice(*lines.spans[row])]:
                passages[span] = [" | ".join(cells)]
        return "\n".join(passages).split("\n") if passages else []

    @cached_property
    def main_text(self) -> bytes:
        return "\n".join(compress(self.lines.texts, self._own)).encode()

    @property
    def language(self) -> str | None:
        return language_of(self.main_text or plain_text(self.stored.text).encode(), self.stored.declared_language)

    @cached_property
    def byline(self) -> Byline:
        tree = content_of(self._source)[1] if self._source and self.stored.is_html else None
        found = byline_of(tree.document, bool(self.is_listing)) if isinstance(tree, Tree) else Byline(None, None)
        return found._replace(published=self.stored.published or found.published)

    @cached_property
    def markdown(self) -> str:
        own, _ = self._own, self.is_listing  # which needs the tree as it is
        return markdown_of(self.lines, own, self._resolver)

    @cached_property
    def is_listing(self) -> bool | None:
        """Whether it is mostly links to other pages, or entries under such links. None if its lines cannot tell."""
        own, lines = self._own, self.lines
        links = own & lines.is_link
        for at in np.flatnonzero(links):
            links[at] = not any(node.parent and node.parent.closest('a[href^="#"]') for node in lines.nodes[at])
        entries = [at for at in np.flatnonzero(links & lines.is_heading) if lines.texts[at] not in self.stored.title]
        size, in_entries = lines.size @ own, (lines.size * own)[entries[0] :].sum() if entries else 0
        if (links.sum() >= MIN_LISTING_LINKS and 2 * lines.linked @ links > size) or 3 * in_entries > 2 * size:
            return True
        return None if self.lacks_markup else False


def page_reader(store: Store, settings: Settings) -> Callable[[StoredText], PageText]:
    """A function that reads any page of a crawl, by the crawl's templates and the selectors in `settings`."""

    def read(stored: StoredText) -> PageText:
        return PageText(stored, texts.source(store, stored), settings, templates.of)

    templates = Templates(samples_of(store), partial(texts.get, store), lambda stored: read(stored).lines.marked)
    return read


def page_texts(store: Store, settings: Settings) -> Iterator[PageText]:
    """The unique pages that hold text, in crawl order."""
    return map(page_reader(store, settings), texts.in_crawl_order(store))
