"""The search index: a file beside the crawl's, which is rebuilt from it and may be deleted at any time."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from clew.errors import ClewError
from clew.store.codec import compress, decompress
from clew.store.folder import sqlite_uri

TITLE_WEIGHT = 5.0

Page = tuple[str, str, str, float]  # its URL, title and text, and its weight or its score

# The words come already split and folded, so the tokenizer has only to split them at spaces.
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE about (facts TEXT NOT NULL);
    CREATE TABLE ranks (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, weight REAL NOT NULL);
    CREATE TABLE texts (id INTEGER PRIMARY KEY, url TEXT NOT NULL, title TEXT NOT NULL, text BLOB NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5(title, body, content='', tokenize="ascii tokenchars '+#.|'");
"""
_ADD_TERMS = "INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)"
_NO_FTS5 = "Search needs SQLite's FTS5, which this Python lacks: use one from python.org, uv or conda."
_BEST = f"""
    SELECT url, title, text, score FROM (
        SELECT id, -bm25(terms, {TITLE_WEIGHT}, 1.0) * weight AS score FROM terms CROSS JOIN ranks ON id = terms.rowid
        WHERE terms MATCH ? ORDER BY score DESC, id LIMIT ? OFFSET ?
    ) CROSS JOIN texts USING (id) ORDER BY score DESC, id
"""


def write_index(path: Path, pages: Iterable[Page], terms_of: Callable[[str], str], facts: dict[str, Any]) -> None:
    """Make a new file that only its owner can read, as it may hold pages from behind a login.

    A page's weight multiplies its score. Of the pages with the same title and text, only the first is kept.
    """
    os.close(os.open(path, os.O_CREAT | os.O_TRUNC | os.O_WRONLY, 0o600))
    with closing(sqlite3.connect(path)) as index:
        if ("fts5",) not in index.execute("PRAGMA module_list"):
            raise ClewError(_NO_FTS5)
        index.executescript(_SCHEMA)
        for id, (url, title, text, weight) in enumerate(pages):
            digest = xxh3_128_hexdigest(f"{title}\n{text}".encode())
            if index.execute("INSERT OR IGNORE INTO ranks VALUES (?, ?, ?)", (id, digest, weight)).rowcount:
                index.execute("INSERT INTO texts VALUES (?, ?, ?, ?)", (id, url, title, compress(text.encode())))
                index.execute(_ADD_TERMS, (id, terms_of(title), terms_of(text)))
        index.execute("INSERT INTO about VALUES (?)", (json.dumps(facts),))
        index.commit()


def facts_of(path: Path) -> dict[str, Any]:
    """The `facts` that an index was written with. Empty if it is missing or damaged."""
    try:
        with _opened(path) as index:
            return dict(json.loads(index.execute("SELECT facts FROM about").fetchone()[0]))
    except ClewError:
        return {}


def find(path: Path, phrases: list[list[str]], limit: int, offset: int) -> tuple[int, list[Page]]:
    """How many pages have all the phrases, and the URL, title, text and BM25 score of the best.

    No term may hold a quote.
    """
    if not phrases:
        return 0, []
    match = " ".join(f'"{" ".join(terms)}"' for terms in phrases)
    with _opened(path) as index:
        (total,) = index.execute("SELECT count(*) FROM terms WHERE terms MATCH ?", (match,)).fetchone()
        rows = index.execute(_BEST, (match, min(limit, total), min(offset, total)))
        return total, [(url, title, decompress(text).decode(), score) for url, title, text, score in rows]


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(sqlite_uri(path.resolve(), "ro"), uri=True)) as index:
            yield index
    except sqlite3.DatabaseError as error:
        raise ClewError(f'The search index "{path}" is damaged ({error}): delete it, and search again.') from error
