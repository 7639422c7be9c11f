"""The pipeline: everything that a crawl knows, and the one place where an outcome changes it.

Invariant: between two calls of `apply`, a checkpoint saves a whole crawl. The frontier, the totals, the trap
evidence and the page rows are then in step, and they commit in one transaction.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from clew.archives.archive import Archive
from clew.engine.sitemaps import Sitemaps
from clew.engine.totals import Download, Totals
from clew.frontier.admission import NOT_FOLLOWED, Admission
from clew.frontier.policy import Hooks, Policy
from clew.frontier.queue import Frontier
from clew.models import DOUBTED, GUESSED, Entry, Failure, Fate, Outcome, Page, Purpose, Verdict
from clew.scope import Patterns, scope_of
from clew.settings import Settings
from clew.store.database import Store
from clew.store.progress import Progress, State
from clew.store.tables import Host, Table
from clew.traps.evidence import Worth
from clew.traps.judge import Judge
from clew.urls import split

log = logging.getLogger("clew")

COOKIE_HOPS = 4
GROWING_PATH = Verdict(
    "growing-path", "the page that links to it is one page again under an ever longer path", trap=True
)


class Pipeline:
    def __init__(self, store: Store, settings: Settings, custom: Hooks, archive: Archive | None) -> None:
        self.store = store
        self.settings = settings
        self.applied = 0  # results, in this run
        self.policy = Policy(settings, store.get("scope"), custom)
        self.frontier = Frontier(store, settings)
        self.admission = Admission(store, self.frontier, self.policy, settings, archive)
        self._sitemaps = Sitemaps(store, self.frontier, self.admission, settings)
        self.hosts = Table(store, Host)
        self.totals = Totals(store, self.hosts)
        self.judge = Judge(store, settings, self.policy, self.frontier, self.admission.find, self.hosts)
        if store.meta.relearn:
            store.meta.relearn = False
            self.judge.forget()
            self.admission.reconsider_all()

    def progress(self, state: State) -> Progress:
        return Progress.of(state, self.totals.pages, self.frontier.counts)

    @property
    def held_back(self) -> bool:
        """Whether a limit keeps any URL queued, sitemaps aside."""
        query = "SELECT 1 FROM urls WHERE fate = 'queued' AND purpose != ? ORDER BY id DESC LIMIT 1"
        return bool(self.frontier.counts[Fate.QUEUED] and self.store.one(query, Purpose.SITEMAP))

    def checkpoint(self, state: State) -> None:
        self.store.set("state", state)
        resting = state is not State.RUNNING
        self.frontier.save(resting)
        self.totals.save(resting)
        self.judge.save(resting)
        self.hosts.flush()
        self.store.fit_cache(self.frontier.newest)
        self.store.commit()

    @property
    def pages_left(self) -> float:
        return (self.settings.max_pages or float("inf")) - self.totals.pages

    def pages_left_on(self, host: str) -> float:
        limit = self.settings.max_pages_per_host
        return limit - self.hosts[host].pages if limit else float("inf")

    def refill(self) -> bool:
        """Find more to do when the queue has run dry. False when the crawl is over."""
        if self.pages_left > 0 and self.judge.sample():
            return True
        self.hosts.flush()
        return (self.pages_left > 0 and self._sitemaps.guess()) or self.frontier.advance()

    def prefetch(self, results: Sequence[tuple[Entry, Outcome]]) -> None:
        """Do the pure work and the look-ups for the outcomes that are likely to be applied next, a step at a time.

        A step that runs for many pages in a row stays in the processor's caches, and takes a fraction of the time.
        It only fills caches: whether and how it was called never changes a result.
        """
        self.admission.prefetch([outcome for _, outcome in results])
        self.judge.prefetch(results)

    def apply(self, entry: Entry, result: Outcome | Verdict) -> None:
        self.applied += 1
        if isinstance(result, Verdict):
            if entry.marks & GUESSED:
                self._sitemaps.drop(entry)
            elif entry.marks & DOUBTED and result == self.judge.doubt(entry):
                self.admission.overrule(entry, result, 0)
            else:
                self.frontier.finish(entry.id, Fate.SKIPPED, result)
            return
        response, purpose = result.response, self.frontier.purpose(entry)
        if purpose == Purpose.PAGE and (verdict := self.judge.overrule(entry, result)):
            self.admission.overrule(entry, verdict, 0 if response.failure else response.status)
        elif response.failure:
            self._fail(entry, response.failure, response.status)
        elif response.location:
            self._follow(entry, result, response.location, purpose)
        elif purpose == Purpose.SITEMAP or result.found:
            self._sitemaps.read(entry, result)
        elif purpose == Purpose.CHECK:
            self.frontier.finish(entry.id, Fate.CHECKED, status=response.status)
        elif response.final_url:
            self._arrive(entry, result, response.final_url)
        else:
            self._download(entry, result, entry.url)

    def _fail(self, entry: Entry, failure: Failure, status: int) -> None:
        if entry.marks & GUESSED:
            self._sitemaps.drop(entry)
            return
        log.info("failed: %s: %s", entry.url, failure.reason)
        self.frontier.finish(entry.id, Fate.FAILED, Verdict(failure.cause, failure.reason), status or None)

    def _follow(self, entry: Entry, outcome: Outcome, location: str, purpose: int) -> None:
        """One hop of a redirect. Its target is admitted like any link."""
        response, limit = outcome.response, self.settings.max_redirects
        if entry.hops >= limit:
            return self._fail(
                entry,
                Failure("too-many-redirects", f"it was redirected more than {limit} times"),
                response.status,
            )
        if entry.level == 0 and purpose == Purpose.PAGE:
            self._widen_scope(location)
        target = self.admission.redirect(entry, location, purpose)
        looped = self._end_of_redirects(target, entry.id) == entry.id
        # A site may send a newcomer away to collect a cookie, and then back again.
        if looped and not (outcome.with_cookies and entry.hops < COOKIE_HOPS):
            return self._fail(entry, Failure("too-many-redirects", "its redirects go round in a loop"), response.status)
        self.frontier.finish(entry.id, Fate.REDIRECTED, status=response.status, target=target)
        if looped:
            self.frontier.amend(target, hops=entry.hops + 1)
            self.frontier.requeue([target])
        if self.settings.live:
            self.frontier.hurry(target, entry.turn)
        return None

    def _widen_scope(self, location: str) -> None:
        """A seed that has moved takes the default scope along."""
        if (
            self.settings.live
            and not self.settings.allow
            and location.startswith("http")
            and not self.policy.scope.match(split(location))
        ):
            scope = [*self.policy.scope.patterns, scope_of(location, self.settings.same_host)]
            self.store.set("scope", scope)
            self.policy.scope = Patterns(scope)
            self.admission.reconsider_all()
            log.info("a seed redirects to %s, so %s is in scope", location, scope[-1])

    def _end_of_redirects(self, id: int, stop: int) -> int:
        for _ in range(self.settings.max_redirects + 1):
            if id == stop or not (target := self.store.row("SELECT target FROM urls WHERE id = ?", id)[0]):
                break
            id = target
        return id

    def _arrive(self, entry: Entry, outcome: Outcome, final_url: str) -> None:
        """The source followed the redirects itself. The page counts once, under its final URL, if that is allowed."""
        if self.admission.same_page(entry, final_url):
            return self._download(entry, outcome, final_url)
        if entry.level == 0:
            self._widen_scope(final_url)
        target = self.admission.redirect(entry, final_url, Purpose.PAGE)
        if target == entry.id:
            return self._download(entry, outcome, final_url)
        self.frontier.finish(entry.id, Fate.REDIRECTED, target=target)
        fate, purpose = self.store.row("SELECT fate, purpose FROM urls WHERE id = ?", target)
        wanted = purpose == Purpose.PAGE and fate not in (Fate.DOWNLOADED, Fate.SKIPPED)
        if wanted and (outcome.response.ok or fate != Fate.QUEUED):
            self._download(replace(entry, id=target, host=split(final_url).host), outcome, final_url)
        return None

    def _download(self, entry: Entry, outcome: Outcome, final_url: str) -> None:
        self.frontier.finish(entry.id, Fate.DOWNLOADED, status=outcome.response.status)
        download = Download(
            entry.id, self._first_asked(entry), final_url, entry.host, outcome, entry.purpose == Purpose.ASSET
        )
        if outcome.page and outcome.fingerprint:
            self._weigh(download, entry, outcome.page)
        elif outcome.page:
            self.judge.observe_file(entry)
            download.links = self.admission.links(entry.id, entry.level, outcome.page, entry.trail + 1)
        self.totals.add(download)

    def _first_asked(self, entry: Entry) -> str:
        url, parent = entry.url, entry.parent
        for _ in range(entry.hops):
            if row := self.store.row("SELECT url, parent FROM urls WHERE id = ? AND fate = 'redirected'", parent):
                url, parent = row
        return url

    def _weigh(self, download: Download, entry: Entry, page: Page) -> None:
        """Find out what a page has of its own, admit its links on the strength of that, and tell its families."""
        download.new_phrases, download.original = self.judge.compare(entry, download.outcome)
        original = self._page(download.original)[0]
        obeyed = page.nofollow and self.settings.live and not self.settings.ignore_robots
        unfollowed = NOT_FOLLOWED if obeyed else None
        finding = self.judge.weigh(entry, download.outcome, download.new_phrases, original)
        if finding and original and self._is_growing(entry, download, original):
            unfollowed = GROWING_PATH
        trail = entry.trail + 1 if finding and finding.worth is not Worth.OWN else 0
        download.links = self.admission.links(entry.id, entry.level, page, trail, unfollowed)
        if finding:
            finding, download.kin = self.judge.observe(entry, download.outcome, finding, download.links.packed)
            download.fertile, download.evidence = finding.worth is Worth.OWN, finding.reason

    def _is_growing(self, entry: Entry, download: Download, original: str) -> bool:
        """Whether this duplicate, its parent and their original are one page under three ever longer paths."""
        parent, its_original = self._page(entry.parent)
        if not parent or its_original != download.original:
            return False
        here, above, first = (len(split(url).segments) for url in (download.final_url, parent, original))
        return here > above > first

    def _page(self, id: int | None) -> tuple[str | None, int | None]:
        """A download's final URL, and the page that it duplicates."""
        return (id and self.store.row("SELECT final_url, original FROM pages WHERE id = ?", id)) or (None, None)
