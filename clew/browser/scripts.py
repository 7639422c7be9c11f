"""Telling, without a browser, that a page has no script that could change it.

Invariant: every doubt goes to the browser. A page is spared one only when it names script files, each is known not to
load, and its inline code names no way to the document or the network.

A file cannot load if it answers 404 or 410, or if the crawl refuses it. To find out, the files are fetched in turn
until one is there, except from a host that has set a cookie. A page that is spared gives its host no verdict.
"""

import re

from turbohtml import TokenType, tokenize

from clew.browser.network import Network
from clew.browser.visit import MAX_FILE_REQUESTS, Visit
from clew.urls import WEB_PREFIXES, resolve, split

MAX_READ = 200_000  # bytes

# Elements with an id are globals, so what changes one counts too, as does what could hide any of these names.
_REACHES_OUT = re.compile(
    r"[dD]ocument|location|history|navigation|customElements|attachShadow|fetch|XMLHttpRequest|Worker|HTML|innerText"
    r"|outerText|textContent|nodeValue|setAttribute|append|prepend|insert|replace(?:With|Child)|fromCharCode|_0x|\\[xu]"
    r"|\b(?:import|open|eval|Function|atob|unescape|Image|Option)\b|\.(?:href|src|data|text|before|after|click|submit)\b"
)
_SOURCE_ATTRIBUTES = ("src", "href", "xlink:href")  # the last two are SVG's
_NEEDS_A_USER = ("onclick", "ondblclick", "onkey", "onmouse", "ontouch")


async def are_missing(visit: Visit, network: Network) -> bool:
    """It asks for one file after another, and so for just one if the page is sound. The browser reuses the answers."""
    # A file may be there for those alone who bring a cookie, and only the browser knows which to send.
    urls = [] if visit.cookies else files_needed(visit.url, visit.document.body or b"")
    home = split(visit.url)
    for url in urls:
        is_own = split(url).origin == home.origin
        headers = {"referer": home.document} if is_own else {"referer": f"{home.origin}/", "origin": home.origin}
        answer = await network.answer("Script", "GET", url, headers)
        if answer and answer.status not in (404, 410):
            return False
    return bool(urls)


def files_needed(url: str, body: bytes) -> list[str]:
    """The script files without which a page can do nothing. Empty when it may do something without any."""
    if len(body) > MAX_READ:
        return []
    scripts, code, base, in_script = 0, [], None, False
    sources: list[tuple[str, str]] = []  # each with the <base> that applied at its position
    for token in tokenize(body.decode("latin-1")):
        if token.type is TokenType.START_TAG:
            given = {name: value or "" for name, value in token.attrs or ()}
            code += [value for name, value in given.items() if name[:2] == "on" and not name.startswith(_NEEDS_A_USER)]
            if in_script := token.tag == "script":
                scripts += 1
                sources += [(base or "", given[name]) for name in _SOURCE_ATTRIBUTES if name in given]
            elif token.tag == "base" and base is None:
                base = given.get("href")
        elif token.type is TokenType.END_TAG:
            in_script = False
        elif in_script:
            code.append(token.data or "")
    # A tokenizer alone can mistake a script for something else, as in SVG. Such a page goes to the browser.
    if in_script or scripts != body.lower().count(b"<script") or scripts > MAX_FILE_REQUESTS:
        return []
    if _REACHES_OUT.search(" ".join(code)) or not all("".join(each).isascii() for each in sources):
        return []
    urls = [resolve(resolve(url, base) or url, source) or "" for base, source in sources]
    return urls if all(each.startswith(WEB_PREFIXES) for each in urls) else []
