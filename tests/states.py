"""Comparing two crawls row by row."""

import sqlite3
from contextlib import closing


def everything_stored(state):
    with closing(sqlite3.connect(state / "crawl.sqlite3")) as connection:
        connection.execute("UPDATE pages SET parse_time = NULL")
        tables = ("urls", "pages", "contents", "hosts", "families", "marks")
        return {table: connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
