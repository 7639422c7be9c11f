"""HTML -> a tree that holds the whole page, however it is nested."""

import threading
from dataclasses import dataclass
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element


# lxml builds trees four times as deep, but XSLT recurses, and on those it can overflow a thread's stack.
MAX_DEPTH = 512
MAX_FLATTENED_TAGS = 200_000  # each costs BeautifulSoup a kilobyte

# One walk gathers all of these, since a search for one that is absent costs as much.
_LANDMARKS = ("base", "h1", "meta", "template", "title")
_LOGGED_ERRORS = 100  # lxml logs no more than this, fatal ones aside


@dataclass(frozen=True, slots=True)
class Tree:
    """A parsed page."""

    roots: tuple[Element, ...]  # lxml puts what follows </html> under further roots
    size: int  # elements
    landmarks: dict[str, list[Element]]  # the base, h1, meta and title elements, in document order
    cut: bool  # it was nested too deeply, and had too many tags to flatten them all


class _Tools(threading.local):
    """lxml's parsers and compiled paths must not be shared between threads."""

    def __init__(self) -> None:
        self.parser = etree.HTMLParser(
            encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False, huge_tree=True
        )
        self.count = etree.XPath("count(/descendant::*)")
        self.too_deep = etree.XPath(f"boolean({'/*' * (MAX_DEPTH + 1)})")


_tools = _Tools()


def tree_of(content: bytes) -> Tree | None:
    """Parse valid UTF-8. None when it holds no element and no text."""
    content = content.replace(b"\0", b"")  # browsers drop them, where lxml would show U+FFFD
    root, whole = _parse(content)
    if _may_have_dropped_br() and b"</br>" in content:
        content = content.replace(b"</br>", b"<br>")
        root, whole = _parse(content)
    size, cut = _size_of(root), False
    if not whole or (root is not None and size > MAX_DEPTH and _tools.too_deep(root)):
        from clew.parsing.flattening import flatten  # BeautifulSoup is slow to import and seldom needed

        rest = content.split(b"<", MAX_FLATTENED_TAGS + 1)[MAX_FLATTENED_TAGS + 1 :]
        cut = bool(rest)
        root, _ = _parse(flatten(content[: -len(rest[0]) - 1] if cut else content))
        size = _size_of(root)
    if root is None:
        return None
    roots = (root,) if root.getnext() is None else (root, *root.itersiblings("*"))
    landmarks = _landmarks(roots)
    if landmarks["template"]:
        for template in landmarks["template"]:
            if template.get("shadowrootmode", "").lower() in ("open", "closed"):
                template.tag = "span"  # browsers show a declarative shadow root, with no script
        for each in roots:
            etree.strip_elements(each, "template", with_tail=False)  # inert until a script copies it
        landmarks = _landmarks(roots)
    return Tree(roots, size, landmarks, cut)


def _size_of(root: Element | None) -> int:
    size = 0.0 if root is None else _tools.count(root)
    assert isinstance(size, float)
    return int(size)


def _landmarks(roots: tuple[Element, ...]) -> dict[str, list[Element]]:
    found: dict[str, list[Element]] = {tag: [] for tag in _LANDMARKS}
    for root in roots:
        for element in root.iter(*_LANDMARKS):
            found[element.tag].append(element)
    return found


def _may_have_dropped_br() -> bool:
    """Browsers read </br> as <br>. The log of the last parse is quicker to search than the page."""
    log = _tools.parser.error_log
    return len(log) >= _LOGGED_ERRORS or any(error.message.rstrip().endswith(" br") for error in log)


def _parse(content: bytes) -> tuple[Element | None, bool]:
    """The root, and whether lxml read to the end: at a limit it stops, and only its log tells."""
    parser = _tools.parser
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        return None, not content
    error = parser.error_log.last_error
    return root, error is None or error.level < etree.ErrorLevels.FATAL
