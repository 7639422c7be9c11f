"""A page's visible text, one block a line, and the layout that goes with it."""

import html
import re
from collections.abc import Callable

from turbohtml import Element, Node, Text

from clew.parsing.html import Tree, attribute
from clew.parsing.layout import BREAK, END, LETTERS, LINK_END, LINK_START, MARK, NUMBERS, Layout
from clew.parsing.spacing import collapse_lines, collapse_marked, one_line
from clew.parsing.tags import BLOCKS, BREAKS, HIDDEN, PREFORMATTED, ROLES

MAX_HEADING_PIECES = 200  # an h1 that is left unclosed holds the rest of the page

_OPENS = {tag: MARK + letter for tag, letter in LETTERS.items()}
_END, _BREAK, _LINK_START, _LINK_END = (MARK + letter for letter in (END, BREAK, LINK_START, LINK_END))
_LINK, _SKIP, _CODE, _TEMPLATE = "link", "skip", "code", "template"
# For each tag, the mark that it opens with or its special treatment.
_TREATMENTS = {
    **{tag: _OPENS.get(tag, _OPENS["div"]) for tag in BLOCKS},
    "title": _OPENS["div"],  # a drawing's, or a second one
    **dict.fromkeys(("dir", "menu"), _OPENS["ul"]),
    **dict.fromkeys(BREAKS, _BREAK),
    **dict.fromkeys(HIDDEN, _SKIP),
    **dict.fromkeys(PREFORMATTED, _CODE),
    "a": _LINK,
    "template": _TEMPLATE,
}
_NUMBERED = {"td": ("colspan", "rowspan"), "th": ("colspan", "rowspan"), "ol": ("start",)}

_GAP = rf"(?:{MARK}.|[\x01-\x20\x7f\xa0\xad])*+"
_TRIMMED = re.compile(rf"({_GAP})((?:{_GAP}[^\x00-\x20\x7f\xa0\xad]++)*+)(.*)", re.DOTALL)
_LINK_MARKS = re.compile(f"{_LINK_START}|{_LINK_END}")
_MARKS = re.compile(f"{MARK}.")
_NUMBER = re.compile(r"\s*+([0-9]{1,9})")

_XML_MARKUP = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*+>", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_LONG_REFERENCE = re.compile(r"&#\d{20,}")


class TextReader:
    """Walks one page's tree for its text and layout, its title and first heading, and the text of its links.

    The walk recurses, which is safe because the parser nests no deeper than 512, as browsers do.
    """

    def __init__(self, tree: Tree, base: str) -> None:
        self.title = _take_title(tree)
        self.heading = ""
        self.link_texts: dict[Element, str] = {}
        self._first_h1 = next(iter(tree.by_tag["h1"]), None)
        self._pieces = [_OPENS["title"], self.title, _END]
        self._code: list[str] = []
        self._numbers: list[list[int]] = []
        self._hrefs: list[str] = []
        self._in_link = self._in_code = False
        self._walk(tree.document, self._pieces.append)
        self.text, letters, filled = collapse_marked("".join(self._pieces))
        self.layout = Layout(letters, filled, self._code, self._numbers, self._hrefs, base, tree.encoding).pack()

    def _walk(self, parent: Node, add: Callable[[str], None]) -> None:
        for node in parent:
            if type(node) is Text:
                add(node.data)
            elif type(node) is Element:
                tag = node.tag
                treatment = _TREATMENTS.get(tag)
                if treatment is None:
                    self._walk(node, add)
                elif treatment is _LINK:
                    href = node.attr("href")
                    if self._in_link or (href is None and (href := node.attr("xlink:href")) is None):
                        self._walk(node, add)
                    else:
                        add(self._link(node, href))
                elif treatment is _BREAK:
                    add(_BREAK)
                elif treatment is _SKIP:
                    continue
                elif treatment is _TEMPLATE:
                    self._walk(node[0] if len(node) == 1 else node, add)
                elif treatment is _CODE and not self._in_code:
                    add(self._preformatted(node))
                else:
                    role = (name := node.attr("role")) and ROLES.get(name.lower())
                    if role:
                        add(_OPENS[role])
                    add(_OPENS["div"] if treatment is _CODE else treatment)
                    if tag in _NUMBERED:
                        self._read_numbers(node, _NUMBERED[tag])
                    if tag == "h1" and node == self._first_h1:
                        self._read_heading(node)
                    else:
                        self._walk(node, add)
                    add(_END + _END if role else _END)

    def _inner(self, element: Element) -> str:
        """An element's marked text, which the caller is to add."""
        pieces, start = self._pieces, len(self._pieces)
        self._walk(element, pieces.append)
        inner = "".join(pieces[start:])
        del pieces[start:]
        return inner

    def _link(self, element: Element, href: str) -> str:
        """The marks of a link touch its first and last visible characters. A link with none has no marks."""
        if len(element) == 1 and type(only := element[0]) is Text:
            inner = only.data
        else:
            self._in_link = True
            inner = self._inner(element)
            self._in_link = False
        before = after = ""
        if inner.isprintable() and inner == inner.strip() and "  " not in inner:  # most links
            self.link_texts[element] = inner
        elif trimmed := _TRIMMED.match(inner):
            before, inner, after = trimmed.groups()
            self.link_texts[element] = one_line(_MARKS.sub(" ", inner) if MARK in inner else inner)
        if not inner:
            return before
        self._hrefs.append(href)
        return f"{before}{_LINK_START}{inner}{_LINK_END}{after}"

    def _preformatted(self, element: Element) -> str:
        self._in_code = True
        self._code.append(self._inner(element).replace("\n", _BREAK))
        self._in_code = False
        return _OPENS["pre"] + self._code[-1] + _END

    def _read_heading(self, element: Element) -> None:
        start = len(self._pieces)
        self._walk(element, self._pieces.append)
        opening = "".join(self._pieces[start : start + MAX_HEADING_PIECES])
        self.heading = one_line(_MARKS.sub(" ", _LINK_MARKS.sub("", opening)))

    def _read_numbers(self, element: Element, names: tuple[str, ...]) -> None:
        if element.attr(names[0]) or element.attr(names[-1]):
            matches = [_NUMBER.match(attribute(element, name)) for name in names]
            self._numbers.append([int(match[1]) if match else 1 for match in matches])
            self._pieces.append(MARK + NUMBERS)


def plain_text(content: str) -> tuple[bytes, bytes]:
    """The text and layout of a text file, which browsers show as one preformatted block."""
    code = content.replace(MARK, "").replace("\r\n", "\n")
    for line_end in "\n\r\v\f":
        code = code.replace(line_end, _BREAK)
    text, letters, filled = collapse_marked(_OPENS["pre"] + code + _END)
    return text, Layout(letters, filled, [code], [], [], "", "utf-8").pack()


def xml_text(content: str) -> bytes:
    """The text between the tags, an element a line. Feeds hold escaped HTML, whose tags are markup too."""
    text = _XML_MARKUP.sub(lambda match: match[1] or "\n", content)
    text = html.unescape(_LONG_REFERENCE.sub("\ufffd", text))  # int() refuses very long numbers
    return collapse_lines(_TAG.sub(" ", text).encode("utf-8", "replace"))


def _take_title(tree: Tree) -> str:
    """Remove the page's title from the tree, wherever it stands, so that it can come first."""
    for title in tree.by_tag["title"]:
        if title.closest("svg") is None:
            text = title.text
            title.clear()
            return one_line(text)
    return ""
