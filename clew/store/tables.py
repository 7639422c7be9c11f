"""Bounded caches of the hosts, families and marks tables. Checkpoints write back what changed."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from itertools import starmap
from operator import attrgetter
from struct import Struct
from typing import Any, Generic, TypeVar

from xxhash import xxh3_64_intdigest

from clew.store.database import Store

MAX_CACHED_ROWS = 20_000  # rows
MAX_LOGGED_MARKS = 100_000

_PAIR = Struct("<qq")


@dataclass(slots=True)
class Host:
    """What the crawl knows about one host."""

    name: str
    pages: int = 0
    known_url: str | None = None  # a URL that it has answered, for health checks
    not_before: float = 0.0  # seconds since the epoch: the end of a wait that it asked for
    notes: str | None = None  # JSON


@dataclass(slots=True)
class Family:
    """The evidence on one family of URLs."""

    name: str
    start_credit: float = 0
    credit: float = 0
    pages: int = 0
    good: int = 0  # pages with new content
    small: int = 0  # pages with few new phrases
    noise: str | None = None  # JSON: the positions of the lines that change by themselves. None until it is probed
    invents: bool | None = None  # the server makes up a page for any URL of this shape. None until it is probed

    @property
    def noisy_lines(self) -> list[int]:
        return list(json.loads(self.noise or "[]"))

    @noisy_lines.setter
    def noisy_lines(self, positions: list[int]) -> None:
        self.noise = json.dumps(positions)

    @property
    def evidence(self) -> str:
        share = f"only {self.good:,}" if self.good else "none"
        made_up = ", and the server makes up a page for any such address" if self.invents else ""
        return f"{share} of its {self.pages:,} pages had new content{made_up}"


Row = TypeVar("Row", Host, Family)
_TABLES = {Host: "hosts", Family: "families"}


class Table(Generic[Row]):
    """Rows by name. A row that was never edited reads as its defaults. Hold none across a checkpoint."""

    def __init__(self, store: Store, row: type[Row]) -> None:
        table, names = _TABLES[row], [each.name for each in fields(row)]
        self._store = store
        self._row: type[Row] = row
        self._values: Callable[[Row], Any] = attrgetter(*names)
        self._select = f"SELECT {', '.join(names)} FROM {table} WHERE name = ?"
        self._replace = f"INSERT OR REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        self._rows: dict[str, Row] = {}
        self._edited: dict[str, Row] = {}

    def __getitem__(self, name: str) -> Row:
        row = self._rows.get(name)
        if row is None:
            values = self._store.connection.execute(self._select, (name,)).fetchone()
            row = self._rows[name] = self._row(*values) if values else self._row(name)
        return row

    def put(self, row: Row) -> None:
        self._rows[row.name] = self._edited[row.name] = row

    def edit(self, name: str) -> Row:
        row = self._edited[name] = self[name]
        return row

    def flush(self) -> None:
        self._store.connection.executemany(self._replace, map(self._values, self._edited.values()))
        self._edited.clear()
        if len(self._rows) > MAX_CACHED_ROWS:
            self._rows.clear()


class Marks:
    """A stored map from a claim (text or a 64-bit hash) to a number, usually the id of the first page to have it.

    A checkpoint appends the new entries to a log, which is merged into the table when it has grown large.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._any_merged = bool(store.one("SELECT 1 FROM marks"))  # until the first merge, every mark is in memory
        self._new: dict[int, int] = {}  # since the last checkpoint
        self._logged: dict[int, int] = {}  # before that, and not yet in the table
        for (pairs,) in store.execute("SELECT pairs FROM mark_log ORDER BY rowid"):
            self._logged.update(_PAIR.iter_unpack(pairs))

    def get(self, claim: str | int) -> int | None:
        return self._holder(_hash(claim))

    def put(self, claim: str | int, value: int) -> None:
        self._new[_hash(claim)] = value

    def claim(self, claim: str | int, value: int) -> int:
        """Store `value` unless the claim already has one, and return the claim's value, like `dict.setdefault`."""
        key = _hash(claim)
        return self._holder(key) or self._new.setdefault(key, value)

    def save(self, resting: bool) -> None:
        """Add the new marks to a checkpoint. `resting` is true for the run's last one."""
        if self._new:
            self._store.execute("INSERT INTO mark_log VALUES (?)", (b"".join(starmap(_PAIR.pack, self._new.items())),))
            self._logged.update(self._new)
            self._new.clear()
        if self._logged and (resting or len(self._logged) > MAX_LOGGED_MARKS):
            keys = sorted(self._logged)
            rows = zip(keys, map(self._logged.get, keys), strict=True)
            self._store.connection.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?)", rows)
            self._store.execute("DELETE FROM mark_log")
            self._logged.clear()
            self._any_merged = True

    def _holder(self, key: int) -> int | None:
        holder = self._new.get(key) or self._logged.get(key)
        if holder or not self._any_merged:
            return holder
        row = self._store.connection.execute("SELECT value FROM marks WHERE hash = ?", (key,)).fetchone()
        return row[0] if row else None


def _hash(claim: str | int) -> int:
    number = xxh3_64_intdigest(claim.encode()) if isinstance(claim, str) else claim
    return number - 2**63  # SQLite's integers are signed
