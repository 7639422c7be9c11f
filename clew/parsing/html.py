"""Bytes -> the tree that a browser builds with scripts turned off.

turbohtml was chosen for its speed, and because it also detects encodings. On 1,824 pages of the 2019 ICS corpus,
parsing a page and visiting all its nodes and links from Python took 0.14 ms of processor time with it, 0.19 ms with
selectolax and 0.32 ms with lxml. It is the youngest of the three.

Time is linear in a page's size, except that an unclosed link's URL is read again in each paragraph after it.
"""

import re
from dataclasses import dataclass
from typing import cast

import turbohtml
from turbohtml import Document, Element

from clew.parsing.tags import PREFORMATTED
from clew.system.textfiles import decode

MAX_DEPTH = 390  # the XSLT pass that reads the text stops at 400 levels, and the parser at 512
MAX_FLATTENED_TAGS = 200_000  # each costs BeautifulSoup a kilobyte

# One walk gathers all of these, since a search for one that is absent costs as much.
_INDEXED = ("base", "h1", "meta", "style", "svg", "template", "title", *PREFORMATTED)
_SIZE = turbohtml.XPath("count(//*)")
_IDS = turbohtml.XPath("//@id | //a/@name")
_TOO_DEEP = turbohtml.XPath(f"boolean({'/*' * MAX_DEPTH})")
_XML_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:]]>|\Z)"
    r"|<(?!br\b)(?P<empty>[A-Za-z][\w:.-]*+)[^<>]*+(?<=/)>|<(?P<raw>/?(?:script|style))(?=[\s>])",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Tree:
    """A parsed page, without the templates that only a script would show."""

    document: Document
    encoding: str  # its standard name, in lower case
    size: int  # elements
    by_tag: dict[str, list[Element]]  # the elements named in _INDEXED, in document order
    cut: bool  # it was nested too deeply, and had too many tags to flatten them all


def tree_of(body: bytes, encoding: str | None, is_xhtml: bool = False, positions: bool = False) -> Tree:
    """Decode and parse. A byte order mark overrules `encoding`, which overrules meta tags and detection.

    Without either, XHTML is UTF-8, and its meta tags count only if its bytes are not.
    """
    text = None
    if is_xhtml:
        text, encoding = decode(body, encoding or _undeclared_encoding(body))
        document, size = _parse(text := _xhtml_as_html(text), None)
    else:
        document, size = _parse(body, encoding, positions)
        encoding = (document.encoding or "utf-8").lower()
    cut = False
    if size >= MAX_DEPTH and _TOO_DEEP(document):
        from clew.parsing.flattening import flatten  # BeautifulSoup is slow to import and seldom needed

        pieces = (text or decode(body, encoding)[0]).split("<", MAX_FLATTENED_TAGS + 1)
        cut = len(pieces) > MAX_FLATTENED_TAGS + 1
        document, size = _parse(flatten("<".join(pieces[: MAX_FLATTENED_TAGS + 1])), None)
    by_tag = _index(document)
    if by_tag["template"]:
        for template in by_tag["template"]:
            # Browsers show a declarative shadow root with no script. Any other template is inert.
            if (template.attr("shadowrootmode") or "").lower() not in ("open", "closed"):
                template.clear()
        by_tag = _index(document)
    return Tree(document, encoding, size, by_tag, cut)


def ids_of(tree: Tree) -> list[str]:
    """What a URL's fragment can name: each element's id and each `a` element's name, once."""
    return list(dict.fromkeys(filter(None, cast(list[str], _IDS(tree.document)))))


def attribute(element: Element, name: str) -> str:
    """An attribute's value, or "" if the element lacks it."""
    return element.attr(name) or ""


def _undeclared_encoding(xhtml: bytes) -> str:
    try:
        xhtml.decode()
    except UnicodeDecodeError:
        return (_parse(xhtml, None)[0].encoding or "utf-8").lower()
    return "utf-8"


def _xhtml_as_html(text: str) -> str:
    """Rewrite what HTML reads differently from XML: empty elements such as <script/>, and CDATA sections."""
    in_raw_text = False  # of a script or a style, in which HTML reads no character references

    def rewrite(match: re.Match[str]) -> str:
        nonlocal in_raw_text
        if match["cdata"] is not None:
            return match["cdata"].replace("</", r"<\/") if in_raw_text else turbohtml.escape(match["cdata"])
        if match["raw"]:
            in_raw_text = not match["raw"].startswith("/")
        return f"{match[0]}</{match['empty']}>" if match["empty"] else match[0]

    return _XML_MARKUP.sub(rewrite, text)


def _parse(markup: bytes | str, encoding: str | None, positions: bool = False) -> tuple[Document, int]:
    document = turbohtml.parse(
        markup, encoding=encoding, detect_encoding=True, positions=positions, allow_declarative_shadow_roots=False
    )
    return document, int(cast(float, _SIZE(document)))


def _index(document: Document) -> dict[str, list[Element]]:
    found: dict[str, list[Element]] = {tag: [] for tag in _INDEXED}
    for element in document.iter_elements(_INDEXED):
        found[element.tag].append(element)
    return found
