"""How soon a host may be asked again: a token bucket that holds a single token, so there are no bursts.

A struggling host gets extra time between requests, and each good answer halves it:

- After 429 or 503: 0.1 s, doubling up to 10 s.
- After another 5xx, or no answer: the same, up to 4 times the delay (from 0.25 s to 10 s).
- After an answer 4 times as slow as usual, and over 0.5 s: as much as it took, up to 10 s.
"""

import math
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

from clew.models import REDIRECTS, Response

MAX_RETRY_AFTER = 1e9  # seconds, which only keeps the date within a calendar
MAX_SLOWDOWN = 10.0  # seconds that are added for a struggling host, unless it sends Retry-After
MIN_SERVER_SECONDS = 0.1  # a shorter response time may be all network noise
JITTER_SECONDS = 0.01  # for a request that took longer to arrive than the next one will
BUSY_STATUSES = (429, 503)


@dataclass(slots=True)
class Throttle:
    """One host's pace. Times are seconds on the monotonic clock."""

    delay: float
    counted_from: float = float("-inf")  # the latest moment at which the last request can have arrived
    not_before: float = float("-inf")
    crawl_delay: float = 0.0
    extra: float = 0.0
    quickest: float = math.inf  # response time, as are the next two
    latest: float = 0.0
    usual: float | None = None
    remote: bool = False  # requests go through a cluster, so the delay counts from the end of each answer

    @property
    def gap(self) -> float:
        return max(self.delay, self.crawl_delay)

    @property
    def due(self) -> float:
        return max(self.counted_from + self.gap + self.extra, self.not_before)

    def sent(self, now: float) -> None:
        self.counted_from = max(self.counted_from, now + (JITTER_SECONDS if self.gap else 0))

    def answered(self, response: Response, ended: float, typical: bool) -> None:
        """Learn from an answer, or the lack of one.

        The delay is measured between arrivals at the server. A request arrived no later than the end of its answer,
        minus the host's fastest response time. That time is subtracted only for a `typical` answer.
        """
        took = (response.load_time or 0.0) - response.sent_after
        allowance = 0.0
        if typical and response.status:
            # One slow answer may be due to the network, so an earlier answer must confirm the response time.
            confirmed = self.quickest if self.quickest < math.inf else self.latest
            self.quickest = min(took, self.quickest)
            if (needed := min(took, confirmed)) > MIN_SERVER_SECONDS:
                allowance = needed - JITTER_SECONDS
        self.latest = took if response.status else 0.0
        self.counted_from = max(self.counted_from, ended - allowance)

        if response.status in BUSY_STATUSES or response.status >= 500 or not response.status:
            most = MAX_SLOWDOWN if response.status in BUSY_STATUSES else min(max(4 * self.gap, 0.25), MAX_SLOWDOWN)
            self.extra = max(self.extra, min(max(2 * self.extra, 0.1), most))
        elif self.usual is not None and took > max(0.5, 4 * self.usual):
            self.extra = max(self.extra / 2, min(took, MAX_SLOWDOWN))
        else:
            self.extra = self.extra / 2 if self.extra > 0.02 else 0.0
        if self.extra or self.remote:
            self.counted_from = max(self.counted_from, ended)
        if typical and response.status:
            self.usual = took if self.usual is None else 0.9 * self.usual + 0.1 * took
        if (response.status in REDIRECTS or response.status >= 400) and (wait := retry_after(response)):
            self.not_before = max(self.not_before, ended + wait)


def retry_after(response: Response) -> float:
    """The seconds that a Retry-After header asks for; 0 if there is none that can be read."""
    value = (response.header("retry-after") or "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), MAX_RETRY_AFTER)
    until = _moment(value)
    # A date is on the server's clock, which may not be ours.
    now = _moment(response.header("date") or "") or response.fetched_at
    return min(max(until - now, 0.0), MAX_RETRY_AFTER) if until and now else 0.0


def _moment(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
