"""A page's visible text, one block a line, and the layout that goes with it."""

import html
import re

from turbohtml import Element, Node, Text

from clew.parsing.html import Tree, attribute
from clew.parsing.layout import BREAK, END, LETTERS, LINK_END, LINK_START, MARK, NUMBERS, Layout, split_marked
from clew.parsing.spacing import collapse_lines, one_line
from clew.parsing.tags import BLOCKS, BREAKS, HIDDEN, PREFORMATTED, ROLES

MAX_HREFS = 5_000_000  # characters in a layout. An unclosed link is repeated in every paragraph after it
MAX_HEADING = 5_000  # characters that are read: an h1 that is left unclosed holds the rest of the page

_OPENS = {tag: MARK + letter for tag, letter in LETTERS.items()}
_END, _BREAK, _LINK_START, _LINK_END = (MARK + letter for letter in (END, BREAK, LINK_START, LINK_END))
_NUMBERED = {"td": ("colspan", "rowspan"), "th": ("colspan", "rowspan"), "ol": ("start",)}
_BLOCK_OPENS = {
    **{tag: _OPENS.get(tag, _OPENS["div"]) for tag in BLOCKS},
    **dict.fromkeys(("dir", "menu"), _OPENS["ul"]),
    **dict.fromkeys(("title", *PREFORMATTED), _OPENS["div"]),  # not the page's title, nor an outermost `pre`
}
_READ_APART = PREFORMATTED | {"h1"}
_NOT_INLINE = frozenset({"a", "template", *_BLOCK_OPENS, *BREAKS, *HIDDEN})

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
        self._room_for_hrefs = MAX_HREFS
        self._in_link = self._in_code = False
        self._walk(tree.document)
        self.text, letters, filled = split_marked("".join(self._pieces))
        self.layout = Layout(letters, filled, self._code, self._numbers, self._hrefs, base, tree.encoding).pack()

    def _walk(self, parent: Node) -> None:
        pieces = self._pieces
        for node in parent:
            if type(node) is Text:
                pieces.append(node.data)
            elif type(node) is not Element:
                continue
            elif (tag := node.tag) not in _NOT_INLINE:
                self._walk(node)
            elif tag == "a":
                href = node.attr("href")
                if self._in_link or (href is None and (href := node.attr("xlink:href")) is None):
                    self._walk(node)
                else:
                    pieces.append(self._link(node, href))
            elif tag in BREAKS:
                pieces.append(_BREAK)
            elif tag in _BLOCK_OPENS and not (tag in _READ_APART and self._read_apart(node, tag)):
                role = (name := node.attr("role")) and ROLES.get(name.lower())
                pieces.append(_OPENS[role] + _BLOCK_OPENS[tag] if role else _BLOCK_OPENS[tag])
                if tag in _NUMBERED and len(node.attrs):
                    self._read_numbers(node, _NUMBERED[tag])
                self._walk(node)
                pieces.append(_END + _END if role else _END)
            elif tag == "template":  # a shadow root, since the others have been emptied
                self._walk(node[0] if len(node) == 1 else node)

    def _read_apart(self, element: Element, tag: str) -> bool:
        """Read the first h1 or an outermost `pre`, whose text is also kept on its own. False for any other."""
        if element == self._first_h1:
            inner = self._inner(element)
            self.heading = one_line(_MARKS.sub(" ", _LINK_MARKS.sub("", inner[:MAX_HEADING])))
            self._pieces += _OPENS["h1"], inner, _END
            return True
        if tag == "h1" or self._in_code:
            return False
        self._in_code = True
        self._code.append(self._inner(element).replace("\n", _BREAK))
        self._in_code = False
        self._pieces += _OPENS["pre"], self._code[-1], _END
        return True

    def _inner(self, element: Element) -> str:
        """An element's marked text, which the caller is to add."""
        pieces, start = self._pieces, len(self._pieces)
        self._walk(element)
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
        self._room_for_hrefs -= len(href)
        self._hrefs.append(href if self._room_for_hrefs >= 0 else "about:blank")
        return f"{before}{_LINK_START}{inner}{_LINK_END}{after}"

    def _read_numbers(self, element: Element, names: tuple[str, ...]) -> None:
        if element.attr(names[0]) or element.attr(names[-1]):
            matches = [_NUMBER.match(attribute(element, name)) for name in names]
            self._numbers.append([int(match[1]) if match else 1 for match in matches])
            self._pieces.append(MARK + NUMBERS)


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
