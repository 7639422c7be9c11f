"""Temporary files, for what a report cannot hold in memory."""

import json
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator, Mapping

MAX_PENDING_KEYS = 200_000  # that are added up in memory before they go to the file


class Scratch(sqlite3.Connection):
    """A temporary database. Like a temporary file, it is deleted when it is closed or no longer referenced."""

    def __init__(self, schema: str) -> None:
        super().__init__("", check_same_thread=False)
        self.executescript(schema)

    def __del__(self) -> None:
        self.close()


class Blobs(Scratch):
    """Bytes by name. Threads may share it."""

    def __init__(self) -> None:
        super().__init__("CREATE TABLE blobs (name PRIMARY KEY, value)")
        self._lock = threading.Lock()

    def __setitem__(self, name: str | int, value: bytes) -> None:
        with self._lock:
            self.execute("INSERT INTO blobs VALUES (?, ?)", (name, value))

    def __getitem__(self, name: str | int) -> bytes:
        """Empty if there are none."""
        with self._lock:
            row = self.execute("SELECT value FROM blobs WHERE name = ?", (name,)).fetchone()
        return row[0] if row else b""


class Sums(Scratch):
    """A Counter of any size."""

    def __init__(self) -> None:
        super().__init__("CREATE TABLE sums (name TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID")
        self._pending: Counter[str] = Counter()

    def update(self, counts: Mapping[str, int] | list[str]) -> None:
        self._pending.update(counts)
        if len(self._pending) > MAX_PENDING_KEYS:
            self._flush()

    def __getitem__(self, name: str) -> int:
        self._flush()
        row = self.execute("SELECT total FROM sums WHERE name = ?", (name,)).fetchone()
        return int(row[0]) if row else 0

    def most_common(self, least: int = 1) -> Iterator[tuple[str, int]]:
        """Ties come in code-point order."""
        self._flush()
        return self.execute("SELECT * FROM sums WHERE total >= ? ORDER BY total DESC, name", (least,))

    def _flush(self) -> None:
        if self._pending:
            query = """
                INSERT INTO sums SELECT key, value FROM json_each(?) WHERE true ORDER BY key
                ON CONFLICT DO UPDATE SET total = total + excluded.total
            """
            self.execute(query, (json.dumps(self._pending, ensure_ascii=False),))
            self._pending.clear()
