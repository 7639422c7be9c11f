"""A stored page as a tree of parts, which is built only as far as it is read."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from turbohtml import Element, Text

from clew.errors import ClewError
from clew.parsing.html import Tree, tree_of
from clew.parsing.page import content_of
from clew.parsing.resolving import base_of
from clew.parsing.tags import BLOCKS, BREAKS, HIDDEN
from clew.store import records
from clew.store.database import Store
from clew.urls import join

TEXT, RUN = "::text", "*"  # the tags of a piece of text, and of several siblings taken together
MAX_LABEL = 50  # characters

_KEPT = ("br", "img", "td", "th")  # although they have no text
_BLOCKS = tuple(BLOCKS)
_SPACED = (*BLOCKS, *BREAKS)
_PIECES = re.compile(  # "From:" at the start of a line or after a separator, and the separators
    rf"(?:^|(?<=\n)|(?<=[·•|] ))([^:：·•|\n]{{0,{MAX_LABEL}}}(?::(?=\s|$)|：))|((?:^|\s)[·•|](?:\s|$))"
)
_LEAD = re.compile(r"\s*+(.*?)\s*(:(?=\s|$)|：|$)", re.DOTALL)
_WORD = re.compile(r"\w")
_STATE = re.compile(r"[.#](\D*\d+|(.*[-_])?(odd|even|alt|first|last|active|current|selected))")


def pages_of(store: Store) -> Iterator[tuple[int, str]]:
    if records.lacks_bodies(store):
        raise ClewError(
            "Records need the pages' HTML, which this crawl did not keep: "
            "crawl again with --restart, and without --no-bodies."
        )
    return records.pages(store)


def stored_page(store: Store, seq: int, url: str) -> "Page":
    source = records.body(store, seq)
    tree = source and content_of(source)[1]
    return Page(seq, url, tree if isinstance(tree, Tree) else tree_of(b"", None))


class Page:
    def __init__(self, seq: int, url: str, tree: Tree) -> None:
        self.seq, self.url = seq, url
        self.document, self.size, self.base = tree.document, tree.size, base_of(tree, url)[0]

    def root(self, keep: str = "") -> "Part":
        """Drops what a browser does not show, unless `keep` names it, and keeps neighbouring blocks' words apart."""
        self.document.remove(
            ", ".join(["rp", *(tag for tag in HIDDEN if not re.search(rf"(?<![\w.#-]){tag}\b", keep))])
        )
        for link in self.document.select(":is(h1, h2, h3, h4, h5, h6, dt) > a[href*='#']"):
            if link.text.strip() in ("¶", "#", "§", "🔗"):
                link.clear()
        for block in list(self.document.iter_elements(_SPACED)):
            block.insert_before(Text(" "))
            block.insert_after(Text(" "))
        assert self.document.root
        return Part.of(self.document.root, self)


class Part:
    """An element, a piece of text, or a run of siblings."""

    def __init__(self, tag: str, raw: str, page: Page, element: Element | None = None) -> None:
        self.tag, self.raw, self.page, self.element = tag, raw, page, element
        self.is_filler = tag == "br" or (tag == TEXT and not _WORD.search(raw))  # or punctuation
        self.tail = ""  # the white space after it

    @staticmethod
    def of(element: Element, page: Page) -> "Part":
        return Part(element.tag, element.text, page, element)

    @staticmethod
    def joined(parts: list["Part"]) -> "Part":
        run = Part(RUN, "".join(part.raw + part.tail for part in parts), parts[0].page)
        run.children = parts
        return run

    @property
    def text(self) -> str:
        return " ".join(self.raw.split())

    @cached_property
    def children(self) -> list["Part"]:
        found: list[Part] = []
        for node in self.element or ():
            if isinstance(node, Text) and (raw := node.data).strip():
                pieces = _PIECES.split(raw) if len(raw) < 2000 else _PIECES.split(raw, 1)
                found += [Part(TEXT, piece, self.page) for piece in pieces if piece]
            elif isinstance(node, Element) and ((raw := node.text).strip() or node.tag in _KEPT or node.find("img")):
                found.append(Part(node.tag, raw, self.page, node))
            elif found and isinstance(node, (Text, Element)) and raw:
                found[-1].tail = " "
        return found

    @cached_property
    def content(self) -> list["Part"]:
        return [child for child in self.children if not child.is_filler]

    @cached_property
    def is_line(self) -> bool:
        """Whether it has no block inside."""
        if self.element is None:
            return all(child.tag not in BLOCKS and child.is_line for child in self.content)
        return next(self.element.iter_elements(_BLOCKS), None) is None

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Its classes and id, as in a selector, but for those that tell its state or its position."""
        if self.element is None or not (attrs := self.element.attrs):
            return ()
        attr = self.element.attr
        names = [f".{name}" for name in (attr("class") or "").split()]
        names += [f"#{id}"] if (id := attr("id")) else []
        names += [
            f"[{key}={value}"
            for key in ("itemprop", "data-testid", "data-field")
            if key in attrs and (value := attr(key))
        ]
        return tuple(name for name in names if not _STATE.fullmatch(name))

    @cached_property
    def lead(self) -> tuple[str, bool]:
        """Its first text, if that could be a label, and whether a colon or the markup says that it is one."""
        if self.element is None:
            first, parent = self.raw, ""
        else:
            texts = (node for node in self.element.descendants if isinstance(node, Text) and node.data.strip())
            if (node := next(texts, None)) is None:
                return "", False
            marker = node.parent.closest("th, dt, label") if isinstance(node.parent, Element) else None
            first, parent = (marker.text, marker.tag) if marker and marker.text in self.raw else (node.data, "")
        match = _LEAD.match(" ".join(first[: 10 * MAX_LABEL].split()))
        if not match or len(match[1]) > MAX_LABEL or not any(map(str.isalpha, match[1])):
            return "", False
        return match[1], bool(match[2] or parent or self.raw.lstrip()[len(match[1]) :].startswith(":"))

    @property
    def is_only_label(self) -> bool:
        return len(self.raw) < 10 * MAX_LABEL and self.text.rstrip(" :：") == self.lead[0]

    def sections(self, tag: str) -> list["Part"]:
        """Each child of that tag, together with the siblings up to the next."""
        starts = [at for at, child in enumerate(self.children) if child.tag == tag]
        return [Part.joined(self.children[start:end]) for start, end in pairwise([*starts, len(self.children)])]

    def inside(self, tag: str) -> list[Element]:
        if self.element is not None:
            return list(self.element.iter_elements(tag, include_self=True))
        return [element for child in self.children for element in child.inside(tag)]

    def address(self, element: Element, attribute: str) -> str | None:
        written = element.attr(attribute)
        return written if written is None else join(self.page.base, written) or written

    def value(self, attribute: str = "") -> str | None:
        """Its text or an attribute, with a URL made absolute. None if there is none."""
        if not attribute or self.element is None:
            return None if attribute else self.text or None
        if attribute in ("href", "src", "action", "poster", "cite", "data") or attribute.endswith(("-src", "-href")):
            return self.address(self.element, attribute)
        return " ".join((self.element.attr(attribute) or "").split()) or None
