"""Bounded windows on the store's small-row tables, for the loop. Checkpoints write back what changed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from itertools import starmap
from operator import attrgetter
from struct import Struct
from typing import Any, Generic, TypeVar

from xxhash import xxh3_64_intdigest

from clew.models import Server
from clew.store.database import Store

WINDOW = 20_000  # rows
LOGGED_MARKS = 100_000

_PAIR = Struct("<qq")


@dataclass(slots=True)
class Host:
    """What the crawl has had from one host."""

    name: str
    pages: int = 0
    fertile: int = 0  # how many of them added something
    witness: str | None = None  # a URL that it has answered, to ask again when it seems to have gone
    not_before: float = 0.0  # seconds since the epoch: the end of a wait that it asked for
    notes: str | None = None  # JSON


@dataclass(slots=True)
class Family:
    """The evidence on one family of URLs."""

    name: str
    title: str | None = None  # in plain words, once it has refused a URL
    keep: str | None = None  # the --keep pattern that undoes that
    example: str | None = None  # its first URL
    pages: int = 0
    own: int = 0  # pages with something of their own
    thin: int = 0  # those of them that had no wording or figure to show for it
    repeats: int = 0  # pages that repeat others. The rest were empty
    revisions: int = 0  # repeats that were old versions of their pages
    disowned: int = 0  # repeats that the site marks noindex, nofollow or not canonical
    run: int = 0  # requests since its last page with something of its own
    repeat_run: int = 0  # those of them that gave repeats
    bases: int = 0  # different pages that its URLs are views of
    token_values: int = 0  # different values that have given one page
    server: str = ""  # a Server
    noise: int = 0  # the most phrases by which two answers for one of its URLs have differed
    checked: int = 0  # its pages at the last experiment
    samples: int = 0  # URLs let through since it closed
    section_samples: int = 0  # the same for all the families within it
    closed: bool = False  # it holds URLs back
    allowance: int = 0  # how many samples it gets

    @property
    def evidence(self) -> str:
        if not self.own + self.repeats + self.run:  # as a crawl in format 1 has it
            return f"after {self.pages:,} pages it had stopped adding text"
        which = (
            f"the last {min(self.run, self.pages):,} of its {self.pages:,}"
            if self.own
            else f"all {self.pages:,} of its"
        )
        found = "repeated what the crawl already had" if 2 * self.repeat_run > self.run else "had nothing of their own"
        return f"{which} pages {found}" + ", and the server makes up a page for any such address" * (
            self.server == Server.INVENTS
        )


@dataclass(slots=True)
class Trials:
    """How a group of URLs that a rule doubts has fared."""

    name: str
    passed: int = 0  # turned out to be pages
    run: int = 0  # did not, since the last that did


Row = TypeVar("Row", Host, Family, Trials)
_TABLES = {Host: "hosts", Family: "families", Trials: "trials"}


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

    def edit(self, name: str) -> Row:
        row = self._edited[name] = self[name]
        return row

    def flush(self) -> None:
        self._store.connection.executemany(self._replace, map(self._values, self._edited.values()))
        self._edited.clear()
        if len(self._rows) > WINDOW:
            self._rows.clear()


class Marks:
    """Remembers who was first to make a claim, such as "I have this heading". A claim is text, or a 64-bit hash."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._any_folded = bool(store.one("SELECT 1 FROM marks"))  # until the first fold, every mark is in memory
        self._saved: dict[int, int | None] = {}  # what the table has lately said
        self._new: dict[int, int] = {}  # since the last checkpoint
        self._logged: dict[int, int] = {}  # before that, and not yet in the table
        for (pairs,) in store.execute("SELECT pairs FROM mark_log ORDER BY rowid"):
            self._logged.update(_PAIR.iter_unpack(pairs))

    def prefetch(self, claims: Iterable[int]) -> None:
        """Asking the table for many at once takes half the time."""
        if self._any_folded:
            self._saved = dict.fromkeys(map(_hash, claims))
            query = "SELECT hash, value FROM {} CROSS JOIN marks ON hash = column1"
            self._saved.update(self._store.each_of(query, self._saved, fresh=False))

    def get(self, claim: str | int) -> int | None:
        return self._holder(_hash(claim))

    def put(self, claim: str | int, value: int) -> None:
        self._new[_hash(claim)] = value

    def claim(self, claim: str | int, value: int) -> int:
        """Make a claim, and return the value of whoever made it first."""
        key = _hash(claim)
        return self._holder(key) or self._new.setdefault(key, value)

    def save(self, resting: bool) -> None:
        """`resting` says that the run is over."""
        if self._new:
            self._store.execute("INSERT INTO mark_log VALUES (?)", (b"".join(starmap(_PAIR.pack, self._new.items())),))
            self._logged.update(self._new)
            self._new.clear()
        if self._logged and (resting or len(self._logged) > LOGGED_MARKS):
            keys = sorted(self._logged)
            rows = zip(keys, map(self._logged.get, keys), strict=True)
            self._store.connection.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?)", rows)
            self._store.execute("DELETE FROM mark_log")
            self._logged.clear()
            self._saved.clear()
            self._any_folded = True
        if len(self._saved) > WINDOW:
            self._saved.clear()

    def _holder(self, key: int) -> int | None:
        holder = self._new.get(key) or self._logged.get(key)
        if holder or not self._any_folded:
            return holder
        if key not in self._saved:
            row = self._store.connection.execute("SELECT value FROM marks WHERE hash = ?", (key,)).fetchone()
            self._saved[key] = row and row[0]
        return self._saved[key]


def _hash(claim: str | int) -> int:
    number = xxh3_64_intdigest(claim.encode()) if isinstance(claim, str) else claim
    return number - 2**63  # SQLite's integers are signed
