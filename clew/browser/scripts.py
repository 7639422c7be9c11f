"""Detecting, without a browser, that none of a page's scripts can run. Such a page need not be rendered.

Invariant: when in doubt, the page is rendered. Rendering is skipped only if the page has script files, none of them can
load, and its inline code mentions nothing that could change the document or use the network.

A file cannot load if it answers 404 or 410, or if the crawl refuses it. The files are fetched one by one until one
loads. The check is not made on a host that has set a cookie. A skipped page does not affect its host's verdict.
"""

import re

from turbohtml import TokenType, tokenize

from clew.browser.network import Network
from clew.browser.visit import MAX_FILE_REQUESTS, Visit
from clew.urls import WEB_PREFIXES, resolve, split

MAX_BYTES_READ = 200_000

# Code that may use the document or the network, change an element (each id is a global), or hide that it does.
_MAY_HAVE_EFFECT = re.compile(
    r"[dD]ocument|location|history|navigation|customElements|attachShadow|fetch|XMLHttpRequest|Worker|HTML|innerText"
    r"|outerText|textContent|nodeValue|setAttribute|append|prepend|insert|replace(?:With|Child)|fromCharCode|_0x|\\[xu]"
    r"|\b(?:import|open|eval|Function|atob|unescape|Image|Option)\b|\.(?:href|src|data|text|before|after|click|submit)\b"
)
_SOURCE_ATTRIBUTES = ("src", "href", "xlink:href")  # the last two are SVG's
_NEEDS_A_USER = ("onclick", "ondblclick", "onkey", "onmouse", "ontouch")


async def are_missing(visit: Visit, network: Network) -> bool:
    """Whether none of a page's script files loads. A working page costs one request, which the browser reuses."""
    # A file may be served only with a cookie, and only the browser knows which cookies to send.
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
    """The URLs of a page's script files, or an empty list if its scripts might have an effect without them."""
    if len(body) > MAX_BYTES_READ:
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
    if _MAY_HAVE_EFFECT.search(" ".join(code)) or not all("".join(each).isascii() for each in sources):
        return []
    urls = [resolve(resolve(url, base) or url, source) or "" for base, source in sources]
    return urls if all(each.startswith(WEB_PREFIXES) for each in urls) else []
