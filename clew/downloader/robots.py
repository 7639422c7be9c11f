"""Each origin's robots.txt as RFC 9309 reads it, cached for a day and saved with the crawl."""

import time
from collections import OrderedDict
from dataclasses import dataclass, replace

from clew.models import Failure, Response
from clew.parsing.robots import Robots
from clew.store import robots as saved_robots
from clew.store.database import Store

LIFETIME = 24 * 3600.0
UNAVAILABLE_LIFETIME = 60.0
MAX_REDIRECTS = 5
MAX_CACHED_ORIGINS = 5000


@dataclass(frozen=True, slots=True)
class Permission:
    """What one origin's robots.txt allows, and until when that holds."""

    expires: float  # seconds since the epoch
    robots: Robots
    failure: Failure | None = None  # why nothing is allowed for now


def _permission_from(origin: str, response: Response, agent: str) -> Permission:
    """What the last answer to a request for robots.txt means: 4xx allows all, and 5xx or no answer nothing."""
    failure = None
    if response.status >= 500 or response.status == 429:
        failure = Failure("robots-unavailable", f"robots.txt answered {response.status}, so nothing may be fetched yet")
    elif response.failure and response.failure.cause in ("dns", "connect", "tls", "proxy", "private-address", "wait"):
        failure = response.failure  # the page itself would have failed the same way
        if not response.url.startswith(f"{origin}/"):
            failure = replace(failure, reason=f"its robots.txt redirects to {response.url}, and {failure.reason}")
    elif response.failure and response.status < 300:
        failure = Failure(
            "robots-unavailable",
            f"robots.txt could not be read ({response.failure.reason}), so nothing may be fetched yet",
        )
    expires = time.time() + (UNAVAILABLE_LIFETIME if failure else LIFETIME)
    return Permission(expires, Robots(_rules_in(response), agent), failure)


def _rules_in(response: Response) -> bytes:
    """The body of a successful answer. An error page has no rules."""
    return (response.body or b"") if response.ok else b""


class RobotsCache:
    """Each origin's Permission."""

    def __init__(self, agent: str, store: Store) -> None:
        self._store = store
        self._agent = agent
        self._cache: OrderedDict[str, Permission] = OrderedDict()

    def get(self, origin: str) -> Permission | None:
        """None when robots.txt has yet to be fetched, or fetched again."""
        permission = self._cache.get(origin)
        if permission is None:
            if not (saved := saved_robots.response(self._store, origin)):
                return None
            expires = (saved.fetched_at or 0) + LIFETIME
            permission = self._remember(origin, Permission(expires, Robots(_rules_in(saved), self._agent)))
        return permission if permission.expires > time.time() else None

    def put(self, origin: str, response: Response) -> Permission:
        permission = self._remember(origin, _permission_from(origin, response, self._agent))
        if not permission.failure:
            saved_robots.save(self._store, origin, response.fetched_at or time.time(), _rules_in(response))
        return permission

    def forget_failures(self) -> None:
        self._cache = OrderedDict((origin, kept) for origin, kept in self._cache.items() if not kept.failure)

    def _remember(self, origin: str, permission: Permission) -> Permission:
        self._cache[origin] = permission
        self._cache.move_to_end(origin)
        if len(self._cache) > MAX_CACHED_ORIGINS:
            self._cache.popitem(last=False)
        return permission
