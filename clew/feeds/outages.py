"""Telling a bad page from a host, or a network, that has gone away.

A request that has used up its tries without an answer is not yet failed. A witness is asked first: a URL that has
answered before, on the same host if there is one. If the witness answers, the fault was the page's. If not, its
URLs stay queued while the witness is asked again, less and less often.
"""

import logging
import time
from dataclasses import dataclass, field

from clew.feeds.lanes import Errand, Task
from clew.model import Response
from clew.store.tables import Host, Table
from clew.urls import split

log = logging.getLogger("clew")

PATIENCE = 600.0  # seconds that a crawl with nothing else to do waits, before it pauses
MAX_PROBE_GAP = 30.0
MAX_OUTAGES = 3  # a page that is there each time its host goes down is taken for the cause
_REMEMBERED = 20_000


@dataclass(slots=True)
class Outage:
    since: float
    suspects: list[tuple[Task, Response]] = field(default_factory=list)
    probes: int = 0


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
        self._heard: dict[str, float] = {}  # when the last answered request to each host left; "" is any host

    def heard(self, task: Task, sent: float, internal: bool) -> None:
        host = task.address.host
        if len(self._heard) > _REMEMBERED:
            self._heard.clear()
        self._heard[host] = self._heard[""] = sent
        if internal:
            self._latest = self._hosts[host].witness
            if not self._latest:
                self._latest = self._hosts.edit(host).witness = task.address.url

    def suspect(self, task: Task, response: Response, sent: float) -> tuple[bool, Task | None]:
        """Whether to hold a silent request's verdict back, and the probe to send if none is under way."""
        witness, whom = self._hosts[task.address.host].witness, task.address.host
        if not witness and response.failure and response.failure.cause in ("dns", "connect", "proxy"):
            witness, whom = self._latest, ""
        if not witness or task.outages >= MAX_OUTAGES or self._heard.get(whom, 0) > sent:
            return False, None
        address = split(witness)
        probe = None if address.host in self.open else Task(address, errand=Errand.PROBE)
        self.open.setdefault(address.host, Outage(time.monotonic())).suspects.append((task, response))
        return True, probe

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
