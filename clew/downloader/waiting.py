"""What holds up a crawl that has gone quiet, in a sentence for whoever is watching it."""

import time
from collections.abc import Iterable

from clew.downloader.outages import PATIENCE, Outages
from clew.downloader.slots import HostSlot

NOTICEABLE = 3.0  # seconds with no usable answer, after which a crawl says why


def for_outage(outages: Outages) -> str | None:
    host = next((host for host, outage in outages.open.items() if outage.failed_checks), None)
    return host and (
        f"{host} has stopped answering, or fails every request. The crawl goes on when it is back, "
        f"and waits up to {PATIENCE / 60:g} minutes for that."
    )


def for_answer(slots: Iterable[HostSlot]) -> str | None:
    return next((f"{slot.host} is slow to answer." for slot in slots if slot.active), None)


def for_retry(host: str) -> str:
    return f"A request to {host} failed, and will be tried again."


def for_turn(slot: HostSlot) -> str:
    host, throttle = slot.host, slot.throttle
    if throttle.not_before >= throttle.due:
        return f"{host} has asked for a pause, of which {throttle.not_before - time.monotonic():.0f} seconds are left."
    if throttle.extra > throttle.gap:
        return f"{host} is struggling, so the crawl has slowed down."
    if throttle.crawl_delay > throttle.delay:
        capped = f", and is given {throttle.gap:g}" if throttle.crawl_delay > throttle.gap else ""
        return f"{host} asks in its robots.txt for {throttle.crawl_delay:g} seconds between requests{capped}."
    return f"The crawl's delay leaves {throttle.gap:g} s between requests to {host}."
