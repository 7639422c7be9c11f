"""Bounded caches of the hosts, families and marks tables. Checkpoints write back what changed."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields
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
    """A stored map from text or a 64-bit hash to a number, usually the id of the first page to have it.

    A checkpoint appends the new entries to a log, which is merged into the table when it has grown large.
    """

    def __init__(self, store: Store) -> None:
        self._connection = store.connection
        self._any_merged = bool(store.one("SELECT 1 FROM marks"))  # until the first merge, every mark is in memory
        self._unsaved = bytearray()  # pairs, since the last checkpoint
        self._unmerged: dict[int, int] = {}
        for (pairs,) in store.execute("SELECT pairs FROM mark_log ORDER BY rowid"):
            self._unmerged.update(_PAIR.iter_unpack(pairs))

    def get(self, name: str | int) -> int | None:
        key = _hash(name)
        if (value := self._unmerged.get(key)) or not self._any_merged:
            return value
        row = self._connection.execute("SELECT value FROM marks WHERE hash = ?", (key,)).fetchone()
        return row[0] if row else None

    def put(self, name: str | int, value: int) -> int:
        self._unmerged[key := _hash(name)] = value
        self._unsaved += _PAIR.pack(key, value)
        return value

    def setdefault(self, name: str | int, value: int) -> int:
        return self.get(name) or self.put(name, value)

    def save(self, resting: bool) -> None:
        """Add the new marks to a checkpoint. `resting` is true for the run's last one."""
        if self._unmerged and (resting or len(self._unmerged) > MAX_LOGGED_MARKS):
            keys = sorted(self._unmerged)
            rows = zip(keys, map(self._unmerged.get, keys), strict=True)
            self._connection.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?)", rows)
            self._connection.execute("DELETE FROM mark_log")
            self._unmerged, self._any_merged = {}, True
        elif self._unsaved:
            self._connection.execute("INSERT INTO mark_log VALUES (?)", (self._unsaved,))
        self._unsaved.clear()


def _hash(name: str | int) -> int:
    number = xxh3_64_intdigest(name.encode()) if isinstance(name, str) else name
    return number - 2**63  # SQLite's integers are signed
