"""Telling, without a browser, that a page has no script that could change it.

Invariant: every doubt goes to the browser. A page is spared one only when it names script files, each is known not to
load, and its inline code names no way to the document or the network.
"""

import asyncio
import re
from html.parser import HTMLParser

from clew.rendering.network import MAX_FILE_REQUESTS, Files, Network
from clew.rendering.visit import View, Visit
from clew.urls import WEB_PREFIXES, resolve, split

MAX_READ = 200_000  # bytes
MAX_KNOWN = 10_000  # files

# Elements with an id are globals, so what changes one counts too, as does what could hide any of these names.
_REACHES_OUT = re.compile(
    r"[dD]ocument|location|history|navigation|customElements|attachShadow|fetch|XMLHttpRequest|Worker|HTML|innerText"
    r"|outerText|textContent|nodeValue|setAttribute|append|prepend|insert|replace(?:With|Child)|fromCharCode|_0x|\\[xu]"
    r"|\b(?:import|open|eval|Function|atob|unescape|Image|Option)\b|\.(?:href|src|data|text|before|after|click|submit)\b"
)
_NEEDS_A_USER = ("onclick", "ondblclick", "onkey", "onmouse", "ontouch")


class Scripts:
    """Remembers, for one crawl, which files are not there."""

    def __init__(self) -> None:
        self._absent: dict[str, asyncio.Task[bool]] = {}

    async def are_missing(self, visit: Visit) -> bool:
        """It asks for one file after another, and so for just one if the page is sound."""
        # A file may be there for those alone who bring a cookie, and only the browser knows which to send.
        urls = [] if visit.cookies else files_needed(visit.url, visit.document.body or b"")
        network = Network(visit, View(), Files())
        for url in urls:
            if not network.permits("Script", "GET", address := split(url)):
                continue
            if len(self._absent) >= MAX_KNOWN:
                self._absent.clear()
            if (key := f"{split(visit.url).origin} {url}") not in self._absent:
                self._absent[key] = asyncio.create_task(network.is_absent(address))
            if not await asyncio.shield(self._absent[key]):
                return False
        return bool(urls)


def files_needed(url: str, body: bytes) -> list[str]:
    """The script files without which a page can do nothing. Empty when it may do something without any."""
    if len(body) > MAX_READ:
        return []
    reader = _Reader()
    try:
        reader.feed(body.decode("latin-1"))
        reader.close()
    except (AssertionError, ValueError):  # at "<![" and at a bad character reference
        return []
    # This parser is not a browser's, so a script that it took for something else is a doubt.
    if reader.in_script or reader.scripts != body.lower().count(b"<script") or reader.scripts > MAX_FILE_REQUESTS:
        return []
    if _REACHES_OUT.search(" ".join(reader.code)) or not all("".join(each).isascii() for each in reader.sources):
        return []
    urls = [resolve(resolve(url, base) or url, source) or "" for base, source in reader.sources]
    return urls if all(each.startswith(WEB_PREFIXES) for each in urls) else []


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.scripts = 0
        self.sources: list[tuple[str, str]] = []  # each with the base that held where it stood
        self.code: list[str] = []
        self._base: str | None = None
        self.in_script = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in reversed(attrs)}
        self.code += [value for name, value in given.items() if name[:2] == "on" and not name.startswith(_NEEDS_A_USER)]
        self.in_script = tag == "script"
        if tag == "script":
            self.scripts += 1
            names = ("src", "href", "xlink:href")  # the last two are SVG's
            self.sources += [(self._base or "", given[name]) for name in names if name in given]
        elif tag == "base" and self._base is None:
            self._base = given.get("href")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag != "script":  # which a slash does not end
            self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.in_script = False

    def handle_data(self, data: str) -> None:
        if self.in_script:
            self.code.append(data)
