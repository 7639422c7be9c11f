"""HTML -> a tree that holds the whole page."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element


@dataclass(frozen=True, slots=True)
class Tree:
    """A parsed page. lxml puts what follows </html> under further roots, where a walk from one would miss it."""

    roots: tuple[Element, ...]
    size: int  # elements

    def find(self, *tags: str) -> Iterator[Element]:
        """The elements with these names, in document order."""
        return chain.from_iterable(root.iter(*tags) for root in self.roots)


class _Tools(threading.local):
    """lxml's parsers and compiled paths must not be shared between threads."""

    def __init__(self) -> None:
        self.parser = etree.HTMLParser(
            encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False, huge_tree=True
        )
        self.count = etree.XPath("count(/descendant::*)")


_tools = _Tools()


def tree_of(content: bytes) -> Tree | None:
    """Parse valid UTF-8. None when it holds no element and no text."""
    # Browsers drop NULs and read </br> as <br>; lxml would show the first and drop the second.
    content = content.replace(b"\0", b"").replace(b"</br>", b"<br>")
    root, whole = _parse(content)
    if not whole:
        from clew.parsing.flattening import flatten  # BeautifulSoup is slow to import and seldom needed

        root, _ = _parse(flatten(content))
    if root is None:
        return None
    size = _tools.count(root)
    assert isinstance(size, float)
    tree = Tree((root, *root.itersiblings("*")), int(size))
    for template in list(tree.find("template")):
        del template[:]  # inert until a script copies it
    return tree


def _parse(content: bytes) -> tuple[Element | None, bool]:
    """The root, and whether lxml read to the end: at a limit it stops, and only its log tells."""
    parser = _tools.parser
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        return None, not content
    error = parser.error_log.last_error
    return root, error is None or error.level < etree.ErrorLevels.FATAL
