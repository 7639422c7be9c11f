"""The crawl that --restart set aside, as a cache: its pages are revalidated, or reused if young enough."""

import time
from dataclasses import replace

from clew.models import Response

# These describe the stored body or a connection. Many servers put a default Content-Type on a 304.
_NOT_UPDATED = frozenset(
    {"content-encoding", "content-length", "content-range", "content-type"}
    | {"connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"}
)


def is_younger(earlier: Response, seconds: float) -> bool:
    return 0 <= time.time() - (earlier.fetched_at or 0) < seconds


def conditions(earlier: Response) -> list[tuple[str, str]]:
    """The headers that ask for a page only if it has changed."""
    pairs = ("If-None-Match", earlier.header("etag")), ("If-Modified-Since", earlier.header("last-modified"))
    return [(name, value) for name, value in pairs if value and value.isascii() and value.isprintable()]


def revalidated(earlier: Response, answer: Response) -> Response:
    """The earlier page, with the headers of the 304 that confirmed it (RFC 9111, 3.2)."""
    hop_by_hop = {name.strip() for name in (answer.header("connection") or "").lower().split(",")}
    updated = {name for name, _ in answer.headers} - hop_by_hop - _NOT_UPDATED
    headers = [pair for pair in earlier.headers if pair[0] not in updated]
    headers += [pair for pair in answer.headers if pair[0] in updated]
    page = replace(earlier, headers=tuple(headers), revalidated=True)
    page.fetched_at, page.load_time, page.private = answer.fetched_at, answer.load_time, answer.private
    return page
