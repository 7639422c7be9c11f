"""Markdown (CommonMark with GitHub's tables) for the chosen lines of a page.

turbohtml writes it, once the other lines are cut from the page's tree. It writes HTML for what Markdown cannot say,
such as a cell that spans columns, so only harmless tags and attributes are left in the tree.
"""

import re
from urllib.parse import quote

from turbohtml import Element, Markdown, Text

from clew.parsing.resolving import Resolver, fragment_of
from clew.parsing.spacing import one_line
from clew.parsing.tags import BLOCKS
from clew.text.lines import HEADINGS, Lines, Mask

# The most bytes of URLs that a page may have, since an unclosed link repeats in each paragraph after it.
URL_BYTES, URL_BYTES_PER_TEXT_BYTE = 100_000, 10

_TAGS = f"""{HEADINGS}, a, b, blockquote, br, caption, code, del, div, em, i, img, kbd, li, math, ol, p, pre, q, strong,
    sub, sup, table, tbody, td, tfoot, th, thead, tr, ul"""
_ATTRIBUTES = ("alt", "colspan", "rowspan", "start", "value")
_SAFE_SCHEMES = ("http://", "https://", "ftp://", "mailto:", "tel:")
_LANGUAGE = re.compile(r"(?:\blang(?:uage)?-|\bhighlight-(?:source-)?|brush: ?)(?!default|none)([\w+#-]+)")
_TAG_OR_LINK = re.compile(r"<(?! )|\](?=[(:])")  # a space after it means nothing in TeX, and keeps it text
_STYLE = Markdown(
    converters={
        "sup": lambda _, text: f"<sup>{text}</sup>",
        "sub": lambda _, text: f"<sub>{text}</sub>",
        "math": lambda tex, _: _TAG_OR_LINK.sub(r"\g<0> ", tex.text),
    }
)


def markdown_of(lines: Lines, own: Mask, resolver: Resolver) -> str:
    """The Markdown of the lines that `own` marks. This modifies the tree, so call it last."""
    document = lines.document
    _cut(lines, own)
    languages = {code: _language(code, lines) for code in document.select("pre")}
    for link in document.select(f"a:has({HEADINGS}, p, div, li)"):  # a link in Markdown cannot hold blocks
        if first := next((node for node in link.descendants if isinstance(node, Text) and node.data.strip()), None):
            first.wrap(Element("a", {"href": link.attr("href")}))
        link.unwrap()
    room = URL_BYTES + URL_BYTES_PER_TEXT_BYTE * lines.size.sum()
    for element in document.select("*"):
        url = _target(element, resolver) if element.tag in ("a", "img") and room > 0 else ""
        room -= len(url)
        kept = {name: one_line(value) for name in _ATTRIBUTES if (value := element.attr(name))}
        element.attrs.clear()
        element.attrs.update(kept)
        if url:
            element.attrs["href" if element.tag == "a" else "src"] = url
        elif language := languages.get(element):
            element.attrs["class"] = f"language-{language}"
        elif element.tag in BLOCKS | {"label"} and not element.matches(_TAGS):
            element.tag = "div"
    document.remove("img:not([src])").strip_tags(f":not({_TAGS}), a:not([href])")
    for element in document.select(f":is({HEADINGS}, a, li, blockquote, pre, table, sup, sub):not(:has(img))"):
        if not element.text.strip():
            element.unwrap() if element.tag == "a" else element.extract()
    return document.to_markdown(_STYLE)


def _cut(lines: Lines, own: Mask) -> None:
    """Remove the other lines. An image with no text goes with the lines next to it, in the nearest block with any."""
    for image, at in lines.images.items():
        first, end = next(((first, end) for _, first, end in lines.around(image) if first < end), (0, 0))
        if not own[max(first, at - 1) : min(end, at + 1)].all():
            image.extract()
    for nodes, is_own in zip(lines.nodes, own, strict=False):
        for node in () if is_own else nodes:
            node.data = ""
    for block, size, kept in zip(lines.spans, lines.end - lines.first, lines.total(own), strict=True):
        if size and not kept:
            block.extract()


def _language(code: Element, lines: Lines) -> str:
    """From the class of a `pre`, of its `code`, or of a wrapper that holds at most a caption besides."""
    first, end = lines.spans[code]
    wrappers = (block for block, start, stop in lines.around(code) if stop - start <= end - first + 1)
    near = (code.select_one("code") or code, code, *wrappers)
    match = _LANGUAGE.search(" ".join(f"lang-{each.attr('data-language') or ''} {each.attr('class')}" for each in near))
    return match[1] if match else ""


def _target(element: Element, resolver: Resolver) -> str:
    """Where a link or an image leads. Empty if a reader should not be sent there, as to a script."""
    written = element.attr("href") if element.tag == "a" else element.attr("data-src") or element.attr("src")
    if written is None:
        return ""
    url, malformed, _ = resolver.target(written)
    url += f"#{fragment}" if (fragment := fragment_of(written)) else ""
    return quote(url, safe="%/:?#[]@!$&'*+,;=") if not malformed and url.startswith(_SAFE_SCHEMES) else ""
