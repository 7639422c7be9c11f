"""Telling a bad page from a host, or a network, that has gone away.

A failure that may pass is held back from its last retry until a health check has been made: a request for a page that
has answered before, on the same host if there is one. If that answers, the fault was the page's. If not, the host's
URLs stay queued while it is checked again, less and less often. Errors that look final, such as 403, bring on a
health check too when several come in a row.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from clew.downloader.retries import may_pass
from clew.downloader.tasks import Internal, Task
from clew.errors import Stalled
from clew.models import Purpose, Response
from clew.store import fetching
from clew.store.database import Store
from clew.store.tables import Host, Table
from clew.urls import Address, split

log = logging.getLogger("clew")

PATIENCE = 600.0  # seconds that a crawl with nothing else to do waits, before it pauses
MAX_CHECK_GAP = 30.0
MAX_OUTAGES = 3  # a page that is there each time its host goes down is taken for the cause
SPARE_URLS = 3  # a host's latest pages, asked in turn with its first, which may have been removed
RUN_LENGTH = 5  # final errors in a row that bring on a health check; doubled each time that it passes


class Held(NamedTuple):
    """A request that has failed, and waits for a health check."""

    task: Task
    response: Response
    ended: float


@dataclass(slots=True)
class Run:
    """A host's final errors since its last good answer."""

    errors: set[int | str] = field(default_factory=set)
    ids: list[int] = field(default_factory=list)  # of their URLs
    limit: int = RUN_LENGTH


@dataclass(slots=True)
class Outage:
    """A spell in which a host may be away. It is known to be once a health check has failed."""

    since: float
    held: list[Held] = field(default_factory=list)
    run: Run = field(default_factory=Run)
    failed_checks: int = 0
    urls: list[str] = field(default_factory=list)  # that are checked in turn


def _error(response: Response) -> int | str | None:
    return response.failure.cause if response.failure else response.status if response.status >= 400 else None


def _is_page(known: str | None) -> bool:
    return bool(known and not known.endswith("/robots.txt"))


class Outages:
    """Which hosts are suspected or away, and the URL by which each is checked."""

    def __init__(self, store: Store, hosts: Table[Host], is_denied: Callable[[Address], bool]) -> None:
        self.open: dict[str, Outage] = {}  # by the host that is being checked
        self._store, self._hosts, self._is_denied = store, hosts, is_denied
        known = self._allowed(fetching.health_check_urls(store, 1000))
        self._latest = next(iter(known), None)
        self._last_heard = float("-inf")  # when the last answered request left
        self._runs: dict[str, Run] = {}  # by host

    def heard(self, task: Task, response: Response, sent: float, in_scope: bool) -> None:
        if not response.status or may_pass(response):
            return
        self._last_heard = max(self._last_heard, sent)
        if in_scope and task.internal is not Internal.HEALTH_CHECK:
            host, url = task.address.host, task.address.document
            known = self._check_url(host)
            # robots.txt stands in only until a page answers: it is often a plain file in front of a failing app.
            is_page = (response.ok or response.status == 304) and task.purpose == Purpose.PAGE
            if not _is_page(known) and (is_page or url.endswith("/robots.txt")):
                known = self._hosts.edit(host).witness = url
            self._latest = known or self._latest

    def doubt(self, task: Task, response: Response) -> Address | None:
        """Note a URL's final answer. Gives the URL for a health check, if that makes too long a run of errors."""
        host, error = task.address.host, _error(response)
        if task.request:
            return None
        if not error:
            self._runs.pop(host, None)
        elif task.entry and not may_pass(response) and (known := self._check_url(host)) and _is_page(known):
            outage = self.open.get(host)
            run = outage.run if outage else self._runs.setdefault(host, Run())
            run.errors.add(error)
            run.ids.append(task.entry.id)
            if not outage and len(run.ids) >= run.limit:
                self.open[host] = Outage(time.monotonic(), run=run)
                self._runs[host] = Run(limit=2 * run.limit)
                return split(known)
        return None

    def check_for(self, task: Task, response: Response, sent: float) -> Address | None:
        """The URL for a health check on a failure that may pass. None when it can be taken at its word."""
        if task.host_is_up or task.about or task.outages >= MAX_OUTAGES:
            return None
        url = self._check_url(task.address.host)
        # A host that never answered cannot have gone away, but the network can.
        unreachable = response.failure and response.failure.cause in ("dns", "connect", "proxy")
        if not url and unreachable and self._last_heard < sent:
            url = self._latest
        return split(url) if url else None

    def hold(self, held: Held, check: Address) -> bool:
        """Keep a request until a health check passes. True when none is under way yet."""
        first = check.host not in self.open
        self.open.setdefault(check.host, Outage(time.monotonic())).held.append(held)
        return first

    def is_away(self, host: str, answer: Response) -> bool:
        """Whether the answer to a health check is a failure like those under suspicion."""
        return may_pass(answer) or _error(answer) in self.open[host].run.errors

    def still_away(self, check: Address) -> tuple[float, Address]:
        """Note a health check that failed. Gives how long to wait before the next, and its URL."""
        host = check.host
        outage = self.open[host]
        if not outage.failed_checks:
            log.warning("%s has stopped answering, or fails every request; its URLs wait until it is back", host)
            outage.urls = [check.url, *self._allowed(fetching.latest_pages(self._store, host, SPARE_URLS))]
        fetching.owe_last_tries(self._store, outage.run.ids)  # their errors looked final, but came in an outage
        outage.failed_checks += 1
        url = outage.urls[outage.failed_checks % len(outage.urls)]
        return min(0.25 * 2.0 ** min(outage.failed_checks, 10), MAX_CHECK_GAP), split(split(url).document)

    def end(self, check: Address) -> Outage:
        outage = self.open.pop(check.host)
        if outage.failed_checks:
            log.warning("%s is answering again", check.host)
            fetching.owe_last_tries(self._store, outage.run.ids)
            self._hosts.edit(check.host).witness = check.url
        return outage

    def hopeless(self) -> bool:
        return bool(self.open) and all(time.monotonic() - outage.since > PATIENCE for outage in self.open.values())

    def stalled(self) -> Stalled:
        hosts = ", ".join(sorted(self.open)[:3])
        return Stalled(
            f"Nothing has come from {hosts} for {PATIENCE / 60:g} minutes but errors: run the same command when it, "
            "or the network, is back, or add --deny HOST to go on without it."
        )

    def _check_url(self, host: str) -> str | None:
        url = self._hosts[host].witness
        return url if url and not self._is_denied(split(url)) else None

    def _allowed(self, urls: list[str]) -> list[str]:
        return [url for url in urls if not self._is_denied(split(url))]
