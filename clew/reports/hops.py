"""Where a URL leads: through its redirects, and to the clean form that is fetched in place of a tracked URL."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from clew.archives.record import course_key
from clew.models import Fate
from clew.rules import SessionId, Tracking
from clew.store.database import Store
from clew.store.keys import Keys
from clew.urls import WEB_PREFIXES, normalise, split

_CLEANING = {rule.name: rule for rule in (SessionId(), Tracking())}

# A corpus keeps /a and /a/, or http and https, in one record, so a redirect between them has no row of its own.
# This condition on `urls u` and `pages p` finds those. A page that came in another URL's record is not among them.
MOVED_WITHIN_RECORD = (
    "p.final_url != u.url AND (p.url = u.url OR u.hops AND (SELECT status FROM urls WHERE id = u.parent))"
)


class Hop(NamedTuple):
    """One URL on the way, and what became of it."""

    url: str
    fate: str
    status: int | None
    reason: str | None

    @property
    def outcome(self) -> str:
        """A status, or else a few words."""
        return self.reason or str(self.status or self.fate)


class Hops:
    """Follows the URLs of one crawl to where they end."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, id: int) -> list[Hop]:
        """A URL, and each that it leads to."""
        found: dict[int, list[Hop]] = {}
        while id and id not in found:
            url, fate, status, reason, rule, target = self._store.execute(
                "SELECT url, fate, status, reason, rule, target FROM urls WHERE id = ?", (id,)
            ).fetchone()
            moved = fate == Fate.DOWNLOADED and self._store.one(
                f"SELECT final_url FROM urls u JOIN pages p USING (id) WHERE id = ? AND {MOVED_WITHIN_RECORD}", id
            )
            found[id] = [Hop(url, "redirected", None, None)] * bool(moved) + [Hop(moved or url, fate, status, reason)]
            id = target if fate == Fate.REDIRECTED else self._replacement(url, rule)
        return [hop for some in found.values() for hop in some]

    def replaced(self, prefix: str = "") -> Iterator[tuple[int, int]]:
        """The id of each URL that begins so and was skipped for a cleaner form, with the id of that form."""
        if not self._store.meta.counts.get("traps"):
            return
        for id, url, rule in self._store.execute(
            f"SELECT id, url, rule FROM urls WHERE trap AND rule IN {tuple(_CLEANING)} AND instr(url, ?) = 1", (prefix,)
        ):
            if clean := self._replacement(url, rule):
                yield id, clean

    def _replacement(self, url: str, rule: str | None) -> int:
        clean = normalise(_CLEANING[rule].clean(split(url)), route=True) if rule in _CLEANING else None
        return (self._keys.find(clean) or self._keys.find(course_key(clean))) if clean else 0

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self._store)


def cleaned(url: str) -> str:
    """A URL without a session ID or tracking parameters, which differ from one visit to the next."""
    for rule in _CLEANING.values() if url.startswith(WEB_PREFIXES) else ():
        if rule.check(address := split(url)):
            url = rule.clean(address)
    return url
