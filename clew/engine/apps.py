"""Which pages go to a browser, and what becomes of them there.

A page is fetched and parsed like any other. If it may be an app it waits here for a tab, and what the browser made of
it is parsed in its turn. The browser loads no document by itself: wherever a script would take it comes back as a
redirect or a link, and so meets scope, robots.txt and the host's pace.
"""

import logging
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from clew.browser.detection import APP, CERTAIN, DOUBTFUL, LITTLE_TEXT, count_links, static_scores
from clew.browser.finding import NoBrowser
from clew.browser.notes import HostVerdict
from clew.browser.visit import TABS, Terms, View, Visit
from clew.downloader.cookies import Cookie
from clew.downloader.downloader import Downloader
from clew.downloader.redaction import redacted, secrets_of
from clew.downloader.tasks import Task
from clew.engine.pipeline import Pipeline
from clew.engine.visits import Visits
from clew.errors import Stalled, WorkerLost
from clew.models import Failure, Look, Outcome, Purpose, Rendered, Response
from clew.store import pages
from clew.urls import normalise, split
from clew.workers.cluster import Cluster

log = logging.getLogger("clew")

PROBES = 3  # doubtful pages of one kind that prove static, after which a host's others are taken to be
STATIC_HOST = 100  # pages with no app among them, after which the faintest doubt is not worth a browser
MAX_SHELL = 200_000  # bytes
MAX_WAITING_BYTES = 64_000_000  # of documents, beyond which no more are fetched
WAITING_A_HOST = 4  # pages, beyond which a host's requests wait for the browser
_STALE_HEADERS = frozenset({"content-type", "content-length", "content-encoding", "etag", "last-modified"})


@dataclass(slots=True, eq=False)
class Candidate:
    """A page that may be an app, on its way through the browser."""

    task: Task
    document: Response  # with its body
    static: Outcome  # what the page is without a browser
    via: str | None = None  # the app's page that links to it, when its server does not know it
    lost: bool = False  # once, with a cluster's worker
    leaving_for: str | None = None
    new_cookies: bool = False

    @property
    def look(self) -> Look:
        return self.static.look or Look()

    @property
    def kind(self) -> str:
        return ", ".join(self.look.signs)


class Apps:
    """Holds pages until a tab is free, and decides whether their static or their rendered form counts."""

    def __init__(
        self, pipeline: Pipeline, downloader: Downloader, wake: Callable[[], None], cluster: Cluster | None
    ) -> None:
        self._bytes = 0  # of the documents held here
        self._put_off: set[str] = set()  # the hosts that wait for fewer
        self._pipeline, self._downloader, self._cluster = pipeline, downloader, cluster
        self._settings = settings = pipeline.settings
        self._terms = Terms(
            uuid.uuid4().hex, settings.browser, settings.user_agent, settings.timeout, settings.max_bytes
        )
        self._visits: Visits[Candidate] = Visits(pipeline, downloader, wake, cluster)
        self._waiting: dict[str, deque[Candidate]] = {}  # by host
        self._showing: Counter[str] = Counter()  # by host
        self._parsing: dict[Task, Candidate] = {}
        self._missing: NoBrowser | None = None
        self._warned = False

    @property
    def active(self) -> bool:
        return self._visits.active

    def is_crowded(self, host: str) -> bool:
        if self._bytes > MAX_WAITING_BYTES:
            self._put_off.add(host)
            return True
        return len(self._waiting.get(host, ())) >= WAITING_A_HOST

    def parsed(self, task: Task, response: Response, outcome: Outcome) -> Outcome | None:
        """A page's final outcome, or None if it is to be rendered first."""
        if candidate := self._parsing.pop(task, None):
            return self._conclude(candidate, outcome)
        if (
            response.rendered
            or task.anonymous
            or task.purpose != Purpose.PAGE
            or not (outcome.page and outcome.page.is_html)
        ):
            return outcome
        if outcome.look or self._settings.render == "always" or "#" in response.url:
            candidate = Candidate(task, response, outcome)
            return self._queue(candidate) if self._is_wanted(candidate) else self._left_static(candidate)
        return outcome

    def not_found(self, task: Task, outcome: Outcome) -> Outcome | None:
        """Some servers know an app's front door alone. Its other routes are reached by a click on their links."""
        if self._settings.render == "never" or self._missing or task.purpose != Purpose.PAGE or not task.entry:
            return outcome
        store = self._pipeline.store
        via = pages.app_url(store, task.entry.parent)
        if not (via and split(via).origin == task.address.origin and (shell := store.meta.shell(task.address.origin))):
            return outcome
        document = replace(outcome.response, status=200, headers=(("content-type", shell[0]),), body=shell[1])
        return self._queue(Candidate(task, document, outcome, via=via))

    def dispatch(self) -> Iterator[tuple[Task, Outcome]]:
        """Fill the free tabs. Gives the pages that, by now, need none."""
        room = self._cluster.threads if self._cluster else TABS
        for host in list(self._waiting):
            if self._showing.total() >= room:
                return
            queue = self._waiting.pop(host)
            # Under a delay, a second page would only wait for the first one's requests, in a tab that others need.
            most = 1 if self._downloader.has_delay(host) else max(self._settings.per_host, 2)
            while queue and self._showing[host] < most and self._showing.total() < room:
                if self._awaits_verdict(queue[0]):
                    break
                candidate = queue.popleft()
                self._downloader.offer(host)
                if self._is_wanted(candidate):
                    self._send(candidate)
                else:
                    self._release(candidate)
                    yield candidate.task, self._left_static(candidate)
            if queue:
                self._waiting[host] = queue  # at the back, so that hosts take turns

    def arrivals(self) -> Iterator[tuple[Task, Outcome | Response]]:
        """Final outcomes, and rendered pages to be parsed."""
        for candidate, view in self._visits.ended():
            self._showing -= Counter([candidate.task.address.host])
            self._release(candidate)
            if isinstance(view, NoBrowser):
                if self._settings.render == "always":
                    raise Stalled(f"Pages cannot be rendered, as {view}.")
                self._missing = view
                yield candidate.task, self._left_static(candidate)
            elif not isinstance(view, WorkerLost):
                yield candidate.task, self._result(candidate, view)
            elif candidate.lost:
                failure = Failure("render", "two workers were lost while they rendered it")
                yield candidate.task, self._result(candidate, View(failure=failure))
            else:
                candidate.lost = True
                self._queue(candidate)

    def close(self) -> None:
        self._visits.close()

    def _release(self, candidate: Candidate) -> None:
        self._bytes -= len(candidate.document.body or b"")
        while self._put_off and self._bytes <= MAX_WAITING_BYTES:
            self._downloader.offer(self._put_off.pop())

    def _verdict(self, candidate: Candidate) -> HostVerdict:
        return HostVerdict.of(self._pipeline.hosts[candidate.task.address.host])

    def _is_app(self, candidate: Candidate) -> bool:
        if candidate.via or "#" in candidate.task.address.url or candidate.look.score >= CERTAIN:
            return True
        return candidate.kind in self._verdict(candidate).proven

    def _is_wanted(self, candidate: Candidate) -> bool:
        if self._missing or self._settings.render != "auto":
            return self._settings.render == "always"
        if self._is_app(candidate):
            return True
        verdict, pages = self._verdict(candidate), self._pipeline.hosts[candidate.task.address.host].pages
        if candidate.look.score <= DOUBTFUL and pages >= STATIC_HOST and not verdict.app:
            return False
        return candidate.look.score >= DOUBTFUL and verdict.unchanged.get(candidate.kind, 0) < PROBES

    def _awaits_verdict(self, candidate: Candidate) -> bool:
        """Whether a page that has just been rendered may yet show that this one need not be."""
        host = candidate.task.address.host
        alike = any(other.kind == candidate.kind and task.address.host == host for task, other in self._parsing.items())
        return alike and self._settings.render == "auto" and not self._is_app(candidate)

    def _queue(self, candidate: Candidate) -> Outcome | None:
        self._waiting.setdefault(candidate.task.address.host, deque()).append(candidate)
        self._bytes += len(candidate.document.body or b"")
        return None

    def _send(self, candidate: Candidate) -> None:
        address, document = candidate.task.address, candidate.document
        encoding = candidate.static.page and candidate.static.page.encoding
        # The jar has had its cookies already, and the browser is to read it as the parser did.
        headers = [pair for pair in document.headers if pair[0] not in ("set-cookie", "content-type")]
        media_type = "application/xhtml+xml" if "xhtml" in document.media_type else "text/html"
        headers.append(("content-type", f"{media_type}; charset={encoding}" if encoding else _type_of(document)))
        visit = Visit(
            self._terms,
            candidate.via or address.url,
            replace(document, status=200, headers=tuple(headers)),
            tuple(_for_browser(cookie) for cookie in self._downloader.cookies.held(address.host)),
            address.url if candidate.via else None,
            self._settings.render == "always",
        )
        self._showing[address.host] += 1
        self._visits.start(candidate, visit)

    def _result(self, candidate: Candidate, view: View) -> Outcome | Response:
        task, document, page = candidate.task, candidate.document, candidate.static.page
        for setting in view.cookies:
            self._downloader.cookies.keep(setting)
        if view.html is None:
            if candidate.via or not view.failure:  # which says nothing of the host's other pages
                return self._left_static(candidate, {"problem": view.problem})
            if self._is_app(candidate):
                return Outcome(Response(document.url, document.status, failure=view.failure))
            self._record(candidate, app=False)
            return self._left_static(candidate, {"problem": view.failure.reason})
        before = Rendered(
            candidate.look,
            page.word_count if page else 0,
            count_links(page) if page else 0,
            view.data_requests,
            self._is_app(candidate),
            view.url,
            tuple(view.visited),
            view.problem,
        )
        candidate.leaving_for, candidate.new_cookies = view.leaving_for, bool(view.cookies)
        self._parsing[task] = candidate
        # The validators are the shell's, and say nothing of the data behind it.
        headers = [pair for pair in document.headers if pair[0] not in _STALE_HEADERS]
        headers.append(("content-type", "text/html; charset=utf-8"))
        shown = replace(document, headers=tuple(headers), body=view.html, size=len(view.html), rendered=before)
        return redacted(shown, secrets_of(self._settings.headers, self._settings.seed))  # a script may show a cookie

    def _conclude(self, candidate: Candidate, outcome: Outcome) -> Outcome:
        task, document = candidate.task, candidate.document
        if not (outcome.page and outcome.notes):
            return outcome
        if candidate.via:
            return candidate.static if outcome.fingerprint and outcome.fingerprint.apology else outcome
        scores = outcome.notes["render"]
        target = candidate.leaving_for and normalise(candidate.leaving_for, route=scores["app"])
        if target and outcome.page.word_count < LITTLE_TEXT:
            # A page that has nothing to say and leaves is a redirect. One that reloads needs a reason: a new cookie.
            moved = target != task.address.url or candidate.new_cookies
            if moved and self._pipeline.policy.scope.match(split(target)):
                redirect = Response(document.url, document.status, location=target, fetched_at=document.fetched_at)
                return Outcome(redirect, with_cookies=candidate.new_cookies)
        self._record(candidate, scores["app"])
        if scores["app"] or target or self._settings.render == "always":
            return outcome
        return self._left_static(candidate, scores | {"rendered": False})

    def _record(self, candidate: Candidate, app: bool) -> None:
        address, verdict, body = candidate.task.address, self._verdict(candidate), candidate.document.body or b""
        if app and not verdict.app:
            log.info("%s holds a JavaScript app", address.host)
        verdict.app |= app
        if DOUBTFUL <= candidate.look.score < CERTAIN and candidate.kind not in verdict.proven:
            if app:
                verdict.proven.append(candidate.kind)
            else:
                verdict.unchanged[candidate.kind] = verdict.unchanged.get(candidate.kind, 0) + 1
        verdict.save(self._pipeline.hosts.edit(address.host))
        if app and len(body) <= MAX_SHELL and not self._pipeline.store.meta.shell(address.origin):
            self._pipeline.store.meta.keep_shell(address.origin, _type_of(candidate.document), body)

    def _left_static(self, candidate: Candidate, notes: dict[str, Any] | None = None) -> Outcome:
        outcome, host = candidate.static, candidate.task.address.host
        if candidate.via:
            return outcome
        if self._missing and (candidate.look.score >= APP or self._is_app(candidate)):
            notes = {"problem": "there was no browser to render it"}
            replace(self._verdict(candidate), unrendered=True).save(self._pipeline.hosts.edit(host))
            if not self._warned:
                self._warned = True
                log.warning("%s looks like a JavaScript app, but is read as it is, since %s.", host, self._missing)
        outcome.notes = {"render": static_scores(candidate.look) | (notes or {})}
        return outcome


def _type_of(document: Response) -> str:
    return document.header("content-type") or "text/html"


def _for_browser(cookie: Cookie) -> dict[str, Any]:
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": cookie.domain,
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
    }
