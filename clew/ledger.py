"""The ledger: everything that a crawl knows, and the one place where an outcome changes it.

Invariant: between two calls of `apply`, a checkpoint saves a whole crawl. The frontier, the totals, the trap
evidence and the page rows are then in step, and they commit in one transaction.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from clew.admission import NOT_FOLLOWED, Admission
from clew.analytics import Download, Totals
from clew.discovery import Discovery
from clew.frontier import Frontier
from clew.model import GUESSED, Entry, Failure, Fate, Fingerprint, Outcome, Page, Purpose, Verdict
from clew.policy import Custom, Policy
from clew.progress import Progress, State
from clew.scope import Patterns, scope_of
from clew.settings import Settings
from clew.sources.archive import Archive
from clew.store.database import Store
from clew.store.tables import Family, Host, Marks, Table
from clew.traps import evidence
from clew.traps.duplicates import Duplicates
from clew.traps.evidence import Worth
from clew.traps.kinship import Kinship
from clew.traps.learning import Learning
from clew.traps.novelty import Novelty
from clew.urls import split

log = logging.getLogger("clew")

COOKIE_HOPS = 4
GROWING_PATH = Verdict(
    "growing-path", "the page that links to it is one page again under an ever longer path", trap=True
)


class Ledger:
    def __init__(self, store: Store, settings: Settings, custom: Custom, archive: Archive | None) -> None:
        self.store = store
        self.settings = settings
        self.applied = 0  # results, in this run
        self.policy = Policy(settings, store.get("scope"), custom)
        self.frontier = Frontier(store, settings)
        self.admission = Admission(store, self.frontier, self.policy, settings, archive)
        self._discovery = Discovery(store, self.frontier, self.admission, settings)
        self.hosts = Table(store, "hosts", Host)
        self.totals = Totals(store, self.hosts)
        self._families = Table(store, "families", Family)
        self._marks = Marks(store)
        self._novelty = Novelty(store)
        self._duplicates = Duplicates(store, self._marks)
        self._kinship = kinship = Kinship(store, self._marks, self._families, self.hosts, self.admission.find)
        self.learning = (
            Learning(store, self.frontier, self._families, kinship, self.policy.keep)
            if settings.traps == "all"
            else None
        )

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
        self._marks.save(resting)
        for part in (self.hosts, self._families, self._novelty):
            part.flush()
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
        if self.pages_left > 0 and self.learning and self.learning.last_chances():
            return True
        self.hosts.flush()
        return (self.pages_left > 0 and self._discovery.guess()) or self.frontier.advance()

    def foresee(self, results: Sequence[tuple[Entry, Outcome]]) -> None:
        """Do the pure work and the look-ups for the outcomes that are likely to be applied next, a step at a time.

        A step that runs for many pages in a row stays in the processor's caches, and takes a fraction of the time.
        It only fills caches: whether and how it was called never changes a result.
        """
        fingerprints = [outcome.fingerprint for _, outcome in results if outcome.fingerprint]
        self.admission.foresee([outcome for _, outcome in results])
        self._novelty.foresee([fingerprint.phrases for fingerprint in fingerprints])
        self._duplicates.foresee(fingerprints)
        if self.learning:
            self._kinship.foresee(outcome for _, outcome in results)
            self.learning.foresee(entry for entry, _ in results)

    def apply(self, entry: Entry, result: Outcome | Verdict) -> None:
        self.applied += 1
        if isinstance(result, Verdict):
            if entry.marks & GUESSED:
                self._discovery.drop(entry)
            else:
                self.frontier.settle(entry.id, Fate.SKIPPED, result)
            return
        response, purpose = result.response, self.frontier.purpose(entry)
        if response.failure:
            self._fail(entry, response.failure, response.status)
        elif response.location:
            self._follow(entry, result, response.location, purpose)
        elif purpose == Purpose.SITEMAP or result.found:
            self._discovery.read(entry, result)
        elif purpose == Purpose.CHECK:
            self.frontier.settle(entry.id, Fate.CHECKED, status=response.status)
        elif response.final_url:
            self._arrive(entry, result, response.final_url)
        else:
            self._download(entry, result, entry.url)

    def _fail(self, entry: Entry, failure: Failure, status: int) -> None:
        if entry.marks & GUESSED:
            self._discovery.drop(entry)
            return
        log.info("failed: %s: %s", entry.url, failure.reason)
        self.frontier.settle(entry.id, Fate.FAILED, Verdict(failure.cause, failure.reason), status or None)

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
        self.frontier.settle(entry.id, Fate.REDIRECTED, status=response.status, target=target)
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
        self.frontier.settle(entry.id, Fate.REDIRECTED, target=target)
        fate, purpose = self.store.row("SELECT fate, purpose FROM urls WHERE id = ?", target)
        wanted = purpose == Purpose.PAGE and fate not in (Fate.DOWNLOADED, Fate.SKIPPED)
        if wanted and (outcome.response.ok or fate != Fate.QUEUED):
            self._download(replace(entry, id=target, host=split(final_url).host), outcome, final_url)
        return None

    def _download(self, entry: Entry, outcome: Outcome, final_url: str) -> None:
        self.frontier.settle(entry.id, Fate.DOWNLOADED, status=outcome.response.status)
        download = Download(
            entry.id, self._first_asked(entry), final_url, entry.host, outcome, entry.purpose == Purpose.ASSET
        )
        if outcome.page and outcome.fingerprint:
            self._weigh(download, entry, outcome.page, outcome.fingerprint)
        elif outcome.page:
            download.links = self.admission.links(entry.id, entry.level, outcome.page, entry.id)
        self.totals.add(download)

    def _first_asked(self, entry: Entry) -> str:
        url, parent = entry.url, entry.parent
        for _ in range(entry.hops):
            if row := self.store.row("SELECT url, parent FROM urls WHERE id = ? AND fate = 'redirected'", parent):
                url, parent = row
        return url

    def _weigh(self, download: Download, entry: Entry, page: Page, fingerprint: Fingerprint) -> None:
        """Find out what a page adds, admit its links on the strength of that, and tell its families."""
        new = download.new_phrases = self._novelty.add(fingerprint.phrases)
        download.original = self._duplicates.original(entry.id, page, fingerprint, new)
        original = self._page(download.original)[0]
        obeyed = page.nofollow and self.settings.live and not self.settings.ignore_robots
        unfollowed = NOT_FOLLOWED if obeyed else None
        kin = entry.kin
        if not (self.learning and kin):
            download.links = self.admission.links(entry.id, entry.level, page, None, unfollowed)
            return

        finding = evidence.by_text(
            entry, kin, page, fingerprint, new, original, self._novelty, self._marks, self._families[kin.own[0]]
        )
        fertile = finding.worth is Worth.FERTILE
        if original:
            self._kinship.note_twin(entry.url, original)
        if original and self._is_growing(entry, download, original):
            unfollowed = GROWING_PATH
        origin = None if fertile else entry.origin or entry.parent or entry.id
        download.links = self.admission.links(entry.id, entry.level, page, origin, unfollowed)
        if not fertile:
            finding = evidence.by_links(entry, kin, download.links, bool(original), finding)
            finding = evidence.by_items(kin, download.links, self.store, self._novelty, finding)
        else:
            self.hosts.edit(entry.host).fertile += 1
        if held := self.learning.count(entry, kin, finding.worth):
            download.kin = [kin.role, *held]
        download.fertile, download.evidence = not finding.worth.is_barren, finding.words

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
