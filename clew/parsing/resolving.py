"""A link as written -> the URL that is recorded for it."""

import codecs
import re
from typing import TypeAlias
from urllib.parse import quote_from_bytes

from xxhash import xxh3_64_hexdigest

from clew.models import MALFORMED
from clew.parsing.encoding import codec_of
from clew.parsing.html import Tree
from clew.urls import WEB_PREFIXES, join, normalise, resolve

MAX_UNFETCHABLE = 200  # characters kept of a link that is malformed, or not http(s)
MAX_BASE = 2_048  # a longer <base> is ignored, because every link on the page would repeat it
MAX_CACHED = 400  # characters of base and link together
MAX_KNOWN = 20_000  # links; with the above, this bounds the cache's memory

Target: TypeAlias = tuple[str, int, str | None]
"""A URL; MALFORMED or 0; and the link as written, when it is absolute and that differs."""

_PADDING = "".join(map(chr, range(0x21)))
_ABSOLUTE = (*WEB_PREFIXES, "mailto:", "javascript:")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_HOST = rf"(?:(?:(?!xn--)[a-z][a-z0-9-]*+\.)++[a-z]++|(?:{_OCTET}\.){{3}}{_OCTET})"
# Most links have nothing to escape, fold or shorten, and joining strings is far quicker than parsing.
_PLAIN = re.compile(
    rf"(?:(?P<origin>https?://{_HOST}(?::[1-9]\d{{3}})?+/)|/(?!/)|(?=[\w~-]))"
    r"(?:[\w~-][\w.~+,=-]*+/?+)*+(?:\?[\w.~+,;=&%/-]++)?",
    re.ASCII,
)
_ROUTE = re.compile(r"#!?/.", re.DOTALL)
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,40}", re.ASCII)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_UTF8_QUERIES = frozenset({"utf-8", "utf-16le", "utf-16be", "replacement"})


class _Known(dict[tuple[object, ...], dict[str, Target]]):
    """Links that have been resolved, by what they were resolved against."""

    links = 0

    def make_room(self) -> None:
        if len(self) + self.links > MAX_KNOWN:
            self.clear()
            self.links = 0


_known = _Known()


def base_of(tree: Tree, url: str) -> tuple[str, bool]:
    """What the page's links are relative to: its first <base href>, or else its own URL.

    And whether a <base> was passed over for its length.
    """
    if not ((plain := _PLAIN.fullmatch(url)) and plain["origin"]):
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

    A site repeats its menus on every page. So each link is resolved against the least part of the base
    that it depends on, which lets pages share the answer.
    """

    def __init__(self, base: str, encoding: str) -> None:
        self._codec = None if encoding in _UTF8_QUERIES else codec_of(encoding)
        self._base = self._directory = self._origin = base
        if base.startswith(WEB_PREFIXES) and (path := base.find("/", len("https://"))) > 0:
            self._origin = base[: path + 1]
            self._directory = base[: base.partition("?")[0].rfind("/") + 1]
        _known.make_room()
        self._encoding = encoding
        self._plain = self.known(False)

    def known(self, route: bool) -> tuple[dict[str, Target], dict[str, Target]]:
        """Links as written that have been resolved before: those good for the whole site, and for this folder."""
        site, folder = (self._origin, self._encoding, route), (self._directory, self._encoding, route, "folder")
        return _known.setdefault(site, {}), _known.setdefault(folder, {})

    def target(self, written: str, route: bool = False) -> Target:
        """Where a link leads. With `route`, a fragment that names a view of a rendered app is kept."""
        on_site, in_folder = self.known(True) if route else self._plain
        if target := on_site.get(written) or in_folder.get(written):
            return target
        reference = written.strip(_PADDING)
        first = reference[:1]
        known: dict[str, Target] | None
        if first == "/" or reference.startswith(_ABSOLUTE):
            base, known = self._origin, on_site
        elif first == "#" and not route and self._base.startswith(WEB_PREFIXES):
            return self._base, 0, None
        elif first in "?#" or ":" in reference:
            base, known = self._base, None
        else:
            base, known = self._directory, in_folder
        if self._codec is not None and not reference.isascii():
            target = _legacy_target(base, reference, route, self._codec)
        else:
            target = _target(base, reference, route)
        if known is not None and len(base) + len(written) <= MAX_CACHED:
            known[written] = target
            _known.links += 1
        return target


def _legacy_target(base: str, reference: str, route: bool, codec: codecs.CodecInfo) -> Target:
    """Browsers send a query in the page's encoding, though a path always goes in UTF-8."""
    address, mark, fragment = reference.partition("#")
    path, question, query = address.partition("?")
    url, malformed, spelling = _target(base, reference, route)
    if not malformed and url.startswith(WEB_PREFIXES) and not query.isascii():
        query = _NOT_ASCII.sub(lambda run: _escape(run[0], codec), query)
        url = _target(base, path + question + query + mark + fragment, route)[0]
        if reference[:8].lower().startswith(WEB_PREFIXES):
            spelling = address
    return url, malformed, spelling


def _escape(text: str, codec: codecs.CodecInfo) -> str:
    return quote_from_bytes(codec.encode(text, "xmlcharrefreplace")[0], safe="@[\\]^`{|}")


def _target(base: str, reference: str, route: bool) -> Target:
    address = reference if route else reference.partition("#")[0]
    if plain := _PLAIN.fullmatch(address):
        if plain["origin"]:
            return address, 0, None
        # Resolver gives the origin as the base of a reference that starts with a slash.
        if base.endswith("/") and "?" not in base and base.startswith(WEB_PREFIXES):
            return base + address.removeprefix("/"), 0, None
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


def _digest_url(url: str) -> str:
    """A short name for a data: URL. The same content has the same name."""
    media_type = match[0].lower() if (match := _MEDIA_TYPE.match(url, len("data:"))) else "text/plain"
    content = url.partition(",")[2].encode("utf-8", "replace")
    return f"data:{media_type};xxh3,{xxh3_64_hexdigest(content)}"


def _with_root_slash(url: str) -> str:
    address, question, query = url.partition("?")
    return f"{address}/{question}{query}" if address.count("/") == 2 else url
