"""Sitemaps in a crawl: guessing where one is, and admitting what it lists.

The pages of a sitemap that is a seed, or that a seed's index lists, count as linked. The pages of any other sitemap
wait until the linked ones are done.
"""

import logging

from clew.frontier.admission import Admission
from clew.frontier.queue import Frontier
from clew.models import GUESSED, SITEMAP_KEY, UNLINKED, Discovery, Entry, Fate, Level, Outcome, Purpose, Root, Verdict
from clew.parsing.robots import Robots
from clew.settings import Settings
from clew.store import robots, urls
from clew.store.database import Store
from clew.store.tables import Host, Table
from clew.urls import split

log = logging.getLogger("clew")

MAX_NESTING = 3

NO_SITEMAP = Verdict("no-sitemap", "it was only a guess at where a sitemap might be, and gave none")
TOO_DEEP = Verdict("sitemap-nesting", f"sitemaps may nest {MAX_NESTING} deep")
NOTHING_IN_SCOPE = Verdict("sitemap-empty", "it is a sitemap or feed that lists no page in scope")


class Sitemaps:
    """Finds the pages that sitemaps and feeds list."""

    def __init__(
        self, store: Store, frontier: Frontier, admission: Admission, hosts: Table[Host], settings: Settings
    ) -> None:
        self._store = store
        self._frontier = frontier
        self._admission = admission
        self._hosts = hosts
        self._settings = settings
        self._considered: set[str] = set()  # origins

    def guess(self) -> bool:
        """Queue /sitemap.xml for each site that has given pages and whose robots.txt names none. True if any is new."""
        settings, newest = self._settings, self._frontier.newest
        if settings.no_sitemaps or settings.max_depth is not None or not settings.live:
            return False
        for origin in robots.origins(self._store):
            url = f"{origin}/sitemap.xml"
            if origin in self._considered:
                continue
            pages = self._hosts[split(url).host].pages
            if pages and pages < (settings.max_pages_per_host or float("inf")):
                self._considered.add(origin)
                if not Robots(robots.body(self._store, origin) or b"", settings.user_agent).sitemaps:
                    self._admission.sitemap(url, Discovery(UNLINKED, None, marks=GUESSED))
        return self._frontier.newest > newest

    def drop(self, guess: Entry) -> None:
        """Finish a guessed sitemap URL that gave no sitemap. Nothing linked to it, so this is not a failure."""
        self._frontier.finish(guess.id, Fate.CHECKED, NO_SITEMAP)

    def read(self, entry: Entry, outcome: Outcome) -> None:
        """Finish a sitemap that has answered, and admit what it lists."""
        frontier, status = self._frontier, outcome.response.status
        pages, sitemaps = outcome.found or ([], [])
        if entry.marks & GUESSED and not (pages or sitemaps):
            return self.drop(entry)
        if entry.purpose == Purpose.PAGE:
            self._take_seed_as_sitemap(entry, status)
        is_seed = entry.level.root == Root.SEED
        in_scope = self._admission.listed(pages, Discovery(Level(entry.level.root, 1), entry.id))
        refusal = TOO_DEEP if sitemaps and self._nesting(entry) >= MAX_NESTING else None
        for url in sitemaps:
            self._admission.sitemap(url, Discovery(entry.level, entry.id), refusal)

        verdict = None
        if outcome.notes:
            log.info("sitemap %s: %s", entry.url, outcome.notes["problem"])
            verdict = Verdict("sitemap-incomplete", f"it could not be read whole: {outcome.notes['problem']}")
        elif is_seed and outcome.found and not (in_scope or sitemaps):
            verdict = NOTHING_IN_SCOPE
        return frontier.finish(entry.id, Fate.CHECKED, verdict, status)

    def _take_seed_as_sitemap(self, seed: Entry, status: int) -> None:
        """Record that a seed is a sitemap. If robots.txt names it too, it is not read a second time."""
        self._frontier.amend(seed.id, wanted=Purpose.SITEMAP, purpose=Purpose.SITEMAP)
        named = self._frontier.find(SITEMAP_KEY + seed.url)
        if named and named not in self._frontier.claimed:
            self._frontier.finish(named, Fate.CHECKED, status=status)

    def _nesting(self, sitemap: Entry) -> int:
        """How many sitemap indexes lead to a sitemap."""
        count, parent = 0, sitemap.parent
        while parent and count < MAX_NESTING:
            row = urls.get(self._store, parent)
            count, parent = count + (row.fate != Fate.REDIRECTED), row.parent
        return count
