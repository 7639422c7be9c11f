"""Choosing which of a family's waiting URLs to fetch, once nothing else is queued."""

import heapq
import math
from functools import cache, lru_cache

from xxhash import xxh32_intdigest

from clew.store import urls
from clew.store.database import Store
from clew.store.tables import Family, Marks
from clew.traps import tuning
from clew.traps.families import families_of, parts_of

MAX_CANDIDATES = 1000  # of a family's waiting URLs, drawn at random for each choice


class Sampler:
    """Prefers the URLs that are least like those that have wasted requests."""

    def __init__(self, store: Store, marks: Marks) -> None:
        self._store = store
        self._marks = marks

    def note_waste(self, url: str) -> None:
        for key in _keys(url):
            self._marks.put(key, (self._marks.get(key) or 0) + 1)

    def choose(self, family: Family, waiting: int) -> list[int]:
        """The ids to fetch: one for each unit of credit, or a single one while the family is within its overdraft."""
        overdraft = tuning.MIN_OVERDRAFT + tuning.OVERDRAFT_GROWTH * (family.good + math.sqrt(waiting))
        if family.credit <= -overdraft:
            return []
        seed, rows = tuning.SAMPLE_SEED << 24 | family.pages, urls.waiting_on(self._store, family.name)
        candidates = heapq.nsmallest(MAX_CANDIDATES, rows, lambda row: xxh32_intdigest(row[1].encode(), seed))
        waste_of = cache(lambda key: self._marks.get(key) or 0)
        candidates.sort(key=lambda row: sum(map(waste_of, _keys(row[1]))))
        return [id for id, _ in candidates[: max(int(family.credit), 1)]]


@lru_cache(4 * MAX_CANDIDATES)
def _keys(url: str) -> list[str]:
    """The keys that count a URL's waste: one for each part, by section, as /page/7 says nothing of /product/7."""
    section = families_of(url)[1].partition("?")[0]
    return [f"waste {section} {part}" for part in parts_of(url)]
