"""The lists behind the figures. The HTML report shows the start of each, and the web app any slice."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from clew.reports import figures as site
from clew.reports.answers import trap_groups, trap_urls
from clew.reports.audit import Audit
from clew.reports.figures import Figures
from clew.reports.gaps import gap_urls
from clew.reports.health import Health
from clew.reports.links import Graph
from clew.reports.unchecked import unchecked_urls
from clew.settings import Settings
from clew.store import anchors, listings, urls
from clew.store.database import Store
from clew.store.figures import untitled


@dataclass
class Crawl:
    """What the lists are read from. Its graph takes a pass over every link, so it is made only if one needs it."""

    store: Store
    settings: Settings
    known: Graph | None = None

    @cached_property
    def graph(self) -> Graph:
        return self.known or Graph(self.store)


class Listing(NamedTuple):
    title: str
    note: str
    shape: str  # of its items, as the macro `item` in parts.html knows them
    items: Callable[[Crawl, str], Iterable[Any]]  # the text picks one list of several, such as a family's URLs
    total: Callable[[Figures], int] | None = None  # a finding has one, and is a section of the report


class Stretch(NamedTuple):
    """Some items of a list."""

    name: str
    listing: Listing
    items: list[Any]
    total: int


def _trap_urls(crawl: Crawl, name: str) -> Iterable[str]:
    groups = trap_urls(crawl.store, trap_groups(crawl.store))
    return (url for group, members in groups if name == (group.family or group.rule) for url in members)


def _anchor_holders(crawl: Crawl, url: str) -> Iterable[str]:
    for _, page, links in anchors.fragments(crawl.store):
        alike = {(target, fragment) for target, fragment in links if url.endswith(f"#{fragment}")}
        if any(url == f"{urls.get(crawl.store, target).url}#{fragment}" for target, fragment in alike):
            yield page


def _audited(crawl: Crawl, kind: str) -> Iterable[str]:
    found = Audit(crawl.graph, crawl.settings).findings()
    return (url for each in found if each["kind"] == kind for url in each["urls"])


LISTS = {
    "broken": Listing(
        "Broken links",
        "Each with the pages that link to it.",
        "link",
        lambda crawl, _: crawl.graph.bad_links(),
        lambda figures: figures.links.broken,
    ),
    "unverified": Listing(
        "Unverified links",
        "The crawler could not tell whether these work for a visitor.",
        "link",
        lambda crawl, _: crawl.graph.bad_links(Health.UNVERIFIED),
        lambda figures: figures.links.unverified,
    ),
    "broken-anchors": Listing(
        "Broken anchors",
        "The page works, but has nothing with that id.",
        "anchor",
        lambda crawl, _: crawl.graph.anchors.bad_links(),
        lambda figures: figures.anchors.broken,
    ),
    "unverified-anchors": Listing(
        "Unverified anchors",
        "The page's HTML lacks the id, but a script may add it.",
        "anchor",
        lambda crawl, _: crawl.graph.anchors.bad_links(Health.UNVERIFIED),
        lambda figures: figures.anchors.unverified,
    ),
    "unchecked": Listing(
        "Unchecked links",
        "The crawl never requested these.",
        "reason",
        lambda crawl, _: unchecked_urls(crawl.graph, crawl.settings),
        lambda figures: figures.links.unchecked,
    ),
    "failed": Listing(
        "Failed fetches",
        "Pages and files that answered with an error, or not at all.",
        "reason",
        lambda crawl, _: listings.failed_fetches(crawl.store),
        lambda figures: figures.fetches.failed,
    ),
    "redirects": Listing(
        "Redirect chains",
        "Each from its first URL to its last.",
        "chain",
        lambda crawl, _: site.redirect_chains(crawl.store),
        lambda figures: figures.redirect_chains,
    ),
    "duplicates": Listing(
        "Duplicate groups",
        "Each original, then its duplicates.",
        "original",
        lambda crawl, _: site.duplicate_groups(crawl.store),
        lambda figures: figures.duplicate_groups,
    ),
    "repeated": Listing(
        "Repeated titles",
        "Each with the pages that share it.",
        "title",
        lambda crawl, _: site.repeated_titles(crawl.store),
        lambda figures: figures.repeated_titles,
    ),
    "untitled": Listing(
        "Missing titles",
        "HTML pages with no title, or an empty one.",
        "url",
        lambda crawl, _: untitled(crawl.store),
        lambda figures: figures.missing_titles,
    ),
    "unanswered": Listing(
        "Could not be fetched",
        "They gave no answer, or none that could be used.",
        "reason",
        lambda crawl, _: listings.unanswered(crawl.store),
    ),
    "left-out": Listing(
        "Left out",
        "The figures miss these, wholly or in part. Their kind:",
        "reason",
        lambda crawl, kind: gap_urls(crawl.store, crawl.settings, kind),
    ),
    "copies": Listing(
        "Duplicates", "Pages that repeat this one:", "url", lambda crawl, url: listings.duplicates_of(crawl.store, url)
    ),
    "titled": Listing(
        "One title",
        "Pages with the title of this one:",
        "url",
        lambda crawl, url: listings.titled_like(crawl.store, url),
    ),
    "holders": Listing("Links to one anchor", "Pages that link to this:", "url", _anchor_holders),
    "audit": Listing("Audit", "The URLs of this finding:", "url", _audited),
    "traps": Listing("Trap URLs", "None of these was downloaded. Their rule or family:", "url", _trap_urls),
}


def heads(crawl: Crawl, figures: Figures, limit: int) -> list[Stretch]:
    """The first items of each finding."""
    return [
        Stretch(name, listing, list(islice(listing.items(crawl, ""), limit)), listing.total(figures))
        for name, listing in LISTS.items()
        if listing.total
    ]


def stretch(crawl: Crawl, name: str, of: str, limit: int, offset: int) -> Stretch:
    items, total = [], 0
    for total, item in enumerate(LISTS[name].items(crawl, of), 1):
        if offset < total <= offset + limit:
            items.append(item)
    return Stretch(name, LISTS[name], items, total)
