"""The quick queries that the pages and the API share. Each turns a request's parameters into plain data."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from mimetypes import MimeTypes
from typing import Any
from urllib.parse import urljoin

from werkzeug.exceptions import NotFound

from clew.errors import UsageError
from clew.frontier.policy import Hooks
from clew.models import Fate
from clew.reports.hops import Hops
from clew.reports.links import links_into, links_out_of
from clew.reports.why import explain_seen, explain_unseen, find
from clew.scope import Patterns
from clew.seeds import seed_url
from clew.settings import Settings
from clew.store import urls
from clew.store.database import Store
from clew.store.listings import NO_ANSWER, SORTABLE, STATUS_FILTER, page_row, page_rows
from clew.urls import WEB_PREFIXES, split
from clew.web.job import Job
from clew.web.orders import MAX_URL_LENGTH, Invalid, number
from clew.web.wording import all_without_commands, without_commands

DEFAULT_ROWS = 50
MAX_ROWS = 1000
MAX_OFFSET = 10**12

_SUFFIXES = (*MimeTypes().types_map[True], ".php", ".asp", ".aspx", ".jsp", ".cgi", ".cfm", ".shtml", ".xhtml", ".md")


def pages(job: Job, query: Mapping[str, str]) -> dict[str, Any]:
    """One slice of the table of pages. A `sort` that starts with "-" is descending."""
    sort, status, (limit, offset) = query.get("sort", ""), query.get("status", ""), limit_and_offset(query)
    if sort and sort.removeprefix("-") not in SORTABLE:
        raise Invalid({"sort": f"Sort must be one of {', '.join(SORTABLE)}."})
    if status and not re.fullmatch(STATUS_FILTER, status):
        raise Invalid({"status": f'Status must be one like 404 or 4xx, or "{NO_ANSWER}" for no answer.'})
    with job.opened() as (store, _):
        total, rows = page_rows(store, query.get("q", ""), sort, limit, offset, status)
        return {"total": total, "limit": limit, "offset": offset, "pages": [row._asdict() for row in rows]}


def why(job: Job, query: Mapping[str, str]) -> dict[str, Any]:
    """All that is known of one URL, named by `url` or by the `id` of a row of pages."""
    text, (limit, offset) = query.get("url", "").strip(), limit_and_offset(query)
    id = number(query, "id", None, 1, MAX_OFFSET)
    if id is None and not 0 < len(text) <= 10 * MAX_URL_LENGTH:
        raise Invalid({"url": "Give a URL, or a path on the site."})
    with job.opened() as (store, settings):
        if id and id > urls.newest(store):
            raise NotFound("This crawl has no such page.")
        try:
            text = text and _typed_url(store, settings, text)
            id = id or find(store, settings, text)
            found = explain_seen(store, settings, id) if id else explain_unseen(store, settings, text, Hooks())
        except UsageError as error:
            raise Invalid({"url": without_commands(str(error))}) from None
        row, end = (page_row(store, id), Hops(store).of(id)[-1]) if id else (None, None)
        is_fetched = bool(end and end.fate == Fate.DOWNLOADED and (end.status or 0) < 300)
        in_scope = found.url.startswith(WEB_PREFIXES) and Patterns(store.meta.scope).match(split(found.url))
        count_in, sources = links_into(store, id, limit, offset) if id else (0, [])
        count_out, targets = links_out_of(store, id, limit, offset) if id else (0, [])
    return asdict(found) | {
        "details": all_without_commands(found.details),
        "fetchable": job.own and in_scope and not is_fetched and found.rule not in ("robots", "length"),
        "page": row and row._asdict(),
        "limit": limit,
        "offset": offset,
        "links_in": {"total": count_in, "urls": sources},
        "links_out": {"total": count_out, "links": [{"kind": k.name.lower(), **to._asdict()} for k, to in targets]},
    }


def _typed_url(store: Store, settings: Settings, text: str) -> str:
    """Resolve typed text to a URL. Text without a host is relative to the seed.

    "about.html" or "v1.2/notes" could be a host or a path. The form that the crawl has seen wins. If it has seen
    neither, text with a file suffix is a path.
    """
    if not text.isprintable() or re.match(r"//|\W?[a-z][a-z0-9+.-]*:", text, re.I):
        return text
    relative = urljoin(settings.seed[0], text)
    with suppress(UsageError):
        seed_url(text)
        is_file = re.split("[?#]", text)[0].lower().endswith(_SUFFIXES) and not re.search(r"/|^www\.|^\[|:\d", text)
        if find(store, settings, text) or not (is_file or find(store, settings, relative)):
            return text
    return relative


def limit_and_offset(query: Mapping[str, str]) -> tuple[int, int]:
    return number(query, "limit", DEFAULT_ROWS, 1, MAX_ROWS), number(query, "offset", 0, 0, MAX_OFFSET)
