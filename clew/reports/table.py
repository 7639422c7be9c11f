"""The table of pages: searched, sorted and paged by SQLite."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.errors import UsageError
from clew.store.database import Store

TITLE_LENGTH = 200

_COLUMNS = (
    f"id, final_url, substr(title, 1, {TITLE_LENGTH}), kind, p.status, depth, words, round(load_time, 4),"
    " round(parse_time, 4), nodes"
)
_SORTED_BY = {"url": "final_url", "depth": "(SELECT depth FROM urls WHERE urls.id = pages.id)"}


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


def page_row(store: Store, id: int) -> PageRow | None:
    row = store.execute(f"SELECT {_COLUMNS} FROM pages p CROSS JOIN urls USING (id) WHERE id = ?", (id,)).fetchone()
    return PageRow._make(row) if row else None


def page_rows(
    store: Store, search: str = "", sort: str | None = None, descending: bool = False, limit: int = 50, offset: int = 0
) -> tuple[int, Iterator[PageRow]]:
    """How many pages have every word of `search` in their URL or title, and a stretch of them.

    Error pages are among them, and assets are not. `sort` names a field of PageRow; the default is crawl order.
    """
    if sort not in (None, *PageRow._fields):
        raise UsageError(f'Pages cannot be sorted by "{sort}": choose one of {", ".join(PageRow._fields)}.')
    terms = ["%" + re.sub(r"([%_!])", r"!\1", term[:200]) + "%" for term in search.split()[:20]]
    chosen = "FROM pages WHERE NOT asset" + "".join(
        f" AND (final_url LIKE ?{n} ESCAPE '!' OR title LIKE ?{n} ESCAPE '!')" for n in range(1, len(terms) + 1)
    )
    order = f"ORDER BY place {'DESC' if descending else 'ASC'} NULLS LAST, seq"
    # Sorting bare keys, and fetching only the rows shown, is several times as quick as sorting rows.
    rows = store.execute(
        f"SELECT {_COLUMNS} FROM (SELECT seq, {_SORTED_BY.get(sort or '', sort or 'seq')} AS place {chosen}"
        f" {order} LIMIT {limit:d} OFFSET {offset:d}) CROSS JOIN pages p USING (seq) CROSS JOIN urls USING (id)"
        f" {order}",
        terms,
    )
    return store.one(f"SELECT count(*) {chosen}", *terms), map(PageRow._make, rows)
