"""A stored page as a tree of parts, which is built only as far as it is read."""

import re
from functools import cached_property
from itertools import pairwise

from turbohtml import Element, Text
from turbohtml.query import escape_identifier

from clew.models import Response
from clew.parsing.html import attribute
from clew.parsing.page import html_of
from clew.parsing.tags import BLOCKS, BREAKS, HIDDEN
from clew.urls import join

TEXT, RUN = "::text", "*"  # the tags of a piece of text, and of several siblings taken together
MAX_LABEL = 50  # characters

_KEPT_IF_EMPTY = ("br", "img", "td", "th")
_LABEL_TAGS = ("th", "dt", "label")
_BLOCKS = tuple(BLOCKS)
_PIECES = re.compile(  # "From:" at the start of a line or after a separator, and the separators
    rf"(?:^|(?<=\n)|(?<=[·•|] ))([^:：·•|\n]{{0,{MAX_LABEL}}}(?::(?=\s|$)|：))|((?:^|\s)[·•|](?:\s|$))"
)
_COLON = re.compile(r"\s*(?::(?=\s|$)|：)")
_WORD = re.compile(r"\w")
_NAMING_ATTRIBUTES = ("itemprop", "data-testid", "data-field")
_STATE = re.compile(r"[.#](\D*\d+|(.*[-_])?(odd|even|alt|first|last|active|current|selected))")
_URL_ATTRIBUTE = re.compile("(.*-)?(href|src)|action|poster|cite|data")


class Page:
    def __init__(self, source: Response | None) -> None:
        source = source or Response("about:blank")
        tree, self.base = html_of(source)
        self.url, self.document, self.size = source.url, tree.document, tree.size

    def root(self, selectors: str = "") -> "Part":
        """Removes what a browser does not show, unless `selectors` name it, and puts spaces around blocks."""
        named = re.findall(r"(?<![\w.#-])\w+", selectors)
        self.document.remove(", ".join(HIDDEN.difference(named) | {"rp"}))
        for link in self.document.select(":is(h1, h2, h3, h4, h5, h6, dt) > a[href*='#']"):
            if link.text.strip() in ("¶", "#", "§", "🔗"):
                link.clear()
        for block in list(self.document.iter_elements((*BLOCKS, *BREAKS))):
            block.insert_before(Text(" "))
            block.insert_after(Text(" "))
        assert self.document.root
        return Part(self, "html", self.document.root.text, self.document.root)


class Part:
    """An element, a piece of text, or a run of siblings. `raw` is its text with the original white space."""

    def __init__(self, page: Page, tag: str, raw: str, element: Element | None = None) -> None:
        self.page, self.tag, self.raw, self.element = page, tag, raw, element
        self.is_filler = tag == "br" or (tag == TEXT and not _WORD.search(raw))  # white space or punctuation

    def run(self, start: int, end: int) -> "Part":
        """Some of its children, as one part."""
        run = Part(self.page, RUN, "".join(child.raw for child in self.children[start:end]))
        run.children = self.children[start:end]
        return run

    @property
    def text(self) -> str:
        return " ".join(self.raw.split())

    @cached_property
    def children(self) -> list["Part"]:
        found: list[Part] = []
        for node in self.element or ():
            raw = node.text if isinstance(node, (Text, Element)) else ""
            if isinstance(node, Element) and (raw.strip() or node.tag in _KEPT_IF_EMPTY or node.find("img")):
                found.append(Part(self.page, node.tag, raw, node))
            elif raw.strip():  # of a long text, only the first label is split off
                found += [Part(self.page, TEXT, piece) for piece in _PIECES.split(raw, int(len(raw) > 2000)) if piece]
            elif raw and found and not found[-1].raw.endswith(" "):
                found.append(Part(self.page, TEXT, " "))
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
        """Its classes and id as CSS, without those that tell only its state or its position."""
        if self.element is None or not self.element.attrs:
            return ()
        names = ["." + escape_identifier(name) for name in attribute(self.element, "class").split()]
        names += ["#" + escape_identifier(name) for name in attribute(self.element, "id").split()]
        names += [
            f"[{key}={escape_identifier(name)}]" for key in _NAMING_ATTRIBUTES if (name := self.element.attr(key))
        ]
        return tuple(name for name in names if not _STATE.fullmatch(name))

    @cached_property
    def label(self) -> str:
        """Its first text, up to any colon. Empty if that is too long for a label, or has no letter."""
        first = self._label_element_text or (next(self.element.stripped_strings, "") if self.element else self.raw)
        label = _COLON.split(" ".join(first[: 10 * MAX_LABEL].split()), 1)[0]
        return label if len(label) <= MAX_LABEL and any(map(str.isalpha, label)) else ""

    @cached_property
    def _label_element_text(self) -> str:
        """The text of the `th`, `dt` or `label` that it starts with, if any."""
        text = next((element.text.strip() for element in self.inside(*_LABEL_TAGS)), "")
        return text if self.raw.lstrip().startswith(text) else ""

    @property
    def is_marked(self) -> bool:
        """Whether a colon or the markup says that its first text is a label."""
        return bool(self.label and (self._label_element_text or _COLON.match(self.text, len(self.label))))

    @property
    def is_only_label(self) -> bool:
        return len(self.raw) < 10 * MAX_LABEL and self.text.rstrip(" :：") == self.label

    def sections(self, tag: str) -> list["Part"]:
        """Each child of that tag, together with the siblings up to the next."""
        starts = [at for at, child in enumerate(self.children) if child.tag == tag]
        return [self.run(start, end) for start, end in pairwise([*starts, len(self.children)])]

    def inside(self, *tags: str) -> list[Element]:
        """Its elements with these tags, or all of them."""
        if self.element is not None:
            return list(self.element.iter_elements(tags or None, include_self=True))
        return [element for child in self.children for element in child.inside(*tags)]

    def urls(self, tag: str, name: str) -> list[str]:
        """The absolute URLs in an attribute of its first few elements with that tag."""
        return [join(self.page.base, url) or url for each in self.inside(tag)[:10] if (url := each.attr(name))]

    def value(self, name: str = "") -> str:
        """Its text, or else the named attribute. A URL is made absolute."""
        written = self.element.attr(name) if name and self.element else None
        if written is not None and _URL_ATTRIBUTE.fullmatch(name):
            return join(self.page.base, written) or written
        return " ".join((written or "").split()) if name else self.text


def value_of(parts: list[Part], name: str = "") -> str:
    """The text or the named attribute of each part, one a line."""
    return "\n".join(filter(None, (part.value(name) for part in parts)))
