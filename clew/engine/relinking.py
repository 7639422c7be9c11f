"""The hook for an edited `extract_next_links` in crawler.py."""

from collections.abc import Callable, Sequence
from typing import Any

from clew.models import FOLLOWED, KIND_MASK, MALFORMED, Link, LinkKind, Outcome
from clew.store.anchors import pack_labels
from clew.urls import resolve


def relink(outcome: Outcome, extract_next_links: Callable[[dict[str, Any]], Sequence[str]]) -> None:
    """Replace a page's followed links with those that the user's function returns."""
    response, page = outcome.response, outcome.page
    if not page:
        return
    url_data = {
        "url": response.url,
        "content": response.body or b"",
        "http_code": response.status,
        "content_type": response.header("content-type"),
        "size": response.size,
        "is_redirected": bool(response.final_url),
        "final_url": response.final_url,
    }
    parsed = {link[0]: link for link in reversed(page.links) if link[1] & KIND_MASK in FOLLOWED}
    found: dict[str, Link] = {}
    for written in extract_next_links(url_data):
        url = resolve(response.final_url or response.url, written)
        link = (url, LinkKind.ANCHOR, 1) if url else (written, LinkKind.ANCHOR | MALFORMED, 1)
        found[link[0]] = parsed.get(url or "", link)
    page.links = [*found.values(), *(link for link in page.links if link[1] & KIND_MASK not in FOLLOWED)]
    if outcome.anchors:
        outcome.anchors = outcome.anchors[0], *pack_labels(page.links, page.hyperlinks, True)
