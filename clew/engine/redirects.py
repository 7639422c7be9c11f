"""Redirects. Each hop is a URL of its own, which is admitted like any link."""

import logging
from dataclasses import replace

from clew.frontier.admission import Admission
from clew.frontier.policy import Policy
from clew.frontier.queue import Frontier
from clew.models import SEED, Entry, Failure, Fate, Outcome, Purpose
from clew.scope import Patterns, scope_of
from clew.settings import Settings
from clew.store import anchors, urls
from clew.store.database import Store
from clew.urls import split

log = logging.getLogger("clew")

MAX_COOKIE_HOPS = 4


class Redirects:
    """Admits the targets of redirects, and finishes their sources."""

    def __init__(
        self, store: Store, frontier: Frontier, admission: Admission, policy: Policy, settings: Settings
    ) -> None:
        self._store = store
        self._frontier = frontier
        self._admission = admission
        self._policy = policy
        self._settings = settings

    def follow(self, entry: Entry, outcome: Outcome, location: str) -> Failure | None:
        """Take one hop, or say why it cannot be taken."""
        frontier, limit, purpose = self._frontier, self._settings.max_redirects, self._frontier.purpose(entry)
        if entry.hops >= limit:
            return Failure("too-many-redirects", f"it was redirected more than {limit} times")
        if entry.level == SEED and purpose == Purpose.PAGE:
            self._widen_scope(location)
        target = self._admission.redirect(entry, location, purpose)
        looped = self._leads_to(target, entry.id)
        # A site may redirect a new visitor elsewhere to set a cookie, and then back.
        if looped and not (outcome.with_cookies and entry.hops < MAX_COOKIE_HOPS):
            return Failure("too-many-redirects", "its redirects go round in a loop")
        frontier.finish(entry.id, Fate.REDIRECTED, status=outcome.response.status, target=target)
        frontier.amend(entry.id, redirected_at=outcome.response.fetched_at)
        if "#" in (outcome.response.header("location") or ""):  # which replaces the fragment of any link to it
            anchors.add(self._store, entry.id, (anchors.pack_names([], [], is_html=False), b"", b""))
        if looped:
            frontier.amend(target, hops=entry.hops + 1)
            frontier.requeue([target])
        if self._settings.live:
            frontier.hurry(target, entry)
        return None

    def arrive(self, entry: Entry, outcome: Outcome, final_url: str) -> Entry | None:
        """Record a redirect that an archive has already followed. Returns the entry to store the page under, if any."""
        if self._admission.same_page(entry, final_url):
            return entry
        if entry.level == SEED:
            self._widen_scope(final_url)
        target = self._admission.redirect(entry, final_url, Purpose.PAGE)
        if target == entry.id:
            return entry
        self._frontier.finish(entry.id, Fate.REDIRECTED, target=target)
        row = urls.get(self._store, target)
        wanted = row.purpose == Purpose.PAGE and row.fate not in (Fate.DOWNLOADED, Fate.SKIPPED)
        if wanted and (outcome.response.ok or row.fate != Fate.QUEUED):
            return replace(entry, id=target, host=split(final_url).host)
        return None

    def first_asked(self, entry: Entry) -> str:
        """The URL whose redirects led to an entry."""
        url, parent = entry.url, entry.parent
        for _ in range(entry.hops):
            if parent and (row := urls.get(self._store, parent)).fate == Fate.REDIRECTED:
                url, parent = row.url, row.parent
        return url

    def _widen_scope(self, location: str) -> None:
        """If a seed redirects outside the default scope, add its target to the scope."""
        settings, policy = self._settings, self._policy
        is_default = settings.live and not settings.allow
        if is_default and location.startswith("http") and not policy.scope.match(split(location)):
            scope = self._store.meta.scope = [*policy.scope.patterns, scope_of(location, settings.same_host)]
            policy.scope = Patterns(scope)
            self._admission.reconsider_all()
            log.info("a seed redirects to %s, so %s is in scope", location, scope[-1])

    def _leads_to(self, id: int, end: int) -> bool:
        for _ in range(self._settings.max_redirects + 1):
            if id == end or not (target := urls.get(self._store, id).target):
                break
            id = target
        return id == end
