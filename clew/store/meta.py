"""The crawl's single values, each one row of the meta table."""

import json
import sqlite3
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class _Value(Generic[_T]):
    """An attribute that is stored under its own name, so renaming one takes a migration."""

    def __init__(self, default: _T) -> None:
        self._default = json.dumps(default)  # so that each reader gets a copy of its own

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, meta: "Meta", owner: type) -> _T:
        value: _T = json.loads(meta._read(self._name) or self._default)
        return value

    def __set__(self, meta: "Meta", value: _T) -> None:
        meta._write(self._name, value)


class Meta:
    """Reading an attribute reads the store, and assigning one writes it. Changing a value in place does neither."""

    __slots__ = ("_connection",)

    settings = _Value[dict[str, Any]]({})  # as `Settings.saved` gives them; empty until the crawl has begun
    signature = _Value("")  # of the source
    description = _Value("")  # of the source
    damage = _Value[list[str]]([])  # warnings about a damaged source
    scope = _Value[list[str]]([])
    custom = _Value[list[Any]]([[], ""])  # the `changes` and the `digest` of the user's Hooks
    sections = _Value[dict[str, list[str]]]({})  # the user's own, for the report: each title with its lines
    own_tokenizer = _Value(False)  # the words were split by the user's code, and cannot be found in the text again
    started = _Value(0.0)  # seconds since the epoch
    runs = _Value(0)
    state = _Value("")  # a State
    waiting = _Value[str | None](None)  # what holds the crawl up, in a sentence
    pages = _Value(0)  # unique pages
    trapped = _Value(0)  # those of them that were read inside traps, as of the end of the last run
    counts = _Value[dict[str, int]]({})  # URLs by fate, and "traps"
    turns = _Value(0)  # places in the queue that have been given out
    filed = _Value[list[int]]([])  # see keys.py
    is_check = _Value(False)  # `check` made it, and may replace it
    probed = _Value[list[int]]([])  # the URL counts when soft 404s were last looked for
    relearn = _Value(False)  # the trap evidence is from an older version, and must be rebuilt

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def shell(self, origin: str) -> tuple[str, bytes] | None:
        """The content type and the body of the document that starts an origin's JavaScript app."""
        saved = json.loads(self._read(f"shell {origin}") or "null")
        return (saved[0], saved[1].encode("latin-1")) if saved else None

    def keep_shell(self, origin: str, content_type: str, body: bytes) -> None:
        self._write(f"shell {origin}", [content_type, body.decode("latin-1")])

    def _read(self, name: str) -> str | None:
        row = self._connection.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def _write(self, name: str, value: object) -> None:
        self._connection.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))
