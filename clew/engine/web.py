"""A live URL to an Outcome: `fetch` asks the downloader, and `read` has the answer parsed and, if need be, rendered."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from clew.downloader.cookies import saved_jar
from clew.downloader.downloader import Downloader, Order
from clew.engine.apps import Apps
from clew.engine.pipeline import Pipeline
from clew.models import SEED, UNLINKED, Discovery, Entry, Outcome, Page, Purpose, Response, Verdict
from clew.parsing import sitemaps
from clew.rules import Action, Asset
from clew.signing import signs_out
from clew.store import anchors, pages
from clew.store.fetching import PreviousCrawl
from clew.urls import Address, split
from clew.workers.cluster import Cluster
from clew.workers.fetchers import Fetchers
from clew.workers.pool import POLL_SECONDS, Job, Workers
from clew.workers.tasks import Reader

MAX_BACKLOG_BYTES = 64_000_000  # of bodies that wait for a worker or a browser, beyond which no more are fetched


class Web:
    """Holds the downloader, the workers and the browser of one run."""

    def __init__(self, pipeline: Pipeline, reader: Reader, cluster: Cluster | None, tasks: asyncio.TaskGroup) -> None:
        settings, store = pipeline.settings, pipeline.store
        self.last_tries: set[int] = set()  # the ids of the URLs that get no retries
        self._pipeline, self._settings = pipeline, settings
        self._fetchers = Fetchers(cluster)
        previous = store.folder.previous
        self._cache = PreviousCrawl(previous, settings.saved()["header"]) if previous.database.exists() else None
        # A page that is reused cannot set its cookies again.
        cookies = saved_jar(store, settings.headers, self._cache.cookies if self._cache and settings.max_age else ())
        self.downloader = Downloader(
            settings,
            store,
            pipeline.hosts,
            pipeline.policy,
            cookies,
            self._fetchers.fetch,
            self._cache,
            self._add_sitemap,
        )
        self._apps = Apps(pipeline, self.downloader, self._parse, cluster, tasks)
        self._backlog = 0  # bytes
        self._loop, self._workers_have_news = asyncio.get_running_loop(), asyncio.Event()
        self._workers = Workers(settings.worker_count, cluster, reader, self._wake)
        self._workers.start()
        tasks.create_task(self._collect())

    @property
    def is_idle(self) -> bool:
        return not (self.downloader.active or len(self._workers) or self._apps.is_active)

    def is_crowded(self, host: str) -> bool:
        """Whether to stop fetching from a host for now, because too many bodies wait for a worker or a browser."""
        return self._backlog > MAX_BACKLOG_BYTES or self._apps.is_crowded(host)

    def close(self) -> None:
        self._apps.close()
        self._fetchers.close()
        self._workers.close()
        if self._cache:
            self._cache.close()

    async def fetch(self, entry: Entry) -> Response | Verdict:
        answer = await self.downloader.get(order := self._order(entry))
        # A seed may be a sitemap, and one that is gzipped or very large is not downloaded as a page.
        if (
            entry.level == SEED
            and order.is_page
            and isinstance(answer, Response)
            and sitemaps.may_be_unread_sitemap(answer)
        ):
            whole = await self.downloader.get(self._order(replace(entry, purpose=Purpose.SITEMAP)))
            return whole if isinstance(whole, Response) and _is_sitemap(whole) else answer
        return answer

    async def read(self, entry: Entry, answer: Response | Verdict) -> Outcome | Verdict:
        if isinstance(answer, Verdict):
            return answer
        purpose = self._pipeline.frontier.purpose(entry)
        if purpose == Purpose.PAGE and entry.level == SEED and _is_sitemap(answer):
            purpose = Purpose.SITEMAP
        if answer.status == 404 and purpose == Purpose.PAGE and not answer.failure:
            via = pages.app_url(self._pipeline.store, entry.parent)
            return await self._apps.render_unknown_route(Outcome(answer), via) if via else Outcome(answer)
        return await self._read(answer, purpose, may_render=not self._is_anonymous(entry))

    async def probe(self, url: str, purpose: int = Purpose.PAGE, body: str = "text") -> Outcome:
        """An extra request, which is never one of the crawl's pages."""
        address = split(url)
        order = Order(self.downloader.request(url, body), uses_cookies=not signs_out(address))
        order.is_optional = not self._pipeline.policy.scope.match_site(address)
        answer = await self.downloader.get(order)
        return await self._read(answer, purpose) if isinstance(answer, Response) else Outcome(Response(url))

    def _order(self, entry: Entry) -> Order:
        address, policy, purpose = split(entry.url), self._pipeline.policy, self._pipeline.frontier.purpose(entry)
        request = self.downloader.request(entry.url, self._body_for(entry, address, purpose))
        if purpose == Purpose.SITEMAP:
            request = replace(request, max_bytes=sitemaps.MAX_BYTES)
        elif request.body == "text" and policy.keep and policy.keep.match(address):
            request = replace(request, pdf=True)
        is_foreign = purpose < Purpose.PAGE and not policy.scope.match(address)
        has_retries = entry.id not in self.last_tries and not (is_foreign and purpose == Purpose.CHECK)
        return Order(
            request,
            self._settings.retries if has_retries else 0,
            waits_for_host=True,
            is_page=purpose == Purpose.PAGE,
            uses_cache=purpose in (Purpose.PAGE, Purpose.ASSET),
            uses_cookies=not self._is_anonymous(entry),
            is_optional=is_foreign and not policy.scope.match_site(address),
        )

    def _body_for(self, entry: Entry, address: Address, purpose: int) -> str:
        """The value for Request.body: which kinds of answer to download for this URL."""
        if purpose == Purpose.PAGE:
            doubt = self._pipeline.judge.doubt(entry)
            return "html" if doubt and doubt.rule == Asset.name else "text"
        if purpose != Purpose.CHECK:
            return "any"
        if self._pipeline.policy.scope.match_site(address) or address.path.endswith((".js", ".mjs")):
            return "checked"
        if entry.hops and entry.parent in self._with_fragments:
            self._with_fragments.add(entry.id)
        return "html" if entry.id in self._with_fragments else "none"  # an external page is read only for anchors

    @cached_property
    def _with_fragments(self) -> set[int]:
        """The targets of links that have fragments. Checks come after the pages, so by now all are known."""
        return {target for _, _, links in anchors.fragments(self._pipeline.store) for target, _ in links}

    def _is_anonymous(self, entry: Entry) -> bool:
        """Whether to send no cookies: the URL may be an action, and is not a redirect through a sign-in page."""
        doubt = self._pipeline.judge.doubt(entry)
        return bool(doubt and ((doubt.rule == Action.name and not entry.hops) or signs_out(split(entry.url))))

    async def _read(self, response: Response, purpose: int, may_render: bool = True) -> Outcome:
        if not response.ok:
            return Outcome(
                response, with_cookies=bool(response.location and self.downloader.cookies.header(response.location))
            )
        if response.body is None:  # the body was not text, so it was not downloaded
            return Outcome(response, None if purpose == Purpose.CHECK else Page())
        self._backlog += len(response.body)
        outcome = await self._parse(response, purpose)
        if may_render and purpose == Purpose.PAGE:
            outcome = await self._apps.render_if_needed(response, outcome)
        self._backlog -= len(response.body)
        return outcome

    async def _parse(self, response: Response, purpose: int) -> Outcome:
        parsed: asyncio.Future[Outcome] = self._loop.create_future()
        self._workers.submit(Job(response.url, (response, purpose), parsed))
        self._workers_have_news.set()
        return await parsed

    async def _collect(self) -> None:
        """Keep the workers fed, and hand their outcomes to the coroutines that wait for them."""
        while True:
            timer = self._loop.call_later(POLL_SECONDS, self._workers_have_news.set)  # to notice a worker that hangs
            await self._workers_have_news.wait()
            self._workers_have_news.clear()
            timer.cancel()
            for job in self._workers.collect():
                job.owner.set_result(job.outcome)

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the run has ended
            self._loop.call_soon_threadsafe(self._workers_have_news.set)

    def _add_sitemap(self, url: str) -> None:
        if not self._settings.no_sitemaps:
            self._pipeline.admission.sitemap(url, Discovery(UNLINKED, None))


def _is_sitemap(response: Response) -> bool:
    return response.ok and sitemaps.is_sitemap(response.body or b"")
