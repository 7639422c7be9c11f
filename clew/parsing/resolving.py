"""A link as written -> the URL that is recorded for it."""

import codecs
import re
from functools import lru_cache
from typing import TypeAlias
from urllib.parse import quote_from_bytes

from xxhash import xxh3_64_hexdigest

from clew.models import MALFORMED
from clew.parsing.encoding import codec_of
from clew.parsing.html import Tree
from clew.urls import WEB_PREFIXES, join, normalise, resolve

MAX_UNFETCHABLE = 200  # characters kept of a link that is malformed, or not http(s)
MAX_BASE = 2_048  # a longer <base> is ignored, because every link on the page would repeat it
MAX_CACHED = 400  # characters of base and link together, which bounds the cache's memory

Target: TypeAlias = tuple[str, int, str | None]
"""A URL; MALFORMED or 0; and the link as written, when it is absolute and that differs."""

_PADDING = "".join(map(chr, range(0x21)))
_ABSOLUTE = ("/", *WEB_PREFIXES, "mailto:", "javascript:")
_ROUTE = re.compile(r"#!?/.", re.DOTALL)
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,40}", re.ASCII)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_UTF8_QUERIES = frozenset({"utf-8", "utf-16le", "utf-16be", "replacement"})


def base_of(tree: Tree, url: str) -> tuple[str, bool]:
    """What the page's links are relative to: its first <base href>, or else its own URL.

    The second value says whether a <base> was ignored for being too long.
    """
    url = normalise(url) or url
    for element in tree.by_tag["base"]:
        if (href := element.attr("href")) is not None:
            base = resolve(url, href)
            if not base or base.startswith(("data:", "javascript:")):
                break
            return (base, False) if len(base) <= MAX_BASE else (url, True)
    return url, False


def fragment_of(written: str) -> str:
    """A link's fragment without its "#". Browsers ignore tabs and line ends anywhere in a URL."""
    fragment = written.partition("#")[2].rstrip(_PADDING)
    return fragment if fragment.isprintable() else re.sub("[\t\n\r]", "", fragment)


class Resolver:
    """Resolves one page's links.

    A site repeats its menus on every page. So each link is resolved against the shortest part of the base
    that it depends on, which lets pages share the answer.
    """

    def __init__(self, base: str, encoding: str) -> None:
        self._encoding = encoding
        self._base = self._directory = self._origin = base
        if base.startswith(WEB_PREFIXES) and (path := base.find("/", len("https://"))) > 0:
            self._origin = base[: path + 1]
            self._directory = base[: base.partition("?")[0].rfind("/") + 1]

    def target(self, written: str, route: bool = False) -> Target:
        """Where a link leads. With `route`, a fragment that names a view of a rendered app is kept."""
        reference = written.strip(_PADDING)
        if reference.startswith(_ABSOLUTE):
            base = self._origin
        else:
            base = self._base if reference[:1] in "?#" or ":" in reference else self._directory
        if self._encoding not in _UTF8_QUERIES and not reference.isascii():
            return _legacy_target(base, reference, route, codec_of(self._encoding))
        return (_cached_target if len(base) + len(reference) <= MAX_CACHED else _target)(base, reference, route)


def _legacy_target(base: str, reference: str, route: bool, codec: codecs.CodecInfo) -> Target:
    """Browsers send a query in the page's encoding, though a path always goes in UTF-8."""
    address, mark, fragment = reference.partition("#")
    path, question, query = address.partition("?")
    url, malformed, spelling = _target(base, reference, route)
    if not malformed and url.startswith(WEB_PREFIXES) and not query.isascii():
        query = _NOT_ASCII.sub(lambda run: _escape(run[0], codec), query)
        url = _target(base, path + question + query + mark + fragment, route)[0]
    return url, malformed, spelling


def _escape(text: str, codec: codecs.CodecInfo) -> str:
    return quote_from_bytes(codec.encode(text, "xmlcharrefreplace")[0], safe="@[\\]^`{|}")


def _target(base: str, reference: str, route: bool) -> Target:
    if reference[:5].lower() == "data:":
        return _digest_url(reference), 0, None
    if not (joined := join(base, reference)):
        return reference[:MAX_UNFETCHABLE], MALFORMED, None
    url, mark, fragment = joined.partition("#")
    if not url.startswith(WEB_PREFIXES):
        return url[:MAX_UNFETCHABLE], 0, None
    spelling = None
    if reference[:8].lower().startswith(WEB_PREFIXES):
        written = reference.partition("#")[0]
        if written != url and _with_root_slash(written) != url:
            spelling = written
    if route and _ROUTE.match(mark + fragment):
        url += mark + fragment
    return url, 0, spelling


_cached_target = lru_cache(20_000)(_target)


def _digest_url(url: str) -> str:
    """A short name for a data: URL. The same content has the same name."""
    media_type = match[0].lower() if (match := _MEDIA_TYPE.match(url, len("data:"))) else "text/plain"
    content = url.partition(",")[2].encode("utf-8", "replace")
    return f"data:{media_type};xxh3,{xxh3_64_hexdigest(content)}"


def _with_root_slash(url: str) -> str:
    address, question, query = url.partition("?")
    return f"{address}/{question}{query}" if address.count("/") == 2 else url
