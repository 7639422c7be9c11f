"""A crawl's cookies, held in memory only."""

import re
import time
from collections import OrderedDict
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from typing import Any, Final, cast
from urllib.request import Request

from clew.model import Response
from clew.urls import split

MAX_COOKIE_BYTES: Final = 4096  # of one Set-Cookie header
MAX_PER_DOMAIN: Final = 50
MAX_HEADER_BYTES: Final = 8000  # servers refuse a longer Cookie header, and with it every later request
MAX_COOKIES: Final = 10_000

_CONTROL: Final = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_HUGE_AGE: Final = re.compile(r"(?i)(;\s*max-age\s*=\s*-?)[1-9]\d{9,}")  # it overflows in the library


class Cookies:
    """The library's jar reads and vets cookies. They are filed by domain, since a jar searches all it holds.

    For one thread at a time.
    """

    def __init__(self) -> None:
        self._domains: OrderedDict[str, dict[tuple[str, str], Cookie]] = OrderedDict()  # last used last
        self._count = 0

    def header(self, url: str) -> str | None:
        """The value of the Cookie header for a normalised URL."""
        if not self._domains:
            return None
        address = split(url)
        now = int(time.time())
        found = []
        for domain in _domains_of(address.host):
            if domain in self._domains:
                self._domains.move_to_end(domain)
                found += [
                    cookie
                    for cookie in self._domains[domain].values()
                    if (address.scheme == "https" or not cookie.secure)
                    and not cookie.is_expired(now)
                    and _is_within(address.path, cookie.path)
                ]
        pairs = []
        room = MAX_HEADER_BYTES
        for cookie in sorted(found, key=lambda cookie: -len(cookie.path)):
            pair = cookie.name if cookie.value is None else f"{cookie.name}={cookie.value}"
            if len(pair) <= room:
                pairs.append(pair)
                room -= len(pair) + 2
        return "; ".join(pairs) or None

    def held(self, host: str) -> list[Cookie]:
        """The live cookies that a host may be sent, on any path."""
        now = int(time.time())
        domains = (self._domains.get(domain, {}) for domain in _domains_of(host))
        return [cookie for held in domains for cookie in held.values() if not cookie.is_expired(now)]

    def keep(self, response: Response) -> None:
        """Take in the cookies that a response sets or removes."""
        lines = [value for name, value in response.headers if name == "set-cookie"]
        if not lines:
            return
        address = split(response.url)
        own = _domains_of(address.host)
        request = Request(address.origin + address.path)
        for line in lines[-MAX_PER_DOMAIN:]:
            if len(line) > MAX_COOKIE_BYTES or _CONTROL.search(line):
                continue
            jar = _Jar()
            jar.extract_cookies(cast(Any, _Headers(_HUGE_AGE.sub(r"\g<1>999999999", line))), request)
            for domain, path, name in jar.removed:
                if domain in own:
                    self._remove(domain, (path, name))
            for cookie in jar:
                if cookie.domain in own:
                    self._add(cookie)

    def _add(self, cookie: Cookie) -> None:
        held = self._domains.setdefault(cookie.domain, {})
        self._domains.move_to_end(cookie.domain)
        self._count += held.pop((cookie.path, cookie.name), None) is None
        held[cookie.path, cookie.name] = cookie
        if len(held) > MAX_PER_DOMAIN:
            self._remove(cookie.domain, next(iter(held)))
        while self._count > MAX_COOKIES:
            self._count -= len(self._domains.popitem(last=False)[1])

    def _remove(self, domain: str, key: tuple[str, str]) -> None:
        held = self._domains.get(domain)
        if held and held.pop(key, None):
            self._count -= 1
            if not held:
                del self._domains[domain]


class _Jar(CookieJar):
    """A jar that notes what an expired cookie asks it to remove."""

    def __init__(self) -> None:
        super().__init__(DefaultCookiePolicy(strict_domain=True))
        self.removed: list[tuple[str, str, str]] = []

    def clear(self, domain: str | None = None, path: str | None = None, name: str | None = None) -> None:
        self.removed.append((domain or "", path or "", name or ""))


class _Headers(Message):
    """One Set-Cookie header, as the response that a jar expects."""

    def __init__(self, line: str) -> None:
        super().__init__()
        self["Set-Cookie"] = line

    def info(self) -> Message:
        return self


def _domains_of(host: str) -> list[str]:
    """The domains whose cookies a host gets, as the jar names them: a leading dot includes subdomains."""
    domains = [host if "." in host else f"{host}.local", f".{host}"]
    if not host.rpartition(".")[2].isdigit():
        labels = host.split(".")
        domains += ["." + ".".join(labels[at:]) for at in range(1, len(labels) - 1)]
    return domains


def _is_within(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(prefix if prefix.endswith("/") else f"{prefix}/")
