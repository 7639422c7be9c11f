"""The urls table: every URL seen, with its one current fate."""

from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypedDict, Unpack

from clew.models import Discovery, Level, LinkDecision, Purpose, Verdict
from clew.store.database import Store


class Url(NamedTuple):
    """A row of the table, which schema.py explains."""

    id: int
    key: str
    url: str
    host: str
    internal: int
    root: int
    depth: int
    parent: int | None
    wanted: int
    purpose: int
    marks: int
    sample: int
    fate: str
    band: int | None
    rule: str | None
    reason: str | None
    trap: int
    family: str | None
    status: int | None
    target: int | None

    @property
    def level(self) -> Level:
        return level_of(self.root, self.depth)


class Changes(TypedDict, total=False):
    """What can change of a URL, apart from its key and its fate."""

    url: str
    internal: int
    level: Level
    parent: int | None
    wanted: int
    purpose: int
    hops: int
    marks: int
    band: int | None
    turn: int | None
    redirected_at: float | None


level_of = lru_cache(1024)(Level)  # so that the URLs in memory share a few

_SELECT = f"SELECT {', '.join(Url._fields)} FROM urls"
_BY_ID = f"{_SELECT} WHERE id = ?"
# Python's sqlite3 binds None several times as slowly as a number or a string, hence the stand-ins for it.
_INSERT = """
    INSERT INTO urls (
        id, key, url, host, internal, root, depth, parent, wanted, hops, marks,
        purpose, fate, band, turn, rule, reason, trap
    ) VALUES (
        ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?,
        ?, ?, nullif(?, -1), nullif(?, -1), nullif(?, ''), nullif(?, ''), ?
    )
"""
_FINISH = """
    UPDATE urls SET fate = ?, band = NULL, turn = NULL, rule = nullif(?, ''), reason = nullif(?, ''), trap = ?,
    family = nullif(?, ''), status = nullif(?, 0), target = nullif(?, 0) WHERE id = ?
"""


def insert(store: Store, id: int, new: LinkDecision, found: Discovery, place: tuple[int, int] | None) -> None:
    """`place` is its band and its turn in the queue."""
    (root, depth), parent, wanted, hops, marks = found
    band, turn = place or (-1, -1)
    rule, reason, trap = (new.verdict.rule, new.verdict.reason, +new.verdict.trap) if new.verdict else ("", "", 0)
    row = (
        id, new.key, new.url, new.host, new.internal, root, depth, parent or 0, wanted, hops, marks,
        new.purpose, new.fate, band, turn, rule, reason, trap,
    )  # fmt: skip
    store.defer(id, _INSERT, row)


def finish(store: Store, id: int, fate: str, verdict: Verdict | None, status: int | None, target: int | None) -> None:
    refusal = (verdict.rule, verdict.reason, +verdict.trap, verdict.family or "") if verdict else ("", "", 0, "")
    store.defer(id, _FINISH, (fate, *refusal, status or 0, target or 0, id))


def requeue(store: Store, id: int, place: tuple[int, int] | None, sample: bool) -> None:
    statement = """
        UPDATE urls SET fate = 'queued', band = ?, turn = ?, sample = ?, rule = NULL, reason = NULL, trap = 0,
        family = NULL, status = NULL, target = NULL WHERE id = ?
    """
    store.defer(id, statement, (*(place or (None, None)), sample, id))


def amend(store: Store, id: int, **changes: Unpack[Changes]) -> None:
    values: dict[str, object] = {**changes}
    if "level" in changes:
        del values["level"]
        values.update(changes["level"]._asdict())
    store.defer(id, f"UPDATE urls SET {' = ?, '.join(values)} = ? WHERE id = ?", (*values.values(), id))


def newest(store: Store) -> int:
    """Ids run from 1 to this, with no gap."""
    return store.one("SELECT max(id) FROM urls") or 0


def get(store: Store, id: int) -> Url:
    return Url._make(store.row(_BY_ID, id))


def undecided(store: Store) -> Iterator[Url]:
    """The web URLs that are queued or skipped, but for sitemaps. The caller may change them as they come."""
    query = f"""
        {_SELECT} WHERE id > ? AND internal >= 0 AND fate IN ('queued', 'skipped') AND wanted < {Purpose.SITEMAP}
        ORDER BY id LIMIT 10000
    """
    last = 0
    while rows := store.execute(query, (last,)).fetchall():
        last = rows[-1][0]
        yield from map(Url._make, rows)


def first_seed_outcome(store: Store) -> Url | None:
    """The first seed, or target of a seed's redirects, that does not redirect."""
    id = store.one("SELECT id FROM urls WHERE root = 0 AND depth = 0 AND fate != 'redirected' ORDER BY id")
    return get(store, id) if id else None


def seeds(store: Store) -> Sequence[int]:
    """The seeds that may be fetched, and the targets of their redirects."""
    return _ids(store, "root = 0 AND depth = 0 AND purpose > 0")


def failed(store: Store) -> Sequence[int]:
    """The URLs that gave no answer or an error, or were not rendered in full."""
    partly = "SELECT id FROM contents JOIN pages USING (seq) WHERE json_extract(notes, '$.render.problem') NOTNULL"
    return _ids(store, f"fate = 'failed' OR status >= 400 OR id IN ({partly})")


def awaiting_robots(store: Store) -> Sequence[int]:
    """The URLs in scope that failed because robots.txt was unavailable."""
    return _ids(store, "fate = 'failed' AND rule = 'robots-unavailable' AND internal = 1")


def queued_or_checked(store: Store) -> Sequence[int]:
    return _ids(store, "fate IN ('queued', 'checked')")


def skipped_by(store: Store, rule: str) -> Sequence[int]:
    return _ids(store, "rule = ?", rule)


def waiting_on(store: Store, family: str) -> Iterator[tuple[int, str]]:
    """The id and URL of each URL that was skipped because this family had no credit."""
    return store.execute("SELECT id, url FROM urls WHERE family = ?", (family,))


def awaited_families(store: Store) -> list[tuple[str, int]]:
    """The families that URLs wait on, each with how many do."""
    return store.execute("SELECT family, count(*) FROM urls WHERE family IS NOT NULL GROUP BY 1 ORDER BY 1").fetchall()


def _ids(store: Store, condition: str, *values: object) -> Sequence[int]:
    """The matching ids, all read at once so that the caller may change the rows."""
    return array("q", (id for (id,) in store.execute(f"SELECT id FROM urls WHERE {condition} ORDER BY +id", values)))
