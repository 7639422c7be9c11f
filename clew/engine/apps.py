"""Which pages go to a browser, and what becomes of them there.

A page is fetched and parsed like any other. If it may be an app it waits here for a tab, and the rendered HTML is
then parsed too. The browser never navigates by itself: a script's navigation comes back as a redirect or a link, so
the scope, robots.txt and the host's delay apply to it.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from clew.browser import detection
from clew.browser.detection import LITTLE_TEXT_WORDS, MIN_APP_SCORE, MIN_CERTAIN_SCORE, MIN_DOUBTFUL_SCORE
from clew.browser.finding import NoBrowser
from clew.browser.notes import HostVerdict
from clew.browser.visit import View, Visit
from clew.downloader.downloader import Downloader
from clew.downloader.redaction import redacted, secrets_of
from clew.engine.pipeline import Pipeline
from clew.engine.tabs import Tabs
from clew.errors import Stalled
from clew.models import Look, Outcome, Purpose, Rendered, Response
from clew.parsing.challenges import says_not_found
from clew.urls import normalise, split
from clew.workers.cluster import Cluster

log = logging.getLogger("clew")

MAX_STATIC_RENDERS = 3  # after this many similar pages of a host prove static, the rest are not rendered
STATIC_HOST_PAGES = 100  # after this many pages of a host with no app, weak signs of one are ignored
MAX_SHELL_BYTES = 200_000  # of an app's HTML, which is kept to render routes that its server does not know
MAX_WAITING_PER_HOST = 4  # pages, beyond which a host's requests wait for the browser
_STALE_HEADERS = frozenset({"content-type", "content-length", "content-encoding", "etag", "last-modified"})


class Candidate:
    """A page that may be an app."""

    def __init__(self, document: Response, static: Outcome, via: str | None = None) -> None:
        self.document = document  # with its body
        self.static = static  # what the page is without a browser
        self.via = via  # the app's page that links to it, when its server does not know it
        self.address, self.look = split(document.url), static.look or Look()
        self.kind = ", ".join(self.look.signs)


class Apps:
    """Holds pages until a tab is free, and decides whether their static or their rendered form counts."""

    def __init__(
        self,
        pipeline: Pipeline,
        downloader: Downloader,
        parse: Callable[[Response, int], Awaitable[Outcome]],
        cluster: Cluster | None,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._pipeline, self._downloader, self._parse = pipeline, downloader, parse
        self._settings = pipeline.settings
        self._browser_settings = replace(pipeline.settings, seed=(), header=())  # they travel with every page
        self._tabs = Tabs(pipeline, downloader, cluster, tasks)
        self._host_tabs: dict[str, asyncio.Semaphore] = {}
        self._waiting: Counter[str] = Counter()  # for a tab, by host
        self._missing: NoBrowser | None = None
        self._warned = False

    @property
    def is_active(self) -> bool:
        return self._tabs.is_active

    def is_crowded(self, host: str) -> bool:
        return self._waiting[host] >= MAX_WAITING_PER_HOST

    def close(self) -> None:
        self._tabs.close()

    async def render_if_needed(self, response: Response, static: Outcome) -> Outcome:
        may_be_app = static.look or self._settings.render == "always" or "#" in response.url
        if response.rendered or not (may_be_app and static.page and static.page.is_html):
            return static
        candidate = Candidate(response, static)
        return await self._render(candidate) if self._is_wanted(candidate) else self._left_static(candidate)

    async def render_unknown_route(self, not_found: Outcome, via: str) -> Outcome:
        """Some servers know only an app's first page. Its other routes are reached by a click on their links."""
        origin = split(not_found.response.url).origin
        shell = split(via).origin == origin and self._pipeline.store.meta.shell(origin)
        if self._settings.render == "never" or self._missing or not shell:
            return not_found
        document = replace(not_found.response, status=200, headers=(("content-type", shell[0]),), body=shell[1])
        return await self._render(Candidate(document, not_found, via))

    async def _render(self, candidate: Candidate) -> Outcome:
        host = candidate.address.host
        # Under a delay, a second page would only wait for the first one's requests, in a tab that others need.
        most = 1 if self._downloader.hosts[host].throttle.gap else max(self._settings.per_host, 2)
        self._waiting[host] += 1
        async with self._host_tabs.setdefault(host, asyncio.Semaphore(most)):
            self._waiting[host] -= 1
            if not self._is_wanted(candidate):  # the pages before it have shown that it is static
                return self._left_static(candidate)
            try:
                view = await self._tabs.show(partial(self._visit, candidate))
            except NoBrowser as missing:
                if self._settings.render == "always":
                    raise Stalled(f"Pages cannot be rendered, as {missing}.") from None
                self._missing = missing
                return self._left_static(candidate)
            for setting in view.cookies:
                self._downloader.cookies.keep(setting)
            if view.html is None:
                return self._without_html(candidate, view)
            return self._conclude(candidate, view, await self._parse(self._shown(candidate, view), Purpose.PAGE))

    def _verdict(self, candidate: Candidate) -> HostVerdict:
        return HostVerdict.of(self._pipeline.hosts[candidate.address.host])

    def _is_app(self, candidate: Candidate) -> bool:
        if candidate.via or "#" in candidate.address.url or candidate.look.score >= MIN_CERTAIN_SCORE:
            return True
        return candidate.kind in self._verdict(candidate).proven

    def _is_wanted(self, candidate: Candidate) -> bool:
        if self._missing or self._settings.render != "auto":
            return self._settings.render == "always"
        if self._is_app(candidate):
            return True
        verdict, score = self._verdict(candidate), candidate.look.score
        is_static_host = self._pipeline.hosts[candidate.address.host].pages >= STATIC_HOST_PAGES and not verdict.app
        is_doubtful = score > MIN_DOUBTFUL_SCORE if is_static_host else score >= MIN_DOUBTFUL_SCORE
        return is_doubtful and verdict.unchanged.get(candidate.kind, 0) < MAX_STATIC_RENDERS

    def _visit(self, candidate: Candidate) -> Visit:
        address, document = candidate.address, candidate.document
        encoding = candidate.static.page and candidate.static.page.encoding
        # Set-Cookie is already in the jar, and the browser must use the same encoding as the parser.
        headers = [pair for pair in document.headers if pair[0] not in ("set-cookie", "content-type")]
        media_type = "application/xhtml+xml" if "xhtml" in document.media_type else "text/html"
        headers.append(("content-type", f"{media_type}; charset={encoding}" if encoding else _type_of(document)))
        document = replace(document, status=200, headers=tuple(headers))
        url, click = (candidate.via, address.url) if candidate.via else (address.url, None)
        cookies = tuple(self._downloader.cookies.held(address.host))
        return Visit(self._tabs.crawl, self._browser_settings, url, document, cookies, click)

    def _without_html(self, candidate: Candidate, view: View) -> Outcome:
        if candidate.via or not view.failure:  # which says nothing of the host's other pages
            return self._left_static(candidate, {"problem": view.problem})
        if self._is_app(candidate):
            return Outcome(Response(candidate.document.url, candidate.document.status, failure=view.failure))
        self._record(candidate, app=False)
        return self._left_static(candidate, {"problem": view.failure.reason})

    def _shown(self, candidate: Candidate, view: View) -> Response:
        """The rendered page, as a response."""
        document, page = candidate.document, candidate.static.page
        before = Rendered(
            candidate.look,
            page.word_count if page else 0,
            detection.count_links(page) if page else 0,
            view.data_requests,
            self._is_app(candidate),
            view.url,
            tuple(view.visited),
            view.problem,
        )
        # ETag and Last-Modified describe the app's shell, not the data that it loaded.
        headers = [pair for pair in document.headers if pair[0] not in _STALE_HEADERS]
        headers.append(("content-type", "text/html; charset=utf-8"))
        shown = replace(document, headers=tuple(headers), body=view.html, size=len(view.html or b""), rendered=before)
        return redacted(shown, secrets_of(self._settings.headers, self._settings.seed))  # a script may show a cookie

    def _conclude(self, candidate: Candidate, view: View, outcome: Outcome) -> Outcome:
        document = candidate.document
        if not (outcome.page and outcome.notes):
            return outcome
        if candidate.via:
            return candidate.static if says_not_found(outcome.page) else outcome
        scores = outcome.notes["render"]
        target = view.leaving_for and normalise(view.leaving_for, route=scores["app"])
        if target and outcome.page.word_count < LITTLE_TEXT_WORDS:
            # A nearly empty page that navigates away is a redirect. A reload counts only if it set a cookie.
            moved = target != document.url or bool(view.cookies)
            if moved and self._pipeline.policy.scope.match(split(target)):
                redirect = Response(document.url, document.status, location=target, fetched_at=document.fetched_at)
                return Outcome(redirect, with_cookies=bool(view.cookies))
        self._record(candidate, scores["app"])
        if scores["app"] or target or self._settings.render == "always":
            return outcome
        return self._left_static(candidate, scores | {"rendered": False})

    def _record(self, candidate: Candidate, app: bool) -> None:
        address, verdict, body = candidate.address, self._verdict(candidate), candidate.document.body or b""
        if app and not verdict.app:
            log.info("%s holds a JavaScript app", address.host)
        verdict.app |= app
        if MIN_DOUBTFUL_SCORE <= candidate.look.score < MIN_CERTAIN_SCORE and candidate.kind not in verdict.proven:
            if app:
                verdict.proven.append(candidate.kind)
            else:
                verdict.unchanged[candidate.kind] = verdict.unchanged.get(candidate.kind, 0) + 1
        verdict.save(self._pipeline.hosts.edit(address.host))
        if app and len(body) <= MAX_SHELL_BYTES and not self._pipeline.store.meta.shell(address.origin):
            self._pipeline.store.meta.keep_shell(address.origin, _type_of(candidate.document), body)

    def _left_static(self, candidate: Candidate, notes: dict[str, Any] | None = None) -> Outcome:
        outcome, host = candidate.static, candidate.address.host
        if candidate.via:
            return outcome
        if self._missing and (candidate.look.score >= MIN_APP_SCORE or self._is_app(candidate)):
            notes = {"problem": "there was no browser to render it"}
            replace(self._verdict(candidate), unrendered=True).save(self._pipeline.hosts.edit(host))
            if not self._warned:
                self._warned = True
                log.warning("%s looks like a JavaScript app, but is read as it is, since %s.", host, self._missing)
        outcome.notes = {"render": detection.static_scores(candidate.look) | (notes or {})}
        return outcome


def _type_of(document: Response) -> str:
    return document.header("content-type") or "text/html"
