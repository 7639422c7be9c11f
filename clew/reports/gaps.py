"""What a crawl missed, or read only in part: failures, and every limit that cut something."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from clew.models import CLEAN_URL, LOOKALIKE
from clew.parsing.robots import MAX_BYTES as MAX_ROBOTS_BYTES
from clew.settings import Settings
from clew.store import listings, robots
from clew.store.database import Store
from clew.store.figures import MAX_EXAMPLES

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
    "sitemap": ("sitemap", "could not be read, or only in part"),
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


def gaps(store: Store, settings: Settings) -> Iterator[Gap]:
    for kind, rows in groupby(gap_rows(store, settings), lambda row: row[0]):
        first = list(islice(rows, MAX_EXAMPLES))
        count = len(first) + sum(1 for _ in rows)  # noqa: B031 (it counts the rest)
        unit, said = _WORDS.get(kind) or ("URL", f"in scope {_LIMITS.get(kind, 'could not be fetched')} ({kind})")
        yield Gap(kind, f"{count:,} {unit}{'s' * (count != 1)} {said}.", count, {url: why for _, url, why in first})


def gap_rows(store: Store, settings: Settings) -> Iterator[tuple[str, str, str]]:
    """Every URL of every gap: its kind, the URL and the reason."""
    yield from listings.gaps(store, with_sitemaps=settings.live)
    for origin in robots.origins(store, least_bytes=MAX_ROBOTS_BYTES) if settings.live else ():
        yield "robots", f"{origin}/robots.txt", f"only its first {MAX_ROBOTS_BYTES:,} bytes were read"
