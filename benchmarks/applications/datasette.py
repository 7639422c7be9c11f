"""Datasette, a database browser: a table of 240 reports, with facets, sorting and links to their authors."""

import json
import sqlite3
from contextlib import AbstractContextManager, closing
from pathlib import Path

from benchmarks.applications.content import PEOPLE, TOPICS, Writer
from benchmarks.applications.processes import server
from benchmarks.applications.site import Application, RealPages

REPORTS = 240
SCHEMA = """
CREATE TABLE authors (id INTEGER PRIMARY KEY, name TEXT, about TEXT);
CREATE TABLE reports (id INTEGER PRIMARY KEY, title TEXT, author INTEGER REFERENCES authors (id), topic TEXT,
                      year INTEGER, abstract TEXT);
"""
METADATA = {"title": "Technical reports", "databases": {"library": {"tables": {"reports": {"facets": ["topic"]}}}}}


def install(home: Path) -> RealPages:
    writer = Writer("datasette")
    authors = [(name.title(), writer.paragraph()) for name in PEOPLE]
    reports = [
        (writer.title(), writer.randint(1, len(authors)), writer.choice(TOPICS), date.year, writer.paragraph())
        for date in writer.dates(REPORTS)
    ]
    with closing(sqlite3.connect(home / "library.db")) as database, database:
        database.executescript(SCHEMA)
        database.executemany("INSERT INTO authors VALUES (NULL, ?, ?)", authors)
        database.executemany("INSERT INTO reports VALUES (NULL, ?, ?, ?, ?, ?)", reports)
    (home / "metadata.json").write_text(json.dumps(METADATA))
    sizes = {"authors": len(authors), "reports": len(reports)}
    return [[f"library/{table}/{n + 1}"] for table, size in sizes.items() for n in range(size)]


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    options = ["--metadata", "metadata.json", "--host", "127.0.0.1", "--port", str(port)]
    return server([home / "venv/bin/datasette", "--immutable", "library.db", *options], home, port)


APPLICATION = Application("datasette", install, serve, pypi=("datasette==0.65.*",), unseen=True)
