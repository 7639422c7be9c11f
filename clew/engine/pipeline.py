"""The pipeline: everything that a crawl knows, and the one place where an outcome changes it.

Invariant: between two calls of `process`, a checkpoint saves a consistent crawl. The frontier, the totals, the trap
evidence and the page rows then agree, and they commit in one transaction.
"""

import logging
from collections.abc import Iterable

from clew.archives.archive import Archive
from clew.engine.redirects import Redirects
from clew.engine.relinking import relink
from clew.engine.sitemaps import Sitemaps
from clew.frontier.admission import NOT_FOLLOWED, Admission
from clew.frontier.policy import Hooks, Policy
from clew.frontier.queue import Frontier
from clew.mediatypes import CHECKS_READ
from clew.models import (
    DOUBTED,
    GUESSED,
    Entry,
    Failure,
    Fate,
    Outcome,
    Purpose,
    Verdict,
)
from clew.parsing.challenges import challenge_in
from clew.settings import Settings
from clew.store import anchors, evidence, pages, queue, urls
from clew.store.database import Store
from clew.store.pages import Download
from clew.store.progress import Progress, State
from clew.store.tables import Host, Table
from clew.traps.judge import RULE, Judge, marks_for_links

log = logging.getLogger("clew")


class Pipeline:
    """Holds the parts of a crawl, and passes each result through them in `process`."""

    def __init__(self, store: Store, settings: Settings, hooks: Hooks, archive: Archive | None) -> None:
        self.store = store
        self.settings = settings
        self.processed = 0  # results, in this run
        self.is_whole = True  # False if `process` raised midway. Nothing may be saved after that
        self._extract_next_links = hooks.extract_next_links
        self.policy = Policy(settings, store.meta.scope, hooks)
        hooks.attach(store)
        self.frontier = Frontier(store, settings)
        self.admission = Admission(store, self.frontier, self.policy, settings, archive)
        self.hosts = Table(store, Host)
        self._redirects = Redirects(store, self.frontier, self.admission, self.policy, settings)
        self._sitemaps = Sitemaps(store, self.frontier, self.admission, self.hosts, settings)
        self.pages = store.meta.pages  # unique pages
        self._seq = pages.last_seq(store)
        self.judge = Judge(store, settings, self.policy, self.hosts, self.admission.find)
        if store.meta.relearn:
            store.meta.relearn = False
            evidence.forget_families(store)
            self.frontier.requeue([*urls.skipped_by(store, RULE), *urls.skipped_by(store, "growing-path")])
            self.admission.reconsider_all()

    def progress(self, state: State) -> Progress:
        return Progress.of(state, self.pages, self.frontier.counts)

    @property
    def held_back(self) -> bool:
        """Whether a limit keeps any URL queued, sitemaps aside."""
        return self.frontier.counts[Fate.QUEUED] > 0 and queue.has_more_than_sitemaps(self.store)

    def checkpoint(self, state: State, waiting: str | None = None) -> None:
        self.store.meta.state, self.store.meta.waiting = state, waiting
        resting = state is not State.RUNNING
        self.frontier.save(resting)
        self.store.meta.pages = self.pages
        self.judge.save(resting)
        self.hosts.flush()
        self.store.fit_cache(self.frontier.newest)
        self.store.commit()

    @property
    def pages_left(self) -> float:
        return (self.settings.max_pages or float("inf")) - self.pages

    def pages_left_on(self, host: str) -> float:
        limit = self.settings.max_pages_per_host
        return limit - self.hosts[host].pages if limit else float("inf")

    def refill(self) -> bool:
        """Find more to do when the queue is empty. False when the crawl is over."""
        if self.pages_left > 0 and (samples := self.judge.samples()):
            for id, is_sample in samples:
                self.frontier.requeue([id], is_sample)
            return True
        return (self.pages_left > 0 and self._sitemaps.guess()) or self.frontier.advance()

    def process(self, entry: Entry, result: Outcome | Verdict) -> None:
        """Finish a claimed entry, by its outcome or by the verdict that kept it from being fetched."""
        was_whole, self.is_whole = self.is_whole, False
        if self._extract_next_links and isinstance(result, Outcome):
            relink(result, self._extract_next_links)
        self._process(entry, result)
        self.processed, self.is_whole = self.processed + 1, was_whole

    def fetch_again(self, ids: Iterable[int]) -> None:
        """Queue URLs again, and forget their answers. Former pages are fetched even without credit."""
        for id in ids:
            page = pages.get(self.store, id)
            if was_page := bool(page and page.counted):
                self._count(urls.get(self.store, id).host, -1)
            self.frontier.requeue([id], sample=was_page)

    def _process(self, entry: Entry, result: Outcome | Verdict) -> None:
        if isinstance(result, Verdict):
            self._skip(entry, result)
            return
        response, purpose = result.response, self.frontier.purpose(entry)
        if purpose == Purpose.PAGE and (verdict := self.judge.end_trial(entry, result)):
            is_unread = response.ok and response.media_type.endswith(CHECKS_READ)  # so a check asks for it again
            self.admission.overrule(entry, verdict, 0 if response.failure or is_unread else response.status)
        elif purpose == Purpose.CHECK and 200 <= response.status < 300 and not _names_files(result):
            self._check(entry, result)  # even if its body was too large or too slow
        elif response.failure:
            self._fail(entry, response.failure, response.status)
        elif response.location:
            if failure := self._redirects.follow(entry, result, response.location):
                self._fail(entry, failure, response.status)
        elif purpose == Purpose.SITEMAP or result.found:
            self._sitemaps.read(entry, result)
        elif purpose == Purpose.CHECK or self._is_built_file(result):
            self._check(entry, result)
        elif not response.final_url:
            self._download(entry, result, entry.url)
        elif arrived := self._redirects.arrive(entry, result, response.final_url):
            self._download(arrived, result, response.final_url)

    def _skip(self, entry: Entry, verdict: Verdict) -> None:
        if entry.marks & GUESSED:
            self._sitemaps.drop(entry)
        elif entry.marks & DOUBTED and verdict == self.judge.doubt(entry):
            self.admission.overrule(entry, verdict, 0)
        else:
            self.frontier.finish(entry.id, Fate.SKIPPED, verdict)

    def _fail(self, entry: Entry, failure: Failure, status: int) -> None:
        if entry.marks & GUESSED:
            self._sitemaps.drop(entry)
            return
        log.info("failed: %s: %s", entry.url, failure.reason)
        self.frontier.finish(entry.id, Fate.FAILED, Verdict(failure.cause, failure.reason), status or None)

    def _is_built_file(self, outcome: Outcome) -> bool:
        return bool(self.settings.base_url and outcome.response.ok and not (outcome.page and outcome.page.is_html))

    def _check(self, entry: Entry, outcome: Outcome) -> None:
        """Record a link check's status and the target's ids. A file that links to other files is kept as an asset."""
        response, page = outcome.response, outcome.page
        if page and _names_files(outcome) and (entry.purpose == Purpose.CHECK or self.settings.base_url):
            self._download(entry, outcome, entry.url)
            return
        self.frontier.finish(entry.id, Fate.CHECKED, challenge_in(response), response.status)
        if page and outcome.anchors:
            anchors.add(self.store, entry.id, (outcome.anchors[0], b"", b""), outcome.text)

    def _download(self, entry: Entry, outcome: Outcome, final_url: str) -> None:
        self.frontier.finish(entry.id, Fate.DOWNLOADED, challenge_in(outcome.response), outcome.response.status)
        is_asset = entry.purpose < Purpose.PAGE or self._is_built_file(outcome)
        download = Download(entry.id, self._redirects.first_asked(entry), final_url, entry.host, outcome, is_asset)
        if outcome.anchors:
            anchors.add(self.store, entry.id, outcome.anchors)
        if not download.asset:
            download.evidence = self.judge.learn(entry, outcome)
        if page := outcome.page:
            obeyed = page.nofollow and self.settings.live and not self.settings.ignore_robots
            marks = marks_for_links(entry, download.evidence.worth)
            download.links = self.admission.links(entry.id, entry.level, page, marks, NOT_FOLLOWED if obeyed else None)
        self._seq += 1
        pages.add(self.store, self._seq, download)
        if download.is_page:
            self._count(entry.host, 1)

    def _count(self, host: str, change: int) -> None:
        self.pages += change
        self.hosts.edit(host).pages += change


def _names_files(outcome: Outcome) -> bool:
    """Whether it is a style sheet, or an SVG image with links."""
    media_type = outcome.facts[0] if outcome.facts else outcome.response.media_type
    return media_type == "text/css" or bool(media_type == "image/svg+xml" and outcome.page and outcome.page.links)
