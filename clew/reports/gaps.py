"""What a crawl missed, or read only in part: failures, and every limit that cut something."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from clew.models import CLEAN_URL, LOOKALIKE
from clew.parsing.robots import MAX_BYTES as MAX_ROBOTS_BYTES
from clew.settings import Settings
from clew.store import listings, robots
from clew.store.database import Store

MAX_EXAMPLES = 10  # how many of a gap's URLs are named

_LIMITS = {  # by the cause of a failure
    "too-large": "exceeded the limit on size",
    "timeout": "exceeded the limit on time",
    "too-many-redirects": "looped or exceeded the limit on redirects",
    LOOKALIKE: "would get the one page that is served for any address",
    CLEAN_URL: "would work only on a server that adds .html",
}
_WORDS = {  # by kind: what is counted, and what is said of it
    "server-error": ("URL", "in scope gave a server error, and may work later"),
    "cut": ("page", "exceeded a limit, and could be kept only in part"),
    "partly-rendered": ("page", "could not be rendered in full"),
    "sitemap": ("sitemap", "could not be read in full"),
    "robots": ("robots.txt file", "exceeded the limit on size"),
}
NOT_FAILURES = frozenset(_WORDS)  # the kinds that a crawl's count of failed pages leaves out


@dataclass(frozen=True)
class Gap:
    """URLs that the figures leave out, wholly or partly, for one kind of reason."""

    kind: str  # a key of _WORDS, or the cause of a failure
    summary: str  # a sentence
    count: int
    urls: dict[str, str]  # the first MAX_EXAMPLES, each with its reason


def gaps(store: Store, settings: Settings) -> list[Gap]:
    return [_gap(kind, rows) for kind, rows in groupby(_rows(store, settings), lambda row: row[0])]


def gap_urls(store: Store, settings: Settings, kind: str) -> Iterator[tuple[str, str]]:
    """Every URL of one gap, with its reason."""
    return ((url, reason) for its_kind, url, reason in _rows(store, settings) if its_kind == kind)


def _rows(store: Store, settings: Settings) -> Iterator[tuple[str, str, str]]:
    yield from listings.page_gaps(store)
    if settings.live:
        yield from listings.sitemap_gaps(store)
        for origin in robots.origins(store, least_bytes=MAX_ROBOTS_BYTES):
            yield "robots", f"{origin}/robots.txt", f"only its first {MAX_ROBOTS_BYTES:,} bytes were read"


def _gap(kind: str, rows: Iterator[tuple[str, str, str]]) -> Gap:
    first = list(islice(rows, MAX_EXAMPLES))
    count = len(first) + sum(1 for _ in rows)
    unit, said = _WORDS.get(kind) or ("URL", f"in scope {_LIMITS.get(kind, 'could not be fetched')} ({kind})")
    return Gap(kind, f"{count:,} {unit}{'s' * (count != 1)} {said}.", count, {url: reason for _, url, reason in first})
