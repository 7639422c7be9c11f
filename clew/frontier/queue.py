"""The frontier: deques of the URLs next in turn, as windows on the store's queued rows.

A URL leaves the saved queue only through `finish`, in the transaction that holds its outcome. Taking an entry
changes nothing on disk, so whatever was in flight at a kill is simply queued still.

The queue has three bands, opened in order as each runs dry: linked pages, pages that only a sitemap leads to,
and then assets and link checks.
"""

import random
from array import array
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from clew.models import DOUBTED, LISTED, UNLINKED, Entry, Fate, LinkDecision, Purpose, Verdict
from clew.settings import Settings
from clew.store.database import Store
from clew.store.keys import Keys

BAND = 1 << 60
LINKED, SITEMAPPED, EXTRAS = range(3)
ORDERED_WINDOW = 2048
HOST_WINDOW = 64

_ENTRY = "id, url, key, host, level, turn, parent, purpose, hops, marks, trail, probe"
# Python's sqlite3 binds None several times as slowly as a number or a string, hence the stand-ins for it.
_INSERT = """
    INSERT INTO urls (
        id, key, url, host, internal, level, parent, wanted, hops, marks, trail,
        purpose, fate, turn, rule, reason, trap
    ) VALUES (
        ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?,
        ?, ?, nullif(?, -1), nullif(?, ''), nullif(?, ''), ?
    )
""".strip()
_SETTLE = """
    UPDATE urls SET fate = ?, turn = NULL, rule = nullif(?, ''), reason = nullif(?, ''), trap = ?,
    family = nullif(?, ''), status = nullif(?, 0), target = nullif(?, 0) WHERE id = ?
""".strip()
_IS_HELD = "SELECT 1 FROM urls WHERE id = ? AND family IS NOT NULL AND trail"

Claim: TypeAlias = tuple[int, int, int, int]
"""The best that links have made of a URL so far: its level, wanted, purpose and trail."""


class Way(NamedTuple):
    """How a URL was reached. The fields are columns of the urls table."""

    level: int
    parent: int | None
    wanted: int = int(Purpose.PAGE)
    hops: int = 0
    marks: int = 0
    trail: int = 0


class Frontier:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._max_level = UNLINKED * 2 if settings.max_depth is None else settings.max_depth
        self._checks = settings.checks
        self._order = settings.crawl_order
        self.by_host = self._order != "bfs"  # one lane for each host, or a single lane named ""
        self.counts: Counter[str] = Counter(store.get("counts", {}))  # URLs by fate, and "traps"
        self.out: dict[int, Entry] = {}  # in a window or in flight
        self.urgent: deque[Entry] = deque()  # redirect targets, which take the turn of their source
        self.lanes: OrderedDict[str, None] = OrderedDict()  # those that may have gained entries since `take` found none
        self.newest: int = store.one("SELECT max(id) FROM urls") or 0
        self._last_refused = self.newest  # no later URL waits on a family
        self._turns: int = store.get("turns", 0)
        self._windows: dict[str, deque[Entry]] = {}
        self._taken: Counter[str] = Counter()  # entries out, by lane
        self._loaded: dict[str, int] = {}  # the last turn loaded, in each lane that has entries out
        self._floor, self._band = LINKED, LINKED
        self._keys = Keys(store)
        self._by_key: dict[str, int] = {}  # the keys last prefetched, with 0 for those that no URL has
        self._claims: dict[int, Claim] = {}  # of the same URLs

        mine, other = ("host", "turn") if self.by_host else ("turn", "host")
        store.execute(f"DROP INDEX IF EXISTS queue_by_{other}")
        columns = "host, turn" if self.by_host else "turn"
        store.execute(f"CREATE INDEX IF NOT EXISTS queue_by_{mine} ON urls ({columns}) WHERE turn IS NOT NULL")
        self.wake_all()

    def save(self, resting: bool) -> None:
        """`resting` says that the run is over."""
        self._store.set("counts", self.counts)
        self._store.set("turns", self._turns)
        if resting:
            self._keys.file_all()

    def prefetch(self, keys: Sequence[str]) -> None:
        """Look many keys up at once, for `find` and `claim_of`."""
        self._by_key = self._keys.find_all(keys)
        query = "SELECT id, level, wanted, purpose, trail FROM {} CROSS JOIN urls ON id = column1"
        self._claims = {row[0]: row[1:] for row in self._store.each_of(query, filter(None, self._by_key.values()))}

    def find(self, key: str) -> int:
        """The id of the URL with this key, or 0."""
        id = self._by_key.get(key)
        return self._keys.find(key) if id is None else id

    def claim_of(self, id: int) -> Claim:
        query = "SELECT level, wanted, purpose, trail FROM urls WHERE id = ?"
        return self._claims.get(id) or self._store.row(query, id)

    def insert(self, new: LinkDecision, way: Way) -> int:
        """Record a URL whose key `find` does not know, and return its id."""
        level, parent, wanted, hops, marks, trail = way
        marks |= DOUBTED if new.doubt else 0
        id = self.newest = self.newest + 1
        turn = self._turn(level, new.purpose) if new.fate == "queued" else None
        if turn is not None:
            self.lanes[new.host if self.by_host else ""] = None
        rule, reason, trap = (new.verdict.rule, new.verdict.reason, +new.verdict.trap) if new.verdict else ("", "", 0)
        self._store.defer(
            id,
            _INSERT,
            (
                id, new.key, new.url, new.host, new.internal, level, parent or 0, wanted, hops, marks, trail,
                new.purpose, new.fate, -1 if turn is None else turn, rule, reason, trap,
            ),
        )  # fmt: skip
        self._keys.add(new.key, id)
        self.counts[new.fate] += 1
        if trap:
            self.counts["traps"] += 1
        if new.key in self._by_key:
            self._by_key[new.key], self._claims[id] = id, (level, wanted, new.purpose, trail)
        return id

    def rekey(self, id: int, key: str) -> bool:
        """Give a URL another key, unless that is taken."""
        if self.find(key):
            return False
        self._by_key.clear()
        self._keys.change(id, key)
        return True

    def take(self, lane: str = "") -> Entry | None:
        """The next entry of a lane, which the caller must finish, or else leave queued by ending the run."""
        while window := self._windows.get(lane) or self._load(lane):
            entry = window.popleft()
            if self.out.get(entry.id) is entry:
                return entry
        self._windows.pop(lane, None)
        self.lanes.pop(lane, None)
        return None

    def purpose(self, entry: Entry) -> int:
        """A page past the depth limit is only ever taken to have its link checked."""
        return Purpose.CHECK if entry.purpose == Purpose.PAGE and entry.level > self._max_level else entry.purpose

    def finish(
        self,
        id: int,
        fate: str,
        verdict: Verdict | None = None,
        status: int | None = None,
        target: int | None = None,
    ) -> None:
        """Give a URL its outcome."""
        self._leave(id)
        refusal = (verdict.rule, verdict.reason, +verdict.trap, verdict.family or "") if verdict else ("", "", 0, "")
        if refusal[3]:
            self._last_refused = max(self._last_refused, id)
        name = str(fate)
        self._store.defer(id, _SETTLE, (name, *refusal, status or 0, target or 0, id))
        self.counts[name] += 1
        self.counts["traps"] += refusal[2]

    def requeue(self, ids: Iterable[int], probe: bool = False) -> None:
        """Put URLs at the back of the queue, whatever their fate was."""
        for id in ids:
            if id in self.out:
                continue
            self._leave(id)
            host, level, purpose, fate = self._store.row("SELECT host, level, purpose, fate FROM urls WHERE id = ?", id)
            if fate == Fate.DOWNLOADED:  # an error page or an asset. It goes, as the next answer may be none
                self._store.execute("DELETE FROM contents WHERE seq = (SELECT seq FROM pages WHERE id = ?)", (id,))
                self._store.execute("DELETE FROM pages WHERE id = ?", (id,))
            self._store.execute(
                "UPDATE urls SET fate = 'queued', turn = ?, probe = ?, rule = NULL, reason = NULL, trap = 0,"
                " family = NULL, status = NULL, target = NULL WHERE id = ?",
                (self._turn(level, purpose), probe, id),
            )
            self.counts["queued"] += 1
            self.lanes[host if self.by_host else ""] = None

    def requeue_where(self, condition: str, *values: Any) -> None:
        self.requeue(self._ids(condition, *values))

    def amend(self, id: int, **values: Any) -> None:
        """Change columns of a URL, and its entry too if that is out."""
        self._store.execute(
            f"UPDATE urls SET {', '.join(f'{name} = ?' for name in values)} WHERE id = ?",
            (*values.values(), id),
        )
        self._claims.pop(id, None)
        if entry := self.out.get(id):
            for name in values.keys() & Entry.__slots__:
                setattr(entry, name, values[name])

    def vouch(self, id: int) -> None:
        """A good page links to this URL, so any family that holds it back must judge it again."""
        self._claims.pop(id, None)
        if entry := self.out.get(id):
            entry.trail = 0
        elif id <= self._last_refused and self._store.row(_IS_HELD, id):
            self.requeue([id])
        self._store.defer(id, "UPDATE urls SET trail = 0 WHERE id = ?", (id,))

    def mark_listed(self, id: int) -> None:
        """A sitemap lists this URL, so no family may hold it back."""
        marks, family = self._store.row("SELECT marks, family FROM urls WHERE id = ?", id)
        self.amend(id, marks=marks | LISTED)
        if family:
            self.requeue([id])

    def reconsider(self, id: int) -> None:
        """Move a URL whose level or purpose has changed into the band where it now belongs."""
        fate, turn, level, purpose = self._store.row("SELECT fate, turn, level, purpose FROM urls WHERE id = ?", id)
        band = self._band_of(level, purpose)
        if fate == Fate.QUEUED:
            if band != (None if turn is None else turn // BAND):
                self.requeue([id])
        elif fate == Fate.CHECKED and purpose == Purpose.PAGE and level <= self._max_level:
            self.requeue([id])

    def apply_limits(self) -> None:
        """After the depth limit has changed, park the URLs now past it and queue those within it."""
        for id in self._ids("fate IN ('queued', 'checked')"):
            self.reconsider(id)

    def _ids(self, condition: str, *values: Any) -> "array[int]":
        """Gathered before any row changes, at eight bytes each."""
        rows = self._store.execute(f"SELECT id FROM urls WHERE {condition} ORDER BY +id", values)
        return array("q", (id for (id,) in rows))

    def park(self, entry: Entry) -> None:
        """Leave an entry queued, but out of turn until the limits change."""
        self.give_back(entry)
        self.amend(entry.id, turn=None)

    def hurry(self, id: int, turn: int) -> None:
        """Let a queued redirect target be fetched next, in its source's place."""
        if entry := self.out.get(id) or self.pick(id, turn // BAND):
            self.urgent.append(entry)
            self.amend(id, turn=turn)

    def pick(self, id: int, band: int = LINKED) -> Entry | None:
        """Take one URL out of turn, if it is queued in this band or an earlier one."""
        row = self._store.execute(
            f"SELECT {_ENTRY} FROM urls WHERE id = ? AND turn / {BAND} <= ?", (id, band)
        ).fetchone()
        return self._hand_out(row) if row and id not in self.out else None

    def give_back(self, entry: Entry) -> None:
        """Forget an entry without an outcome. It stays queued."""
        if self.out.pop(entry.id, None):
            lane = entry.host if self.by_host else ""
            self._taken[lane] -= 1
            if not self._taken[lane]:
                del self._taken[lane]
                self._loaded.pop(lane, None)

    def advance(self) -> bool:
        """Open the next band, once the open ones are dry. False when there is none."""
        if self._band == EXTRAS:
            return False
        self._band += 1
        self.wake_all()
        return True

    def close_to_pages(self) -> None:
        """The page limit is reached: from now on, hand out only assets and link checks."""
        self._floor = self._band = EXTRAS
        self._windows.clear()
        self.urgent.clear()
        self.out.clear()
        self._taken.clear()
        self.wake_all()

    def wake_all(self) -> None:
        if not self.by_host:
            self.lanes[""] = None
            return
        host = ""  # one step in the index for each host, however long its queue
        while (
            host := self._store.one("SELECT min(host) FROM urls WHERE turn IS NOT NULL AND host > ?", host)
        ) is not None:
            self.lanes[host] = None

    def _band_of(self, level: int, purpose: int) -> int | None:
        if purpose < Purpose.PAGE:
            return EXTRAS
        if level > self._max_level:
            return EXTRAS if self._checks and purpose == Purpose.PAGE and level < UNLINKED else None
        return SITEMAPPED if level >= UNLINKED else LINKED

    def _turn(self, level: int, purpose: int) -> int | None:
        band = self._band_of(level, purpose)
        if band is None:
            return None
        self._turns += 1
        return band * BAND + (random.getrandbits(40) if self._order == "random" else self._turns)

    def _load(self, lane: str) -> deque[Entry]:
        size = 1 if self._order == "random" else HOST_WINDOW if self.by_host else ORDERED_WINDOW
        # While turns only grow, a lane goes on from the last one loaded. Otherwise it passes over those that are out.
        after = self._loaded.get(lane) if self._band == LINKED and self._order != "random" else None
        start, count = (self._floor * BAND, size + self._taken[lane]) if after is None else (after + 1, size)
        rows = self._store.execute(
            f"SELECT {_ENTRY} FROM urls WHERE {'host = ?' if self.by_host else 'length(?) = 0'}"
            " AND turn >= ? AND turn < ? ORDER BY turn LIMIT ?",
            (lane, start, (self._band + 1) * BAND, count),
        ).fetchall()
        window = self._windows[lane] = deque([self._hand_out(row) for row in rows if row[0] not in self.out])
        if window:
            self._loaded[lane] = window[-1].turn
        return window

    def _hand_out(self, row: tuple[Any, ...]) -> Entry:
        entry = self.out[row[0]] = Entry(*row)
        self._taken[entry.host if self.by_host else ""] += 1
        return entry

    def _leave(self, id: int) -> None:
        """Take a URL out of the count of its present fate."""
        if entry := self.out.get(id):
            self.give_back(entry)
            self.counts["queued"] -= 1
        else:
            fate, trap = self._store.row("SELECT fate, trap FROM urls WHERE id = ?", id)
            self.counts[fate] -= 1
            self.counts["traps"] -= trap
