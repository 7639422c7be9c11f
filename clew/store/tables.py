"""Bounded windows on the store's small-row tables, for the loop. Checkpoints write back what changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from operator import attrgetter
from typing import Any, Generic, TypeVar

from xxhash import xxh3_64_intdigest

from clew.store.database import Store

WINDOW = 20_000  # rows


@dataclass(slots=True)
class Host:
    name: str
    pages: int = 0
    fertile: int = 0  # how many of them added something
    witness: str | None = None  # a URL that it has answered, to ask again when it seems to have gone
    not_before: float = 0.0  # seconds since the epoch: the end of a wait that it asked for
    notes: str | None = None  # JSON


@dataclass(slots=True)
class Family:
    """The evidence on one family of URLs. It is closed while its debt has reached its patience."""

    name: str
    patience: int = 0
    pages: int = 0
    barren: int = 0
    debt: int = 0  # barren pages that no fertile one has made up for
    refused: int = 0  # how often it has turned a URL away, which times its probes
    last_chances: int = 0  # probes granted when the queue had run dry
    disowned: int = 0  # barren pages that were soft 404s, or marked noindex, nofollow or not canonical

    @property
    def closed(self) -> bool:
        return 0 < self.patience <= self.debt

    @property
    def fertile(self) -> int:
        return self.pages - self.barren

    @property
    def evidence(self) -> str:
        share = f"{self.barren:,} of its first {self.pages:,} pages added no new text"
        return share if self.barren == self.pages else f"{share}, and it had stopped yielding any"


Row = TypeVar("Row", Host, Family)


class Table(Generic[Row]):
    """Rows by name. A row that was never edited reads as its defaults. Hold none across a checkpoint."""

    def __init__(self, store: Store, table: str, row: type[Row]) -> None:
        names = [each.name for each in fields(row)]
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
            values = self._store.execute(self._select, (name,)).fetchone()
            row = self._rows[name] = self._row(*values) if values else self._row(name)
        return row

    def edit(self, name: str) -> Row:
        row = self._edited[name] = self[name]
        return row

    def flush(self) -> None:
        self._store.connection.executemany(self._replace, map(self._values, self._edited.values()))
        self._edited.clear()
        if len(self._rows) > WINDOW:
            self._rows.clear()


class Marks:
    """Remembers who was first to make a claim, such as "my text has this digest"."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, claim: str) -> int | None:
        holder: int | None = self._store.one("SELECT value FROM marks WHERE hash = ?", _hash(claim))
        return holder

    def put(self, claim: str, value: int) -> None:
        self._store.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (_hash(claim), value))

    def claim(self, claim: str, value: int) -> int:
        """Make a claim, and return the value of whoever made it first."""
        if self._store.execute("INSERT OR IGNORE INTO marks VALUES (?, ?)", (_hash(claim), value)).rowcount:
            return value
        return self.get(claim) or value

    def rivals(self, claims: Sequence[str], value: int) -> set[int]:
        """Make several claims at once, and return the values of those who made any of them first."""
        hashes = [*map(_hash, claims)]
        if not hashes or self._store.execute(_claiming(len(hashes)), (value, *hashes)).rowcount == len(hashes):
            return set()
        query = f"SELECT value FROM marks WHERE hash IN ({', '.join('?' * len(hashes))})"
        return {first for (first,) in self._store.execute(query, hashes)} - {value}


@cache
def _claiming(count: int) -> str:
    return "INSERT OR IGNORE INTO marks VALUES " + ", ".join(f"(?{at + 2}, ?1)" for at in range(count))


def _hash(claim: str) -> int:
    return xxh3_64_intdigest(claim.encode()) - 2**63  # SQLite's integers are signed
