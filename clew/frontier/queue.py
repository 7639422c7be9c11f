"""The frontier: the queue is in the store, and its next few URLs are held in memory, in "windows".

A URL leaves the saved queue only through `finish`, in the transaction that holds its outcome. Claiming an entry
changes nothing on disk, so whatever was in flight at a kill is simply queued still.

The queue has three bands, each opened when the one before is empty: linked pages, pages that only a sitemap leads to,
and then assets and link checks.
"""

import random
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable
from typing import Unpack

from clew.models import DOUBTED, LISTED, Discovery, Entry, Fate, Level, LinkDecision, Purpose, Root, Verdict
from clew.settings import Settings
from clew.store import pages, queue, urls
from clew.store.database import Store
from clew.store.keys import Keys
from clew.store.urls import Changes

LINKED, SITEMAPPED, EXTRAS = range(3)  # the bands, whose numbers are stored
ORDERED_WINDOW = 2048
HOST_WINDOW = 64


class Frontier:
    """Hands out queued URLs in turn, and records what became of each.

    Each host has a queue under its name. In breadth-first order all share one, named "".
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._deepest = None if settings.max_depth is None else Level(Root.SEED, settings.max_depth)
        self.accepts: Callable[[str], bool] | None = None  # if set, `claim` parks the URLs that it refuses
        self.is_single = False  # see `limit_to`
        self._checks = settings.check_links
        self._is_random = settings.crawl_order == "random"
        self.by_host = settings.crawl_order != "bfs"
        self.counts = Counter(store.meta.counts)  # URLs by fate, and "traps"
        self.claimed: dict[int, Entry] = {}  # in a window or in flight
        self.urgent: deque[Entry] = deque()  # redirect targets, which take the turn of their source
        self.ready: OrderedDict[str, None] = OrderedDict()  # the queues that may have grown since `claim` found none
        self.newest = urls.newest(store)
        self._turns = store.meta.turns
        self._windows: dict[str, deque[Entry]] = {}
        self._claims: Counter[str] = Counter()  # by queue
        self._loaded: dict[str, int] = {}  # the last turn loaded, in each queue that has entries claimed
        self._first_band = self._last_band = LINKED  # of those that are open
        self._keys = Keys(store)
        self.find = self._keys.find  # the id of the URL with a key, or 0
        queue.index(store, self.by_host)
        self._wake_all()

    def save(self, resting: bool) -> None:
        """Add the state to a checkpoint. `resting` is true for the run's last one."""
        self._store.meta.counts, self._store.meta.turns = self.counts, self._turns
        if resting:
            self._keys.file_all()

    def insert(self, new: LinkDecision, found: Discovery) -> int:
        """Record a URL whose key `find` does not know, and return its id."""
        id = self.newest = self.newest + 1
        place = self._place(new.host, found.level, new.purpose) if new.fate == "queued" else None
        urls.insert(self._store, id, new, found._replace(marks=found.marks | DOUBTED) if new.doubt else found, place)
        self._keys.add(new.key, id)
        self.counts[new.fate] += 1
        if new.verdict and new.verdict.trap:
            self.counts["traps"] += 1
        return id

    def claim(self, name: str = "") -> Entry | None:
        """The next entry of a queue, which the caller must finish or give back, or leave queued by ending the run."""
        while window := self._windows.get(name) or self._load(name):
            entry = window.popleft()
            if self.claimed.get(entry.id) is entry:
                if not self.accepts or self.accepts(entry.url):
                    return entry
                self.park(entry)
        self._windows.pop(name, None)
        self.ready.pop(name, None)
        return None

    def pick(self, id: int, band: int = LINKED) -> Entry | None:
        """Claim one URL out of turn, if it is queued in this band or an earlier one."""
        entry = None if id in self.claimed else queue.entry(self._store, id)
        return self._hand_out(entry) if entry and entry.band <= band else None

    def limit_to(self, id: int) -> None:
        """For the rest of this run, hand out only this URL and the targets of its redirects, at any depth."""
        self.is_single = True
        if entry := self._pick_again(id):
            self._windows[self.queue_of(entry.host)] = deque([entry])
            self.ready[self.queue_of(entry.host)] = None

    def _pick_again(self, id: int) -> Entry | None:
        """Claim a URL whatever its fate, unless it has been downloaded. The judge will not refuse it."""
        row = urls.get(self._store, id)
        if not row.purpose or (row.fate == Fate.DOWNLOADED and 200 <= (row.status or 0) < 300):
            return None
        self.requeue([id])
        self.amend(id, band=LINKED, turn=0)
        if entry := self.pick(id):
            entry.marks = entry.marks & ~DOUBTED | LISTED
        return entry

    def purpose(self, entry: Entry) -> int:
        """What an entry is fetched for. A page past the depth limit is only checked."""
        if self.is_single:
            return entry.purpose
        return Purpose.CHECK if entry.purpose == Purpose.PAGE and self._is_too_deep(entry.level) else entry.purpose

    def finish(
        self, id: int, fate: str, verdict: Verdict | None = None, status: int | None = None, target: int | None = None
    ) -> None:
        """Give a URL its outcome."""
        if entry := self.claimed.get(id):
            self.give_back(entry)
            self.counts["queued"] -= 1
        else:
            self._uncount(urls.get(self._store, id))
        urls.finish(self._store, id, name := str(fate), verdict, status, target)
        self.counts[name] += 1
        self.counts["traps"] += bool(verdict and verdict.trap)

    def give_back(self, entry: Entry) -> None:
        """Forget an entry without an outcome. It stays queued."""
        if self.claimed.pop(entry.id, None):
            name = self.queue_of(entry.host)
            self._claims[name] -= 1
            if not self._claims[name]:
                del self._claims[name]
                self._loaded.pop(name, None)

    def park(self, entry: Entry) -> None:
        """Leave an entry queued, but do not hand it out again until the limits change."""
        self.give_back(entry)
        self.amend(entry.id, band=None, turn=None)

    def requeue(self, ids: Iterable[int], sample: bool = False) -> None:
        """Put URLs at the back of the queue, whatever their fate was."""
        for id in ids:
            if id in self.claimed:
                continue
            self._uncount(row := urls.get(self._store, id))
            if row.fate == Fate.DOWNLOADED:  # an error page or an asset. Remove it, as the next fetch may fail
                pages.remove(self._store, id)
            urls.requeue(self._store, id, self._place(row.host, row.level, row.purpose), sample)
            self.counts["queued"] += 1

    def hurry(self, id: int, source: Entry) -> None:
        """Let a queued redirect target be fetched next, in its source's place."""
        if entry := self.claimed.get(id) or (self._pick_again(id) if self.is_single else self.pick(id, source.band)):
            self.urgent.append(entry)
            self.amend(id, band=source.band, turn=source.turn)

    def rekey(self, id: int, key: str) -> bool:
        """Give a URL another key, unless that is taken."""
        if self.find(key):
            return False
        self._keys.change(id, key)
        return True

    def amend(self, id: int, **changes: Unpack[Changes]) -> None:
        """Change a URL, and its entry too if that is claimed."""
        urls.amend(self._store, id, **changes)
        if entry := self.claimed.get(id):
            for name, value in changes.items():
                if name in Entry.__slots__:
                    setattr(entry, name, value)

    def mark_listed(self, id: int) -> None:
        """A sitemap lists this URL, so no family may hold it back."""
        row = urls.get(self._store, id)
        self.amend(id, marks=row.marks | LISTED)
        if row.family:
            self.requeue([id])

    def reconsider(self, id: int) -> None:
        """Move a URL into the band where it belongs, after its level, its purpose or the limits have changed."""
        row = urls.get(self._store, id)
        if row.fate == Fate.QUEUED:
            if self._band_of(row.level, row.purpose) != row.band:
                self.requeue([id])
        elif row.fate == Fate.CHECKED and row.purpose == Purpose.PAGE and not self._is_too_deep(row.level):
            self.requeue([id])

    def advance(self) -> bool:
        """Open the next band, once the open ones are empty. False when there is none."""
        if self._last_band == EXTRAS:
            return False
        self._last_band += 1
        self._wake_all()
        return True

    def close_to_pages(self) -> None:
        """The page limit is reached: from now on, hand out only assets and link checks."""
        self._first_band = self._last_band = EXTRAS
        self._windows.clear()
        self.urgent.clear()
        self.claimed.clear()
        self._claims.clear()
        self._wake_all()

    def _wake_all(self) -> None:
        self.ready.update(dict.fromkeys(queue.hosts(self._store) if self.by_host else [""]))

    def queue_of(self, host: str) -> str:
        return host if self.by_host else ""

    def _is_too_deep(self, level: Level) -> bool:
        return self._deepest is not None and level > self._deepest

    def _band_of(self, level: Level, purpose: int) -> int | None:
        if purpose < Purpose.PAGE:
            return EXTRAS
        if self._is_too_deep(level):
            return EXTRAS if self._checks and purpose == Purpose.PAGE and level.root == Root.SEED else None
        return SITEMAPPED if level.root == Root.SITEMAP else LINKED

    def _place(self, host: str, level: Level, purpose: int) -> tuple[int, int] | None:
        """A band and a turn at the back of a queue, which is then ready. None for a URL past the depth limit."""
        band = self._band_of(level, purpose)
        if band is None:
            return None
        self._turns += 1
        self.ready[self.queue_of(host)] = None
        return band, random.getrandbits(40) if self._is_random else self._turns

    def _load(self, name: str) -> deque[Entry]:
        if self.is_single:
            return deque()
        size = 1 if self._is_random else HOST_WINDOW if self.by_host else ORDERED_WINDOW
        # If turns only increase, continue after the last one loaded. Otherwise start again, and skip claimed entries.
        if name in self._loaded and self._last_band == LINKED and not self._is_random:
            after = LINKED, self._loaded[name]
        else:
            after, size = (self._first_band, -1), size + self._claims[name]
        found = queue.entries(self._store, name if self.by_host else None, after, self._last_band, size)
        window = self._windows[name] = deque([self._hand_out(each) for each in found if each.id not in self.claimed])
        if window:
            self._loaded[name] = window[-1].turn
        return window

    def _hand_out(self, entry: Entry) -> Entry:
        self.claimed[entry.id] = entry
        self._claims[self.queue_of(entry.host)] += 1
        return entry

    def _uncount(self, row: urls.Url) -> None:
        self.counts[row.fate] -= 1
        self.counts["traps"] -= row.trap
