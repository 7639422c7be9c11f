"""The table of pages: searched, sorted and paged by SQLite."""

from collections.abc import Iterator
from typing import NamedTuple

from clew.errors import UsageError
from clew.store.database import Store

TITLE_LENGTH = 200


class PageRow(NamedTuple):
    id: int  # in urls
    url: str
    title: str
    kind: str
    status: int
    depth: int
    words: int
    load_time: float | None
    parse_time: float | None
    nodes: int


def page_rows(
    store: Store, search: str = "", sort: str | None = None, descending: bool = False, limit: int = 50, offset: int = 0
) -> tuple[int, Iterator[PageRow]]:
    """How many pages have every word of `search` in their URL or title, and a stretch of them.

    Error pages are among them, and assets are not. `sort` names a field of PageRow; the default is crawl order.
    """
    if sort not in (None, *PageRow._fields):
        raise UsageError(f'Pages cannot be sorted by "{sort}": choose one of {", ".join(PageRow._fields)}.')
    terms = search.split()[:20]
    chosen = "NOT asset" + " AND instr(lower(final_url || ' ' || title), lower(?))" * len(terms)
    order = str(PageRow._fields.index(sort) + 1) if sort else "seq"
    rows = store.execute(
        f"SELECT id, final_url, substr(title, 1, {TITLE_LENGTH}), kind, p.status, depth, words, round(load_time, 4),"
        f" round(parse_time, 4), nodes FROM pages p CROSS JOIN urls USING (id) WHERE {chosen}"
        f" ORDER BY {order} {'DESC' if descending else 'ASC'} NULLS LAST, seq LIMIT ? OFFSET ?",
        (*terms, limit, offset),
    )
    return store.one(f"SELECT count(*) FROM pages WHERE {chosen}", *terms), map(PageRow._make, rows)
