"""Telling a bad page from a host, or a network, that has gone away.

A failure that may pass is not given its last try until a witness has been asked: a page that has answered before,
on the same host if there is one. If the witness answers, the fault was the page's. If not, the host's URLs stay
queued while the witness is asked again, less and less often. Errors that look final, such as 403, are put to the
witness too when several come in a row.
"""

import logging
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from clew.downloader.retries import may_pass
from clew.downloader.slots import Errand, Task
from clew.engine.pipeline import Pipeline
from clew.errors import Stalled
from clew.models import Purpose, Response
from clew.urls import Address, split

log = logging.getLogger("clew")

PATIENCE = 600.0  # seconds that a crawl with nothing else to do waits, before it pauses
MAX_PROBE_GAP = 30.0
MAX_OUTAGES = 3  # a page that is there each time its host goes down is taken for the cause
SPARE_WITNESSES = 3  # a host's latest pages, asked in turn with its first, which may have been removed
RUN_LENGTH = 5  # final errors in a row after which the witness is asked; doubled each time that it answers


class Suspect(NamedTuple):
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
    since: float
    suspects: list[Suspect] = field(default_factory=list)
    run: Run = field(default_factory=Run)
    probes: int = 0  # that failed
    witnesses: list[str] = field(default_factory=list)


def _error(response: Response) -> int | str | None:
    return response.failure.cause if response.failure else response.status if response.status >= 400 else None


def _is_page(witness: str | None) -> bool:
    return bool(witness and not witness.endswith("/robots.txt"))


class Outages:
    """Which hosts are suspected or away, and whom to ask about each."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.open: dict[str, Outage] = {}  # by the witness's host
        self._pipeline = pipeline
        self._hosts = pipeline.hosts
        known = self._allowed("SELECT witness FROM hosts WHERE witness IS NOT NULL LIMIT 1000")
        self._latest = next(iter(known), None)
        self._last_heard = float("-inf")  # when the last answered request left
        self._runs: dict[str, Run] = {}  # by host

    def heard(self, task: Task, response: Response, sent: float, internal: bool) -> None:
        if not response.status or may_pass(response):
            return
        self._last_heard = max(self._last_heard, sent)
        if internal and task.errand is not Errand.PROBE:
            host, url = task.address.host, task.address.document
            witness = self._witness_of(host)
            # robots.txt stands in only until a page answers: it is often a plain file in front of a failing app.
            is_page = (response.ok or response.status == 304) and task.purpose == Purpose.PAGE
            if not _is_page(witness) and (is_page or url.endswith("/robots.txt")):
                witness = self._hosts.edit(host).witness = url
            self._latest = witness or self._latest

    def doubt(self, task: Task, response: Response) -> Address | None:
        """Note a URL's final answer. Gives the witness to probe, if that makes too long a run of errors."""
        host, error = task.address.host, _error(response)
        if task.request:
            return None
        if not error:
            self._runs.pop(host, None)
        elif task.entry and not may_pass(response) and (witness := self._witness_of(host)) and _is_page(witness):
            outage = self.open.get(host)
            run = outage.run if outage else self._runs.setdefault(host, Run())
            run.errors.add(error)
            run.ids.append(task.entry.id)
            if not outage and len(run.ids) >= run.limit:
                self.open[host] = Outage(time.monotonic(), run=run)
                self._runs[host] = Run(limit=2 * run.limit)
                return split(witness)
        return None

    def witness(self, task: Task, response: Response, sent: float) -> Address | None:
        """Whom to ask about a failure that may pass. None when it can be taken at its word."""
        if task.witnessed or task.about or task.outages >= MAX_OUTAGES:
            return None
        url = self._witness_of(task.address.host)
        # A host that never answered cannot have gone away, but the network can.
        unreachable = response.failure and response.failure.cause in ("dns", "connect", "proxy")
        if not url and unreachable and self._last_heard < sent:
            url = self._latest
        return split(url) if url else None

    def hold(self, suspect: Suspect, witness: Address) -> bool:
        """Keep a request until the witness answers. True when no probe is under way yet."""
        first = witness.host not in self.open
        self.open.setdefault(witness.host, Outage(time.monotonic())).suspects.append(suspect)
        return first

    def is_away(self, host: str, answer: Response) -> bool:
        """Whether the answer to a probe is a failure like those under suspicion."""
        return may_pass(answer) or _error(answer) in self.open[host].run.errors

    def still_away(self, probe: Address) -> tuple[float, Address]:
        """Note a probe that failed. Gives how long to wait before the next, and whom to ask."""
        host = probe.host
        outage = self.open[host]
        if not outage.probes:
            log.warning("%s has stopped answering, or fails every request; its URLs wait until it is back", host)
            query = "SELECT final_url FROM pages WHERE host = ? AND counted ORDER BY seq DESC LIMIT ?"
            outage.witnesses = [probe.url, *self._allowed(query, host, SPARE_WITNESSES)]
        outage.probes += 1
        witness = outage.witnesses[outage.probes % len(outage.witnesses)]
        return min(0.25 * 2.0 ** min(outage.probes, 10), MAX_PROBE_GAP), split(split(witness).document)

    def end(self, witness: Address) -> Outage:
        outage = self.open.pop(witness.host)
        if outage.probes:
            log.warning("%s is answering again", witness.host)
            self._hosts.edit(witness.host).witness = witness.url
        return outage

    def hopeless(self) -> bool:
        return bool(self.open) and all(time.monotonic() - outage.since > PATIENCE for outage in self.open.values())

    def stalled(self) -> Stalled:
        hosts = ", ".join(sorted(self.open)[:3])
        return Stalled(
            f"Nothing has come from {hosts} for {PATIENCE / 60:g} minutes but errors: run the same command when it, "
            "or the network, is back, or add --deny HOST to go on without it."
        )

    def _witness_of(self, host: str) -> str | None:
        url = self._hosts[host].witness
        return url if url and not self._pipeline.policy.deny.match(split(url)) else None

    def _allowed(self, query: str, *values: str | int) -> list[str]:
        rows = self._pipeline.store.execute(query, values).fetchall()
        return [url for (url,) in rows if not self._pipeline.policy.deny.match(split(url))]
