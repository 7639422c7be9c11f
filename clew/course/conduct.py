"""What a log shows without a corpus: its runs, and the requests that were repeated, out of scope or too soon."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import pairwise
from math import inf
from statistics import median
from typing import Any

from clew import edition
from clew.archives.archive import web_url
from clew.course.logs import Fetch
from clew.scope import Patterns
from clew.urls import Address, split

MIN_DELAY_SHARE = 0.9  # below 1, because a log's times are not exactly when the requests were sent
MIN_RESTART_SECONDS = 1.0  # what restarting a crawler adds to the usual gap between two requests
MAX_EXAMPLES = 3


@cache
def address_of(url: str) -> Address:
    """The parts of a logged URL. All are empty unless it is an http or https URL."""
    return split(web_url(url) or "")


def is_inside(url: str, scope: Patterns) -> bool:
    return bool(address_of(url).host and scope.match(address_of(url)))


def runs_of(fetches: Sequence[Fetch]) -> list[Sequence[Fetch]]:
    """Split a log into runs. A new run starts with a seed after a pause, and refetches a seed of the previous run."""
    gaps = [abs(b.time - a.time) if a.time and b.time else 0 for a, b in pairwise(fetches)]
    pause = MIN_RESTART_SECONDS + median(gaps or [0])
    seeds = {url.rstrip("/") for url in (*edition.SEEDS, fetches[0].url)}
    starts, launch, fetched_at = [0], 0, dict[str, int]()
    for at, fetch in enumerate(fetches):
        if at and fetch.is_first:
            starts.append(at)
        elif fetch.url.rstrip("/") in seeds:
            if at and gaps[at - 1] > pause:
                launch = at
            # A resumed run may ask again for the last URL before the pause.
            if starts[-1] <= fetched_at.get(fetch.url, -1) < launch - 1:
                starts.append(launch)
            if not fetch.may_be_retried:
                fetched_at[fetch.url] = at
    return [fetches[start:end] for start, end in pairwise([*starts, len(fetches)])]


def repeats(fetches: Iterable[Fetch], page_of: Callable[[str], str]) -> list[str]:
    """The URLs of the requests for a page that was fetched before. `page_of` names a URL's page in any spelling."""
    fetched, urls = set(), []
    for fetch in fetches:
        if page_of(fetch.url) in fetched:
            urls.append(fetch.url)
        elif not fetch.may_be_retried:
            fetched.add(page_of(fetch.url))
    return urls


def too_soon(fetches: Iterable[Fetch], delay: float) -> list[str] | None:
    """The URLs requested within `delay` of the previous request to the same host. None if the log has no times."""
    timed = sorted((fetch.time, fetch.url) for fetch in fetches if fetch.time is not None)
    latest, urls = dict[str, float](), []
    for time, url in timed:
        host = address_of(url).host
        if host and time - latest.get(host, -inf) < delay * MIN_DELAY_SHARE:
            urls.append(url)
        latest[host] = time
    return urls if timed else None


def grouped(named: Iterable[tuple[str, str]]) -> list[dict[str, Any]]:
    """Group (name, URL) pairs by name, the largest group first."""
    groups = defaultdict(list)
    for name, url in named:
        groups[name].append(url)
    ranked = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    return [{"name": name, "urls": len(urls), "examples": urls[:MAX_EXAMPLES]} for name, urls in ranked]
