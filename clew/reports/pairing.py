"""Two crawls' URLs, matched in a temporary file, and what each crawl was in no position to see."""

from collections.abc import Callable, Iterator
from sqlite3 import Connection
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from clew.models import SITEMAP_KEY, Fate, Purpose
from clew.reports.hops import Hops, cleaned
from clew.store.codec import plain_text, unpack_links
from clew.store.database import Store

GONE = (404, 410)


class Seen(NamedTuple):
    """One URL in one crawl. All its fields are None if that crawl never saw it."""

    id: int
    url: str
    fate: str
    status: int | None
    reason: str | None
    purpose: int
    parent: int | None
    counted: int
    title: str
    words: int
    partial: int  # some of its links may have been missed
    digest: str


class Crawl:
    """One of the two, with a table of its URLs by the identity that both share."""

    def __init__(self, scratch: Connection, table: str, store: Store, identity: Callable[[str], str]) -> None:
        self.store, self.table, self.hops = store, table, Hops(store)
        self._scratch, self._identity = scratch, identity
        rows = store.execute(
            "SELECT id, coalesce(final_url, u.url), fate, u.status, reason, purpose, parent,"
            " coalesce(counted AND fate = 'downloaded', 0), title, words,"
            " coalesce(json_extract(metadata, '$.cut'), json_extract(notes, '$.render.problem')) IS NOT NULL, text"
            " FROM urls u LEFT JOIN pages USING (id) LEFT JOIN contents USING (seq) WHERE internal >= 0"
        )
        scratch.execute(f"CREATE TABLE {table} (key TEXT PRIMARY KEY, {', '.join(Seen._fields)})")
        scratch.executemany(
            f"INSERT INTO {table} VALUES (?{', ?' * len(Seen._fields)}) ON CONFLICT DO UPDATE SET"
            f" {', '.join(f'{name} = excluded.{name}' for name in Seen._fields)}"
            " WHERE excluded.counted AND NOT counted",
            ((self._key(row[1], row[5]), *row[:-1], _digest(row[-1], row[8])) for row in rows),
        )
        scratch.execute(f"CREATE INDEX {table}_by_parent ON {table} (parent)")

    def find(self, url: str, purpose: int = Purpose.PAGE) -> Seen | None:
        """Its row for a URL of the other crawl, or else for that URL's clean form."""
        query = f"SELECT * FROM {self.table} WHERE key = ?"
        row = self._scratch.execute(query, (self._key(url, purpose),)).fetchone()
        row = row or self._scratch.execute(query, (self._key(cleaned(url), purpose),)).fetchone()
        return Seen(*row[1:]) if row else None

    def has_read(self, seen: Seen) -> bool:
        """Whether it knows all that this URL leads to, which is nothing for one that is gone."""
        end = self.hops.of(seen.id)[-1]
        if end.status in GONE:
            return True
        if end.reason or not 200 <= (end.status or 0) < 300:
            return False
        if seen.purpose == Purpose.SITEMAP:
            return True
        return end.fate == Fate.DOWNLOADED and not (self.find(end.url) or seen).partial

    def hidden_from(self, other: "Crawl") -> set[int]:
        """The ids of the URLs that lie behind a page or sitemap that this crawl read and the other did not."""
        rows = self._scratch.execute(
            f"SELECT mine.id, mine.parent, theirs.* FROM {self.table} mine LEFT JOIN {other.table} theirs USING (key)"
            f" WHERE (mine.fate IN ('downloaded', 'redirected') OR mine.purpose = {Purpose.SITEMAP})"
            " AND NOT coalesce(theirs.counted AND NOT theirs.partial, 0)"
        )
        unread, absent = [], set()
        for id, parent, key, *theirs in rows:
            if key is None and parent is not None:
                absent.add(id)
            elif key is None or not other.has_read(Seen(*theirs)):
                unread.append(id)
        hidden: set[int] = set()
        while unread:
            for target in self._targets(unread.pop()):
                hidden.add(target)
                if target in absent:
                    absent.remove(target)
                    unread.append(target)
        return hidden

    def is_new_to(self, other: "Crawl", seen: Seen) -> bool:
        """For a URL that the other crawl never saw: whether that crawl read the page that now leads to it."""
        parent, passed = seen.parent, set()
        while parent and parent not in passed:
            passed.add(parent)
            url, purpose, parent = self.store.row("SELECT url, purpose, parent FROM urls WHERE id = ?", parent)
            if theirs := other.find(url, purpose):
                return other.has_read(theirs)
        return True

    def _targets(self, id: int) -> Iterator[int]:
        packed = self.store.one("SELECT links FROM pages JOIN contents USING (seq) WHERE id = ?", id)
        yield from unpack_links(packed or b"")[0]
        yield from (child for (child,) in self._scratch.execute(f"SELECT id FROM {self.table} WHERE parent = ?", (id,)))

    def _key(self, url: str, purpose: int) -> str:
        return SITEMAP_KEY + url if purpose == Purpose.SITEMAP else self._identity(url)


def pages_of_either(scratch: Connection, old: Crawl, new: Crawl) -> Iterator[tuple[Seen, Seen]]:
    """Each URL that is a page in at least one crawl, in order."""
    for row in scratch.execute(
        "SELECT a.*, b.* FROM"
        f" (SELECT key FROM {old.table} WHERE counted UNION SELECT key FROM {new.table} WHERE counted)"
        f" LEFT JOIN {old.table} a USING (key) LEFT JOIN {new.table} b USING (key) ORDER BY coalesce(b.url, a.url)"
    ):
        width = len(row) // 2
        yield Seen(*row[1:width]), Seen(*row[width + 1 :])


def _digest(text: bytes | None, title: str) -> str | None:
    """Of the text after the title, so that a new title is one change and not two. Spacing is no change."""
    if text is None:
        return None
    return xxh3_64_hexdigest(b" ".join(plain_text(text).removeprefix(title).encode().split()))
