"""Bringing a crawl that an earlier release saved up to today's format.

Each step commits together with its new format number, so a kill leaves the file wholly in one format or the next.
"""

import sqlite3

from clew.store.schema import FORMAT

# By the format that each starts from. A step never changes once its format is released.
STEPS = {
    1: """
        CREATE TABLE cookies (domain TEXT PRIMARY KEY, held TEXT NOT NULL);
        CREATE TABLE last_tries (id INTEGER PRIMARY KEY, due INTEGER NOT NULL);
    """,
}


def migrate(connection: sqlite3.Connection) -> None:
    """The connection must be outside any transaction."""
    (saved,) = connection.execute("PRAGMA user_version").fetchone()
    for format in range(saved, FORMAT):
        connection.executescript(f"BEGIN; {STEPS[format]} PRAGMA user_version = {format + 1}; COMMIT;")
