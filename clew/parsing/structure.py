"""What a crawl does not need of a page, read from its stored body when someone asks: its layout and its links' text."""

import re
from collections.abc import Iterator

from turbohtml import Element, Text

from clew.models import Hyperlink, Response
from clew.parsing.html import Tree, attribute, tree_of_outline
from clew.parsing.layout import Layout
from clew.parsing.links import MAX_LINKS, hyperlink
from clew.parsing.page import content_of
from clew.parsing.resolving import Resolver, base_of
from clew.parsing.sniffing import Format
from clew.parsing.spacing import one_line, plain
from clew.parsing.tags import BLOCKS, BREAK, END, LETTERS, NUMBERS, PREFORMATTED, ROLES
from clew.parsing.text import CLOSE, CODE_EDGE, MARK, OPEN, marked_text

MAX_HREFS = 5_000_000  # characters in a layout. An unclosed link is repeated in every paragraph after it
MAX_LINK_TEXT = 200  # characters

_NOTE = MARK + "@"  # then a number and ";": the element that has just opened, among those whose attributes are needed
_NOTES = re.compile(rf"{_NOTE}(\d+);")
_NOTED_BLOCKS = re.compile(rf"{MARK}{NUMBERS}{_NOTE}(\d+);")
_NOTED_LINKS = re.compile(rf"{OPEN}{_NOTE}(\d+);([^{CLOSE}]*+)")
_NUMBERED = {"td": ("colspan", "rowspan"), "th": ("colspan", "rowspan"), "ol": ("start",)}
_NUMBER = re.compile(r"\s*+([0-9]{1,9})")
_MARKS = re.compile(f"{MARK}(.)")
_VISIBLE = re.compile(r"[^\x00-\x20\x7f\xa0\xad]")


def layout_of(response: Response) -> Layout | None:
    """None for XML, and for a body that is not text. Browsers show a text file as one `pre`."""
    form, content, _ = content_of(response)
    if isinstance(content, Tree):
        return Structure(content, response.final_url or response.url).layout
    if form is not Format.PLAIN:
        return None
    code = re.sub("\r\n|[\n\r\v\f]", MARK + BREAK, re.sub(f"[{MARK}{OPEN}{CLOSE}]", "", content))
    return Layout(*_letters(MARK + LETTERS["pre"] + code + MARK + END), [code], [], [], "", "utf-8")


def layout_of_outline(outline: str, encoding: str) -> Layout:
    """`outline` is the simple HTML that stands in for a body that was not kept."""
    return Structure(tree_of_outline(outline, encoding), "about:blank").layout


def hyperlinks_of(response: Response, routes: bool = False) -> list[Hyperlink]:
    """The distinct `a` and `area` elements, in document order."""
    tree = content_of(response)[1]
    if not isinstance(tree, Tree):
        return []
    return list(dict.fromkeys(Structure(tree, response.final_url or response.url).hyperlinks(routes)))[:MAX_LINKS]


class Structure:
    """Reads a page's text again, with letters for its blocks and notes on the elements whose attributes matter."""

    def __init__(self, tree: Tree, url: str) -> None:
        self._tree, self._base = tree, base_of(tree, url)[0]
        for element in tree.document.select("[role]"):
            role = ROLES.get(attribute(element, "role").lower())
            if role and element.tag in BLOCKS and element.tag not in PREFORMATTED:
                element.insert_before(Text(MARK + LETTERS[role]))
                element.insert_after(Text(MARK + END))
        self._noted = tree.document.select("a, :is(td, th):is([colspan], [rowspan]), ol[start]")
        for number, element in enumerate(self._noted):
            element.insert(0, Text(f"{(MARK + NUMBERS) * (element.tag != 'a')}{_NOTE}{number};"))
        title, _, marked = marked_text(tree, lettered=True)
        self._marked = f"{MARK}{LETTERS['title']}{title}{MARK}{END}{marked}"

    @property
    def layout(self) -> Layout:
        numbers = [_numbers(self._noted[int(number)]) for number in _NOTED_BLOCKS.findall(self._marked)]
        hrefs, room = [], MAX_HREFS
        for link, text in self._links():
            if _VISIBLE.search(text):
                room -= len(href := attribute(link, "href"))
                hrefs.append(href if room >= 0 else "about:blank")
        marked = _NOTES.sub("", self._marked)
        return Layout(*_letters(marked), marked.split(CODE_EDGE)[1::2], numbers, hrefs, self._base, self._tree.encoding)

    def hyperlinks(self, routes: bool) -> Iterator[Hyperlink]:
        """A link that shows no text is named as a screen reader would name it."""
        texts, resolver = dict(self._links()), Resolver(self._base, self._tree.encoding)
        for link in self._tree.document.select("a[href], area[href]"):
            href, image = attribute(link, "href"), next(link.iter_elements("img"), link)
            text = one_line(texts.get(link, ""))
            text = text or one_line(link.attr("aria-label") or image.attr("alt") or attribute(link, "title"))
            yield hyperlink(resolver.target(href, routes)[0], href, text[:MAX_LINK_TEXT])

    def _links(self) -> Iterator[tuple[Element, str]]:
        for number, text in _NOTED_LINKS.findall(self._marked):
            yield self._noted[int(number)], _MARKS.sub(" ", _NOTES.sub("", text)) if MARK in text else text


def _letters(marked: str) -> tuple[bytes, bytes]:
    """`Layout.letters` and `Layout.filled`, for text that opens with a mark."""
    pieces = plain(marked.encode(errors="replace")).translate(None, (OPEN + CLOSE).encode()).split(b"\n")[1:]
    return bytes([piece[0] for piece in pieces]), bytes([len(piece.rstrip()) > 1 for piece in pieces])


def _numbers(element: Element) -> list[int]:
    matches = (_NUMBER.match(attribute(element, name)) for name in _NUMBERED[element.tag])
    return [int(match[1]) if match else 1 for match in matches]
