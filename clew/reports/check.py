"""What a link check found, and whether it passes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from clew.archives.archive import Archive
from clew.archives.built import BuiltSite
from clew.errors import ClewError, UsageError
from clew.reports.answers import shortfalls
from clew.reports.faults import Fault, located
from clew.reports.gaps import gaps
from clew.reports.health import BadLink, Health
from clew.reports.links import Graph
from clew.reports.unchecked import Unchecked, unchecked
from clew.scope import Patterns
from clew.settings import Settings
from clew.store import checks
from clew.store.database import Store
from clew.store.figures import unrendered_hosts
from clew.store.progress import State
from clew.urls import split

_ASSUMED = "It was assumed that the host adds .html to links such as {}, as most do. If not, add --no-clean-urls."
_ENDINGS = {
    State.PAUSED: "It was paused. Run the same command again to resume.",
    State.LIMITED: "It stopped at a limit. Raise that and run again.",
}


@dataclass(frozen=True)
class Check:
    """The findings. Each list of links holds anchors too, whose URLs have their fragments."""

    pages: int
    checked: int  # links and anchors that work or are broken
    faults: list[Fault]
    ignored: list[BadLink]  # faults that a pattern set aside
    unverified: list[BadLink]
    unchecked: list[Unchecked]
    unchecked_anchors: int
    cautions: list[str]  # sentences on what was assumed, or read only in part
    unfinished: list[str]  # sentences on why there may be more faults

    @property
    def passed(self) -> bool:
        return not (self.faults or self.unfinished)


class Ignored:
    """Patterns as --deny takes them. They may also hold a fragment, or be any part of a URL but its path's start."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._globs, self._patterns = [], []
        for pattern in patterns:
            if not isinstance(pattern, str) or not pattern.strip():
                raise UsageError('--ignore takes a pattern, such as "/old/", "example.com" or "/page.html#anchor".')
            start = "^(?:[^/]*//[^/]*)" if pattern.startswith("/") else ""
            self._globs.append(re.compile(start + ".*".join(map(re.escape, pattern.strip("*").split("*")))))
            with suppress(UsageError):
                self._patterns += [Patterns([pattern])] * ("#" not in pattern)

    def match(self, url: str) -> bool:
        found = any(glob.search(form) for glob in self._globs for form in (url, unquote(url)))
        return found or any(each.match(split(url)) for each in self._patterns)


def findings(
    store: Store, settings: Settings, archive: Archive | None, ignored: Ignored, failure: ClewError | None
) -> Check:
    """`failure` is what stopped the crawl, if anything did."""
    graph, site = Graph(store), archive if isinstance(archive, BuiltSite) else None
    assumed = [_ASSUMED.format(site.assumed)] if site and site.assumed else []
    links, anchors, groups = graph.counts, graph.anchors, unchecked(graph, settings)
    broken, unverified = (
        [*graph.bad_links(health), *anchors.bad_links(health)] for health in (Health.BROKEN, Health.UNVERIFIED)
    )
    return Check(
        pages=store.meta.pages,
        checked=links.checked + anchors.counts.working + anchors.counts.broken,
        faults=located([link for link in broken if not ignored.match(link.url)], site),
        ignored=[link for link in broken if ignored.match(link.url)],
        unverified=[link for link in unverified if not ignored.match(link.url)],
        unchecked=groups,
        unchecked_anchors=anchors.counts.unchecked,
        cautions=[*assumed, *shortfalls(store, gaps(store, settings))],
        unfinished=list(_unfinished(store, settings, ignored, failure)),
    )


def _unfinished(store: Store, settings: Settings, ignored: Ignored, failure: ClewError | None) -> Iterator[str]:
    if ending := str(failure) if failure else _ENDINGS.get(State(store.meta.state)):
        yield ending
    for urls, trouble in (
        (checks.unread(store), "could not be read, so links may have been missed"),
        (checks.forbidden_from_the_start(store), "may not be crawled, so only seeds were read: add --ignore-robots"),
    ):
        if urls := [url for url in urls if not ignored.match(url)]:
            more = f" and {len(urls) - 1:,} more of the site's pages" if len(urls) > 1 else ""
            yield f"{urls[0]}{more} {trouble}."
    for host in unrendered_hosts(store) if settings.render != "never" else ():
        yield f"{host} looks like a JavaScript app, and no browser could run it: install one, or add --render never."
