"""One browser tab, which renders one page after another and intercepts all their requests."""

import asyncio
import base64
from contextlib import suppress
from email.utils import formatdate
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error, Page

from clew.browser.network import Network, PageClock
from clew.browser.visit import SETTLE_SECONDS, View, Visit
from clew.downloader.cookies import Cookie
from clew.models import Failure, Response
from clew.system.clocks import SAMPLE_SECONDS
from clew.urls import normalise

_SCRIPT = files("clew.browser").joinpath("page.js").read_text("utf-8")
# These headers describe the bytes on the wire, or would have the browser save the page or reach out by itself.
_DROPPED = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "content-disposition", "link", "alt-svc"}
)
# A cookie's bytes that are not UTF-8 are surrogates to us. The browser would lose those, but keeps private-use letters.
_TO_BROWSER = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
_FROM_BROWSER = {letter: surrogate for surrogate, letter in _TO_BROWSER.items()}
_Cookies = dict[tuple[str, str, str], dict[str, Any]]  # by domain, path and name


class Tab:
    def __init__(self, context: BrowserContext, page: Page, session: CDPSession, frame: str) -> None:
        self.context, self.page = context, page
        self.is_broken = False
        self.uses = 0
        self._session, self._frame = session, frame
        self._cookies: _Cookies = {}
        self._network: Network | None = None  # of the page being shown
        self._document: Response | None = None  # until the page has asked for it
        self._leaving_for: str | None = None  # the first other document that the page has asked for
        self._requests: set[asyncio.Task[None]] = set()
        self._scripts: set[str] = set()  # that the page is loading
        self._loaded = 0  # how many of those have ended

    @classmethod
    async def open(cls, browser: Browser, user_agent: str) -> "Tab":
        context = await browser.new_context(
            user_agent=user_agent, accept_downloads=False, service_workers="block", reduced_motion="reduce"
        )
        await context.add_init_script(_SCRIPT)
        page = await context.new_page()
        # Unlike Playwright's routes, the DevTools protocol intercepts each hop of a redirect.
        session = await context.new_cdp_session(page)
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        tab = cls(context, page, session, frame)
        session.on("Fetch.requestPaused", tab._intercept)
        session.on("Network.requestWillBeSent", tab._began)
        session.on("Network.loadingFinished", tab._ended)
        session.on("Network.loadingFailed", tab._ended)
        await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        await session.send("Fetch.enable")
        context.on("page", _close)
        page.on("crash", tab._break)
        page.on("close", tab._break)
        return tab

    async def show(self, visit: Visit, network: Network, clock: PageClock) -> View:
        """Render a page. A page can block this for ever, so the caller must set a time limit."""
        self.uses += 1
        self._scripts.clear()
        await self._set_cookies(visit)
        self._network, self._document, self._leaving_for = network, visit.document, None
        try:
            await self._session.send("Page.navigate", {"url": visit.url})
            shown = await self._read(visit, clock)
            if visit.click:
                self._leaving_for = None
                if not await self._evaluate(f"__clew.click({visit.click!a})"):
                    return View()
                shown = await self._read(visit, clock)
                if self._leaving_for or normalise(shown["url"]) != visit.click:
                    return View()
        finally:
            self._network = None
            for request in self._requests:
                request.cancel()
        view = View(url=shown["url"])
        if not visit.click:
            # The page knows of a navigation at once; its request may not have come this far yet.
            view.leaving_for = self._leaving_for or (shown["leaving"] and str(shown["leaving"]))
            view.visited = [url for url in (view.leaving_for, *shown["visited"]) if isinstance(url, str)]
        if not shown["settled"]:
            view.problem = "it had not settled by the deadline"
        if shown["html"] is None or len(html := shown["html"].encode(errors="replace")) > visit.settings.max_bytes:
            view.failure = Failure("too-large", f"rendered, it is larger than {visit.settings.max_bytes:,} bytes")
        else:
            view.html = html
        view.cookies = await self._new_cookies()
        return view

    async def clear(self) -> None:
        """Unload the page, so that it stops running and cannot mistake the next page's hash route for its own."""
        await self._session.send("Page.navigate", {"url": "about:blank"})
        await self._evaluate("0")

    async def _read(self, visit: Visit, clock: PageClock) -> dict[str, Any]:
        """Read the page once it has settled. Time spent waiting for responses does not count, so this may try again."""
        deadline = clock.read() + min(SETTLE_SECONDS, visit.settings.timeout)
        while True:
            loaded, left = self._loaded, deadline - clock.read()
            ms = max(left, SAMPLE_SECONDS) * 1000
            shown: dict[str, Any] = await self._evaluate(f"__clew.read({ms:.0f}, {visit.settings.max_bytes})")
            # The page cannot see all that it waits for: a module that it imports, for one.
            if shown["settled"] and not (self._loaded > loaded or self._scripts or self._requests):
                return shown
            if clock.read() >= deadline:
                return shown | {"settled": False}
            if self._requests:
                await asyncio.wait(self._requests)

    async def _evaluate(self, expression: str) -> Any:
        options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        answer = await self._session.send("Runtime.evaluate", options)
        if "exceptionDetails" in answer:
            raise Error("the page could not be read")
        return answer["result"].get("value")

    def _break(self, _: Page) -> None:
        self.is_broken = True

    def _began(self, event: dict[str, Any]) -> None:
        """Note a script request. These events arrive in order with the page's replies; interceptions may lag."""
        # A worker's script has no loader, and its end is reported elsewhere.
        if event.get("type") == "Script" and event["loaderId"]:
            self._scripts.add(event["requestId"])

    def _ended(self, event: dict[str, Any]) -> None:
        self._loaded += event["requestId"] in self._scripts
        self._scripts.discard(event["requestId"])

    def _intercept(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(event))
        self._requests.add(task)
        task.add_done_callback(self._requests.discard)

    async def _answer(self, event: dict[str, Any]) -> None:
        response, request, kind = None, event["request"], event["resourceType"]
        if self._network and kind != "Document":
            payload = b"".join(base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
            url = normalise(request["url"]) or ""
            headers = {name: value.translate(_FROM_BROWSER) for name, value in request["headers"].items()}
            response = await self._network.answer(kind, request["method"], url, headers, payload or None)
        elif self._network and event["frameId"] == self._frame:
            # The page's document is served once. Later navigations are aborted, and the crawl is told of the first.
            response, self._document = self._document, None
            if not (response or self._leaving_for) and request["method"] == "GET":
                self._leaving_for = request["url"] + request.get("urlFragment", "")
        paused = {"requestId": event["requestId"]}
        with suppress(Error):  # the page may have gone meanwhile
            if response and not response.failure:
                await self._session.send("Fetch.fulfillRequest", paused | _reply(response))
            else:
                await self._session.send("Fetch.failRequest", paused | {"errorReason": "Aborted"})

    async def _set_cookies(self, visit: Visit) -> None:
        """Replace the tab's cookies with the crawl's, so that a page sees the same cookies in any tab."""
        if self._cookies:
            await self.context.clear_cookies()
        # Added one by one, since the browser rejects a whole list for one bad cookie.
        adding = (self.context.add_cookies([_for_browser(cookie)]) for cookie in visit.cookies)
        await asyncio.gather(*adding, return_exceptions=True)
        self._cookies = await self._held_cookies() if visit.cookies else {}

    async def _held_cookies(self) -> _Cookies:
        return {(each["domain"], each["path"], each["name"]): dict(each) for each in await self.context.cookies()}

    async def _new_cookies(self) -> list[Response]:
        before, after = self._cookies, await self._held_cookies()
        self._cookies = after
        changed = [each for key, each in after.items() if before.get(key, {}).get("value") != each["value"]]
        deleted = [before[key] | {"expires": 1} for key in before.keys() - after]
        return [_set_cookie_response(each) for each in changed + deleted]


def _for_browser(cookie: Cookie) -> Any:
    return {
        "name": cookie.name.translate(_TO_BROWSER),
        "value": cookie.value.translate(_TO_BROWSER),
        "domain": cookie.domain,
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
    }


def _set_cookie_response(cookie: dict[str, Any]) -> Response:
    """A Response whose Set-Cookie header would set this browser cookie."""
    parts = [f"{cookie['name']}={cookie['value']}".translate(_FROM_BROWSER), f"Path={cookie['path']}"]
    if cookie["domain"].startswith("."):
        parts.append(f"Domain={cookie['domain']}")
    if cookie["expires"] > 0:
        parts.append(f"Expires={formatdate(cookie['expires'], usegmt=True)}")
    parts += [flag for flag, name in (("Secure", "secure"), ("HttpOnly", "httpOnly")) if cookie[name]]
    return Response(f"https://{cookie['domain'].lstrip('.')}/", headers=(("set-cookie", "; ".join(parts)),))


def _reply(response: Response) -> dict[str, Any]:
    lines = [f"{name}: {value}" for name, value in response.headers if name not in _DROPPED and "\0" not in value]
    head = "\0".join(lines or ["x-empty: 1"]).translate(_TO_BROWSER).encode()
    return {
        "responseCode": response.status,
        "responsePhrase": "OK",  # the browser refuses a status that it has no phrase for
        "binaryResponseHeaders": base64.b64encode(head).decode(),
        "body": base64.b64encode(response.body or b"").decode(),
    }


async def _close(popup: Page) -> None:
    with suppress(Error):
        await popup.close()
