"""Reviewing a crawl from its log alone. With no pages to read, traps can only be guessed from their URLs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from clew.archives.record import course_key
from clew.course.conduct import repeated, too_soon
from clew.course.grades import group_lines
from clew.course.grading import grouped
from clew.course.logs import Fetch
from clew.reports.text import heading
from clew.rules import DEFAULT_RULES
from clew.scope import Patterns
from clew.traps.families import families_of, title
from clew.urls import WEB_PREFIXES, Address, normalise, split

MIN_TRAP_URLS = 100  # even a careful crawler fetches some URLs of a trap before detecting it
# A parameter that so many pages take selects a view; on fewer it may name an article, as ?id=7 does.
MIN_VIEW_PATHS = 10
MAX_SHOWN_GROUPS = 10  # groups in each list but the traps

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(19|20)\d\d"
_DATE = re.compile(rf"/({_YEAR}([-/]\d\d?){{1,2}}|{_MONTH}-{_YEAR})/?(\?|$)|={_YEAR}(-\d\d|&m\w*=)", re.I)


def review(agent: str, fetches: Sequence[Fetch], scope: Patterns, delay: float) -> Iterator[str]:
    """The lines of one crawler's review."""
    normal = {fetch.url: normalise(fetch.url) or "" for fetch in fetches}
    web = {url: split(its) for url, its in normal.items() if its.startswith(WEB_PREFIXES)}
    inside = {url: address for url, address in web.items() if scope.match(address)}
    hosts = {url: web[url].host if url in web else "" for url in normal}
    pages = {fetch.url.partition("#")[0] for fetch in fetches if fetch.url in inside and fetch.status in (None, 200)}
    yield from heading(f"{agent}: {len(fetches):,} requests, {len(pages):,} unique pages")

    addresses = [*{course_key(address.url): address for address in inside.values()}.values()]
    traps = _likely_traps(addresses)
    yield from heading(f"Likely traps: {len(traps):,} URLs", "Judged by shape alone. Open the examples to be sure.")
    yield from group_lines(grouped((name, url) for url, name in traps.items()))
    others = ((title(families_of(address.url)[1]), address.url) for address in addresses if address.url not in traps)
    yield from heading("The largest other families", "A family whose pages are empty or all alike is a trap too.")
    yield from group_lines(grouped(others)[:MAX_SHOWN_GROUPS])

    repeats = repeated(fetches, (course_key(normal[fetch.url] or fetch.url) for fetch in fetches))
    early = too_soon(fetches, (hosts[fetch.url] for fetch in fetches), delay)
    outside = (fetch for fetch in fetches if fetch.url not in inside)
    for name, found in (("Repeats", repeats), ("Out of scope", outside), ("Too soon", early)):
        by_host = [(hosts[fetch.url] or "not a web URL", fetch.url) for fetch in found or ()]
        yield from heading(f"{name}: {'unknown, as the log has no times' if found is None else len(by_host)}")
        yield from group_lines(grouped(by_host)[:MAX_SHOWN_GROUPS])
    errors = [(f"status {fetch.status}", fetch.url) for fetch in fetches if (fetch.status or 0) >= 400]
    yield from heading(f"Errors: {len(errors) if fetches[0].status is not None else 'unknown, with no statuses'}")
    yield from group_lines(grouped(errors))

    subdomains = Counter(split(normalise(url) or url).host for url in pages)
    yield from heading(f"Subdomains: {len(subdomains)}", "Unique pages of each, by the URL that was requested.")
    yield from (f"{host}, {count}" for host, count in sorted(subdomains.items()))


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
