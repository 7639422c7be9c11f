"""A cookie jar by RFC 6265. The standard library's follows older rules, and drops a cookie for one bad attribute."""

import logging
import re
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import ip_address
from itertools import starmap
from typing import Any, Final, NamedTuple

from publicsuffixlist import PublicSuffixList

from clew.downloader.redaction import SHORTEST_SECRET, secrets_of
from clew.models import Response
from clew.store import fetching
from clew.store.database import Store
from clew.urls import Address, split

log = logging.getLogger("clew")

MAX_COOKIE_BYTES: Final = 4096  # of a name and its value together
MAX_ATTRIBUTE_BYTES: Final = 1024
MAX_PER_DOMAIN: Final = 50
MAX_HEADER_BYTES: Final = 8000  # servers refuse a longer Cookie header, and with it every later request
MAX_COOKIES: Final = 10_000
MAX_AGE: Final = 10.0**9  # seconds

_CONTROL: Final = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SECONDS: Final = re.compile(r"-?[0-9]+")
_public_suffixes = cache(PublicSuffixList)  # it reads the list that came with the package, once a cookie needs it


class Cookie(NamedTuple):
    """`domain` has a leading dot if subdomains get the cookie too."""

    name: str
    value: str
    domain: str
    path: str
    expires: float | None  # seconds since the epoch
    secure: bool
    http_only: bool

    @property
    def is_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()

    @property
    def pair(self) -> str:
        return f"{self.name}={self.value}" if self.name else self.value

    def is_for(self, address: Address) -> bool:
        """Whether its path and its Secure flag let it go to this URL of its domain."""
        is_within = address.path == self.path or address.path.startswith(self.path.removesuffix("/") + "/")
        return is_within and (not self.secure or _is_secure(address))


class Cookies:
    """Cookies filed by domain, for one thread at a time. `on_change` is told a domain and all that it now holds."""

    def __init__(self) -> None:
        self.on_change: Callable[[str, list[Cookie]], None] = lambda *_: None
        self._domains: OrderedDict[str, list[Cookie]] = OrderedDict()  # in LRU order
        self._count = 0

    def header(self, url: str) -> str | None:
        """The value of the Cookie header for a normalised URL."""
        if not self._domains:
            return None
        address = split(url)
        pairs, room = [], MAX_HEADER_BYTES
        for cookie in sorted(self.held(address.host), key=lambda cookie: -len(cookie.path)):
            if cookie.is_for(address) and (size := _size(cookie.pair)) <= room:
                pairs.append(cookie.pair)
                room -= size + 2
        return "; ".join(pairs) or None

    def held(self, host: str) -> list[Cookie]:
        """The live cookies that a host may be sent, on any path."""
        found = []
        for domain in _domains_of(host):
            if domain in self._domains:
                self._domains.move_to_end(domain)
                found += [cookie for cookie in self._domains[domain] if not cookie.is_expired]
        return found

    def keep(self, response: Response) -> None:
        """Take in the cookies that a response sets or removes."""
        for line in [value for name, value in response.headers if name == "set-cookie"][-MAX_PER_DOMAIN:]:
            if cookie := _parse(line, split(response.url)):
                self.put(cookie)

    def put(self, cookie: Cookie) -> None:
        """It replaces any cookie with the same domain, path and name. One that has expired only removes that."""
        key = cookie.path, cookie.name
        others = [each for each in self._domains.get(cookie.domain, []) if (each.path, each.name) != key]
        self._replace(cookie.domain, others if cookie.is_expired else [*others, cookie][-MAX_PER_DOMAIN:])
        while self._count > MAX_COOKIES:
            self._replace(next(iter(self._domains)), [])

    def _replace(self, domain: str, cookies: list[Cookie]) -> None:
        self._count += len(cookies) - len(self._domains.pop(domain, []))
        if cookies:
            self._domains[domain] = cookies
        self.on_change(domain, cookies)


def saved_jar(store: Store, headers: tuple[tuple[str, str], ...], inherited: Iterable[list[Any]] = ()) -> Cookies:
    """A crawl's cookies, saved with each checkpoint, in files that only their owner can read.

    `headers` are the user's. Their values are never saved, even when a site sends one back as a cookie, and nor is a
    site's new value for one of the user's cookies. A crawl with no cookies of its own starts with those `inherited`.
    """
    given = {part.strip() for _, value in headers for part in value.split(";")}
    names = {_name(part) for part in given}
    words = {word.strip('"') for part in given for word in (part.partition("=")[2], *part.split())}
    secrets = [word for word in words if len(word) >= SHORTEST_SECRET]
    if redacted := secrets_of(headers, ()):
        secrets += [spelling for spelling, _ in redacted.placeholders]

    def save(domain: str, cookies: list[Cookie]) -> None:
        kept = [each for each in cookies if each.name not in names and not any(word in each.pair for word in secrets)]
        fetching.save_cookies(store, domain, kept)

    jar = Cookies()
    try:
        store.folder.make_private()
        jar.on_change = save
    except OSError as error:
        remedy = "If the site needs them, choose a folder of your own with --state."
        cause = f'"{store.folder.database}" cannot be made private ({error.strerror})'
        log.warning("Cookies will not be saved, since %s. %s", cause, remedy)
    for cookie in starmap(Cookie, fetching.cookies(store) or inherited):
        if cookie.name not in names:
            jar.put(cookie)
    return jar


def merged(given: str, held: str) -> str:
    """One Cookie header from the user's and the jar's. A cookie that the site has set again replaces the user's."""
    renewed = {"", *map(_name, held.split(";"))}
    return "; ".join([*(pair.strip() for pair in given.split(";") if _name(pair) not in renewed), held])


def _name(pair: str) -> str:
    return pair.partition("=")[0].strip()


def _parse(line: str, source: Address) -> Cookie | None:
    """Sections 5.2 and 5.3: an attribute that cannot be read is ignored, and of two that can, the last counts."""
    pair, *attributes = line.split(";")
    # Browsers take text with no "=" for a value with no name.
    name, value = (part.strip(" \t") for part in (pair.split("=", 1) if "=" in pair else ("", pair)))
    if _size(name + value) > MAX_COOKIE_BYTES or _CONTROL.search(line):
        return None
    domain, path, expires, max_age, flags = "", "", None, None, set()
    for attribute in attributes:
        key, _, text = (part.strip(" \t") for part in attribute.partition("="))
        if _size(text) > MAX_ATTRIBUTE_BYTES:
            continue
        match key.lower():
            case "expires":
                with suppress(ValueError, OverflowError):
                    expires = parsedate_to_datetime(text).replace(tzinfo=UTC).timestamp()
            case "max-age" if _SECONDS.fullmatch(text):
                max_age = min(max(float(text), -1), MAX_AGE)
            case "domain" if text:
                domain = text.lower().removeprefix(".")
            case "path":
                path = text if text.startswith("/") else ""
            case flag:
                flags.add(flag)
    if domain and f".{domain}" in _domains_of(source.host):
        domain = f".{domain}"
    elif domain in ("", source.host):
        domain = source.host
    else:
        return None
    if max_age is not None:
        expires = time.time() + max_age
    path = path or source.path.rpartition("/")[0] or "/"
    return Cookie(name, value, domain, path, expires, "secure" in flags, "httponly" in flags) if name or value else None


def _domains_of(host: str) -> list[str]:
    """The domains whose cookies a host gets: itself, and its parents that are below its public suffix."""
    labels = host.split(".")
    site = None if labels[-1].isdigit() else _public_suffixes().privatesuffix(host)
    parents = len(labels) - site.count(".") - host.endswith(".") if site else 0
    return [host, *("." + ".".join(labels[at:]) for at in range(parents))]


def _is_secure(address: Address) -> bool:
    """Browsers trust loopback as they do TLS."""
    if address.scheme == "https" or f".{address.host}".removesuffix(".").endswith(".localhost"):
        return True
    try:
        return ip_address(address.host.strip("[]")).is_loopback
    except ValueError:
        return False


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
