"""Reviewing a crawl from its log alone. With no pages to read, traps can only be guessed from their URLs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from clew.archives.record import course_key
from clew.course.conduct import address_of, grouped, is_inside, repeats, too_soon
from clew.course.grades import group_lines
from clew.course.logs import Fetch
from clew.reports.text import heading
from clew.rules import DEFAULT_RULES
from clew.scope import Patterns
from clew.traps.families import families_of, title
from clew.urls import Address

MIN_TRAP_URLS = 100  # even a careful crawler fetches some URLs of a trap before detecting it
# A parameter that so many pages take selects a view; on fewer it may name an article, as ?id=7 does.
MIN_VIEW_PATHS = 10
MAX_SHOWN_GROUPS = 10  # groups in each list but the traps

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(19|20)\d\d"
_DATE = re.compile(rf"/({_YEAR}([-/]\d\d?){{1,2}}|{_MONTH}-{_YEAR})/?(\?|$)|={_YEAR}(-\d\d|&m\w*=)", re.I)


def review(agent: str, fetches: Sequence[Fetch], scope: Patterns, delay: float) -> Iterator[str]:
    """The lines of one crawler's review."""
    inside = [fetch for fetch in fetches if is_inside(fetch.url, scope)]
    pages = {fetch.url.partition("#")[0] for fetch in inside if fetch.status in (None, 200)}
    yield from heading(f"{agent}: {len(fetches):,} requests, {len(pages):,} unique pages")

    addresses = [*{_page_of(fetch.url): address_of(fetch.url) for fetch in inside}.values()]
    traps = _likely_traps(addresses)
    yield from heading(f"Likely traps: {len(traps):,} URLs", "Judged by shape alone. Open the examples to be sure.")
    yield from group_lines(grouped((name, url) for url, name in traps.items()))
    others = ((title(families_of(address.url)[1]), address.url) for address in addresses if address.url not in traps)
    yield from heading("The largest other families", "A family whose pages are empty or all alike is a trap too.")
    yield from group_lines(grouped(others)[:MAX_SHOWN_GROUPS])

    outside = [fetch.url for fetch in fetches if not is_inside(fetch.url, scope)]
    faults = {"Repeats": repeats(fetches, _page_of), "Out of scope": outside, "Too soon": too_soon(fetches, delay)}
    for name, urls in faults.items():
        by_host = grouped((address_of(url).host or "not a web URL", url) for url in urls or ())
        yield from heading(f"{name}: {'unknown, as the log has no times' if urls is None else len(urls)}")
        yield from group_lines(by_host[:MAX_SHOWN_GROUPS])
    errors = [(f"status {fetch.status}", fetch.url) for fetch in fetches if (fetch.status or 0) >= 400]
    yield from heading(f"Errors: {len(errors) if fetches[0].status is not None else 'unknown, with no statuses'}")
    yield from group_lines(grouped(errors))

    subdomains = Counter(address_of(url).host for url in pages)
    yield from heading(f"Subdomains: {len(subdomains)}", "Unique pages of each, by the URL that was requested.")
    yield from (f"{host}, {count}" for host, count in sorted(subdomains.items()))


def _page_of(url: str) -> str:
    return course_key(address_of(url).url or url)


def _likely_traps(addresses: Sequence[Address]) -> dict[str, str]:
    """Map each suspect URL to the name of its trap: its narrowest family with enough URLs suspect for one reason."""
    known = {_place(address, address.parameters) for address in addresses}
    with_queries = {(families_of(address.url)[1], address.path) for address in addresses if address.query}
    paths = Counter(family for family, _ in with_queries)
    reasons = {}
    for address in addresses:
        pairs = address.parameters
        # A listing's next page may be the only way to its older articles.
        shorter = (_place(address, {*pairs} - {pair}) for pair in pairs if "page" not in pair[0].lower())
        is_view = len(pairs) > 1 or (pairs and paths[families_of(address.url)[1]] >= MIN_VIEW_PATHS)
        if rule := next((rule for rule in DEFAULT_RULES if rule.trap and rule.check(address)), None):
            reasons[address.url] = f"Clew's rule {rule.name} refuses them"
        elif _DATE.search(address.target):
            reasons[address.url] = "they step through dates, as a calendar does"
        elif is_view and not known.isdisjoint(shorter):
            reasons[address.url] = "each adds a parameter to another URL, as revisions, filters and sort orders do"
    traps: dict[str, str] = {}
    for width in (1, 2):
        names = {url: f"{title(families_of(url)[width])}: {why}" for url, why in reasons.items() if url not in traps}
        sizes = Counter(names.values())
        traps |= {url: name for url, name in names.items() if sizes[name] >= MIN_TRAP_URLS}
    return traps


def _place(address: Address, parameters: Iterable[tuple[str, str]]) -> tuple[object, ...]:
    return address.host, address.path.rstrip("/"), frozenset(parameters)
