"""The questions that the pages and the API both ask of a crawl, from a request's query to plain data."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from werkzeug.exceptions import NotFound

from clew import api
from clew.errors import UsageError
from clew.frontier.policy import Hooks
from clew.reports.links import links_into, links_out_of
from clew.reports.table import PageRow, page_row, page_rows
from clew.reports.why import explain_seen, explain_unseen, find
from clew.store import urls
from clew.web.job import Job
from clew.web.orders import MAX_URL, Invalid, number, url_problem

ROWS = 50
MAX_ROWS = 1000
MAX_OFFSET = 10**12


def pages(job: Job, query: Mapping[str, str]) -> dict[str, Any]:
    """A stretch of the table of pages. A `sort` that starts with "-" is descending."""
    sort, (limit, offset) = query.get("sort", ""), _stretch(query)
    if sort and sort.removeprefix("-") not in PageRow._fields:
        raise Invalid({"sort": f"Sort must be one of {', '.join(PageRow._fields)}."})
    with api.opened(job.path, {}, mapped=True) as (store, _):
        total, rows = page_rows(store, query.get("q", ""), sort.lstrip("-") or None, sort[:1] == "-", limit, offset)
        return {"total": total, "limit": limit, "offset": offset, "pages": [row._asdict() for row in rows]}


def why(job: Job, query: Mapping[str, str]) -> dict[str, Any]:
    """All that is known of one URL, named by `url` or by the `id` of a row of pages."""
    text, (limit, offset) = query.get("url", "").strip(), _stretch(query)
    id = number(query, "id", None, 1, MAX_OFFSET)
    if id is None and not 0 < len(text) <= 10 * MAX_URL:
        raise Invalid({"url": "Give the URL to explain."})
    with api.opened(job.path, {}, mapped=True) as (store, settings):
        if id and id > urls.newest(store):
            raise NotFound("This crawl has no such page.")
        try:
            id = id or find(store, settings, text)
            found = explain_seen(store, settings, id) if id else explain_unseen(store, settings, text, Hooks())
        except UsageError as error:
            raise Invalid({"url": url_problem(error)}) from None
        row = page_row(store, id) if id else None
        count_in, sources = links_into(store, id, limit, offset) if id else (0, [])
        count_out, targets = links_out_of(store, id, limit, offset) if id else (0, [])
    return asdict(found) | {
        "page": row and row._asdict(),
        "limit": limit,
        "offset": offset,
        "links_in": {"total": count_in, "urls": sources},
        "links_out": {"total": count_out, "links": [{"kind": k.name.lower(), **to._asdict()} for k, to in targets]},
    }


def _stretch(query: Mapping[str, str]) -> tuple[int, int]:
    return number(query, "limit", ROWS, 1, MAX_ROWS), number(query, "offset", 0, 0, MAX_OFFSET)
