"""Each origin's robots.txt as RFC 9309 reads it: what an answer allows, and for how long."""

import time
from dataclasses import replace

from clew.models import Failure, Response
from clew.parsing.robots import Robots

LIFETIME = 24 * 3600.0
UNAVAILABLE_LIFETIME = 60.0
MAX_REDIRECTS = 5


class Permission:
    """What one origin's robots.txt allows. A 4xx allows everything, and a 5xx or no answer allows nothing."""

    def __init__(self, origin: str, response: Response, agent: str) -> None:
        self.robots = Robots(rules_in(response), agent)
        self.failure = _failure(origin, response)  # why nothing is allowed for now
        now = time.time()
        self._expires = now + UNAVAILABLE_LIFETIME if self.failure else (response.fetched_at or now) + LIFETIME

    @property
    def is_current(self) -> bool:
        return time.time() < self._expires


def rules_in(response: Response) -> bytes:
    """The body of a successful answer. An error page has no rules."""
    return (response.body or b"") if response.ok else b""


def _failure(origin: str, response: Response) -> Failure | None:
    failure = response.failure
    if response.status >= 500 or response.status == 429:
        return Failure("robots-unavailable", f"robots.txt answered {response.status}, so nothing may be fetched yet")
    if failure and failure.cause in ("dns", "connect", "tls", "proxy", "private-address", "wait"):
        if response.url.startswith(f"{origin}/"):
            return failure  # the page itself would have failed the same way
        return replace(failure, reason=f"its robots.txt redirects to {response.url}, and {failure.reason}")
    if failure and response.status < 300:
        reason = f"robots.txt could not be read ({failure.reason}), so nothing may be fetched yet"
        return Failure("robots-unavailable", reason)
    return None
