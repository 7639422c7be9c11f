"""Resolving and taking apart URLs, by the WHATWG URL Standard."""

import re
from functools import lru_cache
from typing import NamedTuple

from upa_url import URL

WEB_PREFIXES = ("http://", "https://")
_ROUTE = re.compile(r"!?/.")  # "#/" alone is the page itself


_parsed = lru_cache(16)(URL.parse)  # the links of a page share their base


def join(base: str | None, reference: str) -> str | None:
    """The URL that a reference stands for, with its fragment; None if it is no URL."""
    try:
        url = URL.parse(reference, _parsed(base) or base) if base else URL.parse(reference)
    except TypeError:  # it holds a lone surrogate
        return None
    return url.href if url else None


def normalise(url: str, *, route: bool = False) -> str | None:
    """An absolute URL as a browser would write it, without its fragment; None if it is no URL.

    With `route`, a fragment that names a view of an app ("#/a" or "#!/a") stays.
    """
    if not (whole := join(None, url)):
        return None
    document, _, fragment = whole.partition("#")
    return whole if route and _ROUTE.match(fragment) else document


def resolve(base: str, reference: str) -> str | None:
    """Where a link on the page at `base` leads, without its fragment; None if it is no URL."""
    url = join(base, reference)
    return url and url.partition("#")[0]


def resolve_web(base: str, reference: str) -> str | None:
    """Like `resolve`, but None unless the URL is http or https."""
    url = resolve(base, reference)
    return url if url and url.startswith(WEB_PREFIXES) else None


class Address(NamedTuple):
    """The parts of a normalised URL.

    A hash route is read as more path and query, so that rules and families see /#/a/b?c=1 much as /a/b?c=1.
    """

    url: str
    scheme: str
    host: str  # without the port
    port: str  # "" for the scheme's default
    path: str
    query: str  # without the "?"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}" if self.port else f"{self.scheme}://{self.host}"

    @property
    def document(self) -> str:
        """The URL that is sent to the server, without a hash route."""
        return self.url.partition("#")[0]

    @property
    def target(self) -> str:
        """The path with the query."""
        return f"{self.path}?{self.query}" if self.query else self.path

    @property
    def segments(self) -> list[str]:
        return [*filter(None, self.path.split("/"))]

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """The query's names and values, in order and undecoded. Old software separates them with ";"."""
        if not self.query:
            return []
        return [pair.partition("=")[::2] for pair in self.query.replace(";", "&").split("&") if pair]


def split(url: str) -> Address:
    """Split a normalised URL into parts. Several times as fast as urlsplit, which must handle any input."""
    scheme, _, rest = url.partition(":")
    if "#" in rest and not _ROUTE.match(rest, rest.index("#") + 1):
        rest = rest.partition("#")[0]
    rest, _, query = rest.partition("?")
    if not rest.startswith("//"):
        return Address(url, scheme, "", "", rest, query)
    authority, slash, path = rest[2:].partition("/")
    host = authority.rpartition("@")[2]
    port = ""
    if ":" in host and not host.endswith("]"):
        host, _, port = host.rpartition(":")
    return tuple.__new__(Address, (url, scheme, host, port, slash + path, query))  # a third of the time of Address()
