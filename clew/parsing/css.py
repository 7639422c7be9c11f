"""The URLs that CSS loads, from a style sheet, a style element or a style attribute."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from clew.mediatypes import content_type_of
from clew.models import LinkKind, Page, Response
from clew.urls import WEB_PREFIXES, resolve_web

MAX_REFERENCES = 10_000
MAX_CHARACTERS = 4_000_000
MAX_SHORT_CHARACTERS = 20_000  # a longer text goes in the smaller cache

_TAKE_URLS = ("url", "image-set", "-webkit-image-set")  # functions in which a string is a URL
_EMBEDDED = re.compile(r"""(url\(["']?data:)[\w/+.;=-]{0,99};base64,[A-Za-z0-9+/=]++""")  # slow to tokenise


def read_style_sheet(response: Response) -> Page:
    """A style sheet holds no words, but names further files that its pages need."""
    from tinycss2.bytes import decode_stylesheet_bytes

    css, _ = decode_stylesheet_bytes(response.body or b"", content_type_of(response.headers).charset)
    found, page = references(css), Page()
    if len(css) > MAX_CHARACTERS:
        page.metadata["cut"] = f"only the first {MAX_CHARACTERS:,} characters of the style sheet were read"
    if len(found) > MAX_REFERENCES:
        page.metadata["cut"] = f"only the first {MAX_REFERENCES:,} URLs in the style sheet were kept"
    urls = {resolve_web(response.final_url or response.url, written): kind for written, kind in found[:MAX_REFERENCES]}
    page.links = [(url, kind, 1) for url, kind in urls.items() if url]
    return page


def references(css: str) -> tuple[tuple[str, int], ...]:
    """Each URL as written, with its LinkKind. What CSS holds itself, as in "data:" or "#id", is left out."""
    lower = css.lower()
    if not ("url(" in lower or "@import" in lower or "image-set(" in lower):
        return ()
    css = _EMBEDDED.sub(r"\1", css[:MAX_CHARACTERS])
    return _cached_short(css) if len(css) <= MAX_SHORT_CHARACTERS else _cached_long(css)


def _parsed(css: str) -> tuple[tuple[str, int], ...]:
    from tinycss2 import parse_component_value_list

    css = re.sub(r"(?<!\d)\d{4000,}", "0", css)  # Python refuses to convert a much longer number
    found = ((url.strip(), kind) for url, kind in _walk(parse_component_value_list(css, skip_comments=True)))
    return tuple((url, int(kind)) for url, kind in found if url and not url[:5].lower().startswith(("#", "data:")))


# A site repeats its inline styles on every page, and a whole framework takes a fifth of a second to tokenise.
# These save 2% of a crawl.
_cached_short, _cached_long = lru_cache(256)(_parsed), lru_cache(4)(_parsed)


def _walk(tokens: list[Any]) -> Iterator[tuple[str, LinkKind]]:
    """In order, and without recursion, as blocks may nest to any depth."""
    stack = [(iter(tokens), LinkKind.IMAGE, False)]
    opening = ""  # the first word of the rule or declaration in hand
    while stack:
        rest, kind, takes_urls = stack[-1]
        if (token := next(rest, None)) is None:
            stack.pop()
        elif token == ";":
            opening = ""
        elif token.type == "{} block":
            inner = LinkKind.MEDIA if opening == "@font-face" else LinkKind.IMAGE
            stack.append((iter([*token.content, ";"]), inner, False))
            opening = ""
        elif not opening and token.type in ("ident", "at-keyword"):
            opening = "@" * (token.type == "at-keyword") + token.lower_value
        elif token.type == "function" and (token.lower_name == "url" or not opening.startswith("@")):
            stack.append((iter(token.arguments), kind, token.lower_name in _TAKE_URLS))
        elif opening == "@import" and token.type in ("url", "string"):
            yield token.value, LinkKind.STYLE
            opening = "@"
        elif (token.type == "url" or (takes_urls and token.type == "string")) and _is_loaded(token.value, opening):
            yield token.value, kind


def _is_loaded(url: str, opening: str) -> bool:
    # A relative URL in a custom property is resolved against the sheet that uses it, which may be any.
    if opening.startswith("--") and not url.startswith(("/", *WEB_PREFIXES)):
        return False
    return not (opening.startswith("@") or opening.endswith("behavior"))  # @namespace and @supports load nothing
