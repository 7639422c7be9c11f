"""What a crawl missed. Each query gives a gap's kind, a URL and a reason, with the rows of one kind together."""

from collections.abc import Iterator

from clew.models import Purpose
from clew.store.database import Store

_FAILED = f"""
    SELECT rule, url, reason FROM urls WHERE fate = 'failed' AND internal = 1 AND purpose = {Purpose.PAGE}
    ORDER BY rule, id
"""
_BUSY = """
    SELECT 'server-error', final_url, 'it answered ' || status FROM pages
    WHERE (status >= 500 OR status IN (408, 429)) AND NOT asset ORDER BY seq
"""
_PARTLY_READ = """
    SELECT kind, (SELECT final_url FROM pages WHERE seq = found.seq), reason FROM (
        SELECT seq, iif(cut IS NULL, 'partly-rendered', 'cut') AS kind, coalesce(cut, problem) AS reason
        FROM (
            SELECT seq, json_extract(metadata, '$.cut') AS cut, json_extract(notes, '$.render.problem') AS problem
            FROM contents WHERE instr(metadata, '"cut"') OR instr(notes, '"problem"')
        )
    ) found WHERE reason IS NOT NULL ORDER BY 1, seq
"""
_SITEMAPS = f"""
    SELECT 'sitemap', url, coalesce(reason, 'it answered ' || status, 'the crawl stopped before it, or at a limit')
    FROM urls WHERE purpose = {Purpose.SITEMAP} AND (
        fate IN ('queued', 'failed') OR status >= 400 OR rule IN ('sitemap-incomplete', 'sitemap-nesting')
    ) ORDER BY id
"""


def of_pages(store: Store) -> Iterator[tuple[str, str, str]]:
    return (row for query in (_FAILED, _BUSY, _PARTLY_READ) for row in store.execute(query))


def of_sitemaps(store: Store) -> Iterator[tuple[str, str, str]]:
    return store.execute(_SITEMAPS)
