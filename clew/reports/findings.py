"""The lists behind the figures. The HTML report shows the start of each, and the web app any slice."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from clew.reports.answers import trap_groups
from clew.reports.audit import Audit
from clew.reports.gaps import gap_rows
from clew.reports.health import Health
from clew.reports.hops import Hops
from clew.reports.report import Figures, Report
from clew.reports.unchecked import unchecked_urls
from clew.store import anchors, figures, listings, urls
from clew.store.database import Store


class Listing(NamedTuple):
    title: str
    note: str
    shape: str  # of its items, as the macro `item` in parts.html knows them
    figure: str = ""  # the attribute of Figures that counts its items. A list with one is a section of the report

    def total(self, counts: Figures) -> int:
        return int(attrgetter(self.figure)(counts))


class Stretch(NamedTuple):
    """Some items of a list."""

    name: str
    listing: Listing
    items: list[Any]
    total: int


LISTS = {
    "broken": Listing("Broken links", "Each with the pages that link to it.", "link", "links.broken"),
    "unverified": Listing(
        "Unverified links", "The crawler could not tell whether these work for a visitor.", "link", "links.unverified"
    ),
    "broken-anchors": Listing(
        "Broken anchors", "The page works, but has nothing with that id.", "anchor", "anchors.broken"
    ),
    "unverified-anchors": Listing(
        "Unverified anchors", "The page's HTML lacks the id, but a script may add it.", "anchor", "anchors.unverified"
    ),
    "unchecked": Listing("Unchecked links", "The crawl never requested these.", "reason", "links.unchecked"),
    "failed": Listing(
        "Failed fetches", "Pages and files that answered with an error, or not at all.", "reason", "fetches.failed"
    ),
    "redirects": Listing("Redirect chains", "Each from its first URL to its last.", "chain", "redirect_chains"),
    "duplicates": Listing("Duplicate groups", "Each original, then its duplicates.", "original", "duplicate_groups"),
    "repeated": Listing("Repeated titles", "Each with the pages that share it.", "title", "repeated_titles"),
    "untitled": Listing("Missing titles", "HTML pages with no title, or an empty one.", "url", "missing_titles"),
    "unanswered": Listing("Could not be fetched", "They gave no answer, or none that could be used.", "reason"),
    "left-out": Listing("Left out", "The figures miss these, wholly or in part. Their kind:", "reason"),
    "copies": Listing("Duplicates", "Pages that repeat this one:", "url"),
    "titled": Listing("One title", "Pages with the title of this one:", "url"),
    "holders": Listing("Links to one anchor", "Pages that link to this:", "url"),
    "audit": Listing("Audit", "The URLs of this finding:", "url"),
    "traps": Listing("Trap URLs", "None of these was downloaded. Their rule or family:", "url"),
}


def items(report: Report, name: str, of: str = "") -> Iterable[Any]:
    """The items of one of LISTS. `of` picks one list of several, such as a family's URLs."""
    store, settings = report.store, report.settings
    sources: dict[str, Callable[[], Iterable[Any]]] = {
        "broken": lambda: report.graph.bad_links(),
        "unverified": lambda: report.graph.bad_links(Health.UNVERIFIED),
        "broken-anchors": lambda: report.graph.anchors.bad_links(),
        "unverified-anchors": lambda: report.graph.anchors.bad_links(Health.UNVERIFIED),
        "unchecked": lambda: unchecked_urls(report.graph, settings),
        "failed": lambda: figures.failed_fetches(store),
        "redirects": lambda: Hops(store).chains(),
        "duplicates": lambda: figures.duplicate_groups(store),
        "repeated": lambda: figures.repeated_titles(store),
        "untitled": lambda: figures.untitled(store),
        "unanswered": lambda: listings.unanswered(store),
        "left-out": lambda: ((url, reason) for kind, url, reason in gap_rows(store, settings) if kind == of),
        "copies": lambda: figures.duplicates_of(store, of),
        "titled": lambda: figures.titled_like(store, of),
        "holders": lambda: _anchor_holders(store, of),
        "audit": lambda: Audit(report.graph, settings).urls(of),
        "traps": lambda: _trap_urls(store, of),
    }
    return sources[name]()


def _trap_urls(store: Store, name: str) -> Iterator[str]:
    for group, members in zip(trap_groups(store), figures.trap_urls(store), strict=True):
        if name == (group.family or group.rule):
            yield from members


def _anchor_holders(store: Store, url: str) -> Iterator[str]:
    for _, page, links in anchors.fragments(store):
        alike = {(target, fragment) for target, fragment in links if url.endswith(f"#{fragment}")}
        if any(url == f"{urls.get(store, target).url}#{fragment}" for target, fragment in alike):
            yield page


def heads(report: Report, limit: int) -> Iterator[Stretch]:
    """The first items of each list that is a section of the report."""
    for name, listing in LISTS.items():
        if listing.figure:
            yield Stretch(name, listing, list(islice(items(report, name), limit)), listing.total(report.figures))


def stretch(report: Report, name: str, of: str, limit: int, offset: int) -> Stretch:
    shown, total = [], 0
    for total, item in enumerate(items(report, name, of), 1):
        if offset < total <= offset + limit:
            shown.append(item)
    return Stretch(name, LISTS[name], shown, total)
