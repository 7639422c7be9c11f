"""Telling a bad page from a host, or a network, that has gone away.

A request that meets silence is not given its last try until a witness has been asked: a URL that has answered before,
on the same host if there is one. If the witness answers, the fault was the page's. If not, the host's URLs stay
queued while the witness is asked again, less and less often.
"""

import logging
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from clew.errors import Stalled
from clew.feeds.lanes import Task
from clew.model import Response
from clew.store.tables import Host, Table
from clew.urls import Address, split

log = logging.getLogger("clew")

PATIENCE = 600.0  # seconds that a crawl with nothing else to do waits, before it pauses
MAX_PROBE_GAP = 30.0
MAX_OUTAGES = 3  # a page that is there each time its host goes down is taken for the cause


class Suspect(NamedTuple):
    task: Task
    response: Response
    ended: float


@dataclass(slots=True)
class Outage:
    since: float
    suspects: list[Suspect] = field(default_factory=list)
    probes: int = 0  # that met silence


def is_silence(response: Response) -> bool:
    """No answer, or only a gateway's word that there is none."""
    if response.status:
        return response.status in (502, 503, 504)
    return bool(response.failure and response.failure.cause in ("dns", "connect", "proxy", "timeout", "protocol"))


class Outages:
    def __init__(self, hosts: Table[Host], witness: str | None) -> None:
        self.open: dict[str, Outage] = {}  # by the witness's host
        self._hosts = hosts
        self._latest = witness
        self._last_heard = float("-inf")  # when the last answered request left

    def heard(self, address: Address, sent: float, internal: bool) -> None:
        self._last_heard = max(self._last_heard, sent)
        if internal:
            self._latest = self._hosts[address.host].witness
            if not self._latest:
                self._latest = self._hosts.edit(address.host).witness = address.url

    def witness(self, task: Task, response: Response, sent: float) -> Address | None:
        """Whom to ask about a request that met silence. None when the silence can be taken at its word."""
        if task.witnessed or task.outages >= MAX_OUTAGES:
            return None
        url = self._hosts[task.address.host].witness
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

    def still_away(self, host: str) -> float:
        """Note a probe that met silence, and say how long to wait before the next."""
        outage = self.open[host]
        if not outage.probes:
            log.warning("%s has stopped answering; its URLs stay queued while the crawl waits for it", host)
        outage.probes += 1
        return min(0.25 * 2.0 ** min(outage.probes, 10), MAX_PROBE_GAP)

    def end(self, host: str) -> Outage:
        outage = self.open.pop(host)
        if outage.probes:
            log.warning("%s is answering again", host)
        return outage

    def hopeless(self) -> bool:
        return bool(self.open) and all(time.monotonic() - outage.since > PATIENCE for outage in self.open.values())

    def stalled(self) -> Stalled:
        hosts = ", ".join(sorted(self.open)[:3])
        return Stalled(
            f"Nothing has come from {hosts} for {PATIENCE / 60:g} minutes: run the same command when it, or the "
            "network, is back, or add --deny HOST to go on without it."
        )
