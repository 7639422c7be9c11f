"""The lists that a reader pages through: the table of pages, and what a crawl missed."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from clew.errors import UsageError
from clew.models import Purpose
from clew.store.database import Store

MAX_TITLE_LENGTH = 200
MAX_TERMS = 20
NO_ANSWER = "none"
STATUS_FILTER = rf"[1-9](?:[0-9][0-9]|xx)|{NO_ANSWER}"


class PageRow(NamedTuple):
    """A download, or a page that gave no usable answer. The latter has a `reason`, and none of the measures."""

    id: int  # in urls
    url: str
    title: str
    kind: str | None
    status: int | None
    depth: int
    words: int | None
    size: int | None  # bytes
    load_time: float | None
    parse_time: float | None
    nodes: int | None
    reason: str | None


SORTABLE = tuple(name for name in PageRow._fields if name != "reason")

# Both give `seq`, `asset` and the fields of a PageRow.
_DOWNLOADS = f"""
    SELECT seq, asset, id, final_url AS url, substr(title, 1, {MAX_TITLE_LENGTH}) AS title, kind, status,
        (SELECT depth FROM urls WHERE urls.id = pages.id) AS depth, words, size, round(load_time, 4) AS load_time,
        round(parse_time, 4) AS parse_time, nodes, NULL AS reason
    FROM pages
"""
_FAILED_PAGES = f"FROM urls WHERE fate = 'failed' AND internal = 1 AND purpose = {Purpose.PAGE}"
_UNANSWERED = f"""
    SELECT NULL AS seq, false AS asset, id, url, '' AS title, NULL AS kind, NULL AS status, depth, NULL AS words,
        NULL AS size, NULL AS load_time, NULL AS parse_time, NULL AS nodes, reason {_FAILED_PAGES}
"""
_FIELDS = ", ".join(PageRow._fields)
_TEXT = "(url || ' ' || title || ' ' || coalesce(status, 'no answer ' || reason))"
# LIKE folds ASCII by itself, and calling Python for every row takes over twice as long.
_SEARCHED = f"iif(instr(url, '%') OR length(title) < length(CAST(title AS BLOB)), folded({_TEXT}), {_TEXT})"
_ACCENTS = re.compile("[\u0300-\u036f]")

_FAILED = f"SELECT rule, url, reason {_FAILED_PAGES} ORDER BY rule, id"
_BUSY = """
    SELECT 'server-error', final_url, 'it answered ' || status FROM pages
    WHERE (status >= 500 OR status IN (408, 429)) AND NOT asset ORDER BY seq
"""
_PARTLY_READ = """
    SELECT iif(cut IS NULL, 'partly-rendered', 'cut'), final_url, coalesce(cut, problem) AS reason FROM (
        SELECT seq, json_extract(metadata, '$.cut') AS cut, json_extract(notes, '$.render.problem') AS problem
        FROM contents WHERE instr(metadata, '"cut"') OR instr(notes, '"problem"')
    ) CROSS JOIN pages USING (seq) WHERE reason IS NOT NULL ORDER BY 1, seq
"""
_SITEMAPS = f"""
    SELECT 'sitemap', url, coalesce(reason, 'it answered ' || status, 'the crawl stopped before it, or at a limit')
    FROM urls WHERE purpose = {Purpose.SITEMAP} AND (
        fate IN ('queued', 'failed') OR status >= 400 OR rule IN ('sitemap-incomplete', 'sitemap-nesting')
    ) ORDER BY id
"""


def page_row(store: Store, id: int, source: str = _DOWNLOADS) -> PageRow | None:
    """None unless the URL was downloaded."""
    row = store.row(f"SELECT {_FIELDS} FROM ({source}) WHERE id = ?", id)
    return PageRow._make(row) if row else None


def download_rows(store: Store, limit: int) -> Iterator[PageRow]:
    """The first downloads in crawl order, error pages and assets included."""
    return map(PageRow._make, store.execute(f"SELECT {_FIELDS} FROM ({_DOWNLOADS}) ORDER BY seq LIMIT ?", (limit,)))


def page_rows(
    store: Store, search: str = "", sort: str = "", limit: int = 50, offset: int = 0, status: str = ""
) -> tuple[int, list[PageRow]]:
    """How many pages have `status`, and every word of `search` in their URL, title or status; and one slice of them.

    Error pages are among them, and assets are not. The default order is the crawl's, then those that gave no answer.
    `status` is one like 404 or 4xx, or NO_ANSWER. `sort` names a column, with "-" before it for descending order.
    """
    if (column := sort.removeprefix("-")) not in ("", *SORTABLE):
        raise UsageError(f'Pages cannot be sorted by "{sort}": choose one of {", ".join(SORTABLE)}.')
    words = (word[:MAX_TITLE_LENGTH] for word in _folded(search).split()[:MAX_TERMS])
    # Each value is a pattern for LIKE, in which "_" stands for any character.
    values = [status.replace("x", "_") or "%", *("%" + re.sub(r"([%_!])", r"!\1", word) + "%" for word in words)]
    chosen = f"NOT asset AND coalesce(status, '{NO_ANSWER}') LIKE ?1"
    chosen += "".join(f" AND {_SEARCHED} LIKE ?{n} ESCAPE '!'" for n in range(2, len(values) + 1))
    store.connection.create_function("folded", 1, lambda text: _folded(f"{text} {unquote(text)}"), deterministic=True)
    sources = [f"FROM ({each}) WHERE {chosen}" for each in (_DOWNLOADS, _UNANSWERED)]
    # Sorting bare keys, and fetching only the rows shown, is several times as quick as sorting rows.
    keys = " UNION ALL ".join(f"SELECT {column or 'seq'} AS place, seq, id {source}" for source in sources)
    order = f"place {'DESC' if sort.startswith('-') else 'ASC'} NULLS LAST, seq, id"
    shown = store.execute(f"{keys} ORDER BY {order} LIMIT {limit:d} OFFSET {offset:d}", values).fetchall()
    rows = [page_row(store, id, _DOWNLOADS if seq else _UNANSWERED) for _, seq, id in shown]
    return sum(store.one(f"SELECT count(*) {source}", *values) for source in sources), list(filter(None, rows))


def _folded(text: str) -> str:
    """Text without case or accents."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def unanswered(store: Store) -> Iterator[tuple[str, str]]:
    """Each URL whose fate is `failed`, with the reason."""
    return store.execute("SELECT url, reason FROM urls WHERE fate = 'failed' ORDER BY url, id")


def gaps(store: Store, with_sitemaps: bool) -> Iterator[tuple[str, str, str]]:
    """The kind, the URL and the reason of all that was missed or read in part. Each kind's rows are together."""
    for query in (_FAILED, _BUSY, _PARTLY_READ, _SITEMAPS) if with_sitemaps else (_FAILED, _BUSY, _PARTLY_READ):
        yield from store.execute(query)
