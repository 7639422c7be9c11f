"""Where a URL leads: through its redirects, and to the clean form that is fetched in place of a tracked URL."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from clew.archives.record import course_key
from clew.models import Fate
from clew.rules import SessionId, Tracking
from clew.store import figures, graph, urls
from clew.store.database import Store
from clew.store.keys import Keys
from clew.urls import WEB_PREFIXES, normalise, split

_CLEANING = {rule.name: rule for rule in (SessionId(), Tracking())}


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
            row = urls.get(self._store, id)
            moved = graph.moved_within_record(self._store, id) if row.fate == Fate.DOWNLOADED else None
            found[id] = [Hop(row.url, "redirected", None, None)] if moved else []
            found[id].append(Hop(moved or row.url, row.fate, row.status, row.reason))
            id = (row.target or 0) if row.fate == Fate.REDIRECTED else self._replacement(row.url, row.rule)
        return [hop for some in found.values() for hop in some]

    def chains(self) -> Iterator[list[Hop]]:
        """Each chain of redirects, from a URL that nothing redirects to, in the order of those URLs."""
        return map(self.of, figures.chain_heads(self._store))

    def replaced(self, prefix: str = "") -> Iterator[tuple[int, int]]:
        """The id of each URL that starts with `prefix` and was replaced by a clean form, with that form's id."""
        if not self._store.meta.counts.get("traps"):
            return
        for id, url, rule in graph.traps_of(self._store, _CLEANING, prefix):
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
