"""Temporary files, for what a report cannot hold in memory."""

import json
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing

MAX_PENDING_KEYS = 200_000  # that are added up in memory before they go to the file


def scratch() -> closing[sqlite3.Connection]:
    """A database that is deleted when it is closed."""
    return closing(sqlite3.connect(""))


class Blobs:
    """Bytes by name, in a temporary file that threads may share."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.execute("CREATE TABLE blobs (name PRIMARY KEY, value)")
        self._lock = threading.Lock()
        self.close = self._connection.close

    def __setitem__(self, name: str | int, value: bytes) -> None:
        with self._lock:
            self._connection.execute("INSERT INTO blobs VALUES (?, ?)", (name, value))

    def __getitem__(self, name: str | int) -> bytes:
        """Empty if there are none."""
        with self._lock:
            row = self._connection.execute("SELECT value FROM blobs WHERE name = ?", (name,)).fetchone()
        return row[0] if row else b""


class Sums:
    """A Counter of any size, in a temporary file."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("")
        self._connection.execute("CREATE TABLE sums (name TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID")
        self._pending: Counter[str] = Counter()
        self.close = self._connection.close

    def update(self, counts: Mapping[str, int] | list[str]) -> None:
        self._pending.update(counts)
        if len(self._pending) > MAX_PENDING_KEYS:
            self._flush()

    def __getitem__(self, name: str) -> int:
        self._flush()
        row = self._connection.execute("SELECT total FROM sums WHERE name = ?", (name,)).fetchone()
        return int(row[0]) if row else 0

    def most_common(self, least: int = 1) -> Iterator[tuple[str, int]]:
        """Ties come in code-point order."""
        self._flush()
        return self._connection.execute("SELECT * FROM sums WHERE total >= ? ORDER BY total DESC, name", (least,))

    def _flush(self) -> None:
        if self._pending:
            self._connection.execute(
                "INSERT INTO sums SELECT key, value FROM json_each(?) WHERE true ORDER BY key"
                " ON CONFLICT DO UPDATE SET total = total + excluded.total",
                (json.dumps(self._pending, ensure_ascii=False),),
            )
            self._pending.clear()


def blobs() -> closing[Blobs]:
    return closing(Blobs())


def sums() -> closing[Sums]:
    return closing(Sums())
