"""What a log shows without a corpus: its runs, its repeated requests, and those that came too soon."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median

from clew import edition
from clew.course.logs import Fetch

MIN_DELAY_SHARE = 0.9  # below 1, because a log's times are not exactly when the requests were sent
MIN_RESTART_SECONDS = 1.0  # what restarting a crawler adds to the usual gap between two requests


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


def repeated(fetches: Iterable[Fetch], pages: Iterable[str]) -> Iterator[Fetch]:
    """The requests for a page that was fetched before. `pages` names each request's page, whatever its spelling."""
    fetched = set()
    for fetch, page in zip(fetches, pages, strict=True):
        if page in fetched:
            yield fetch
        if not fetch.may_be_retried:
            fetched.add(page)


def too_soon(fetches: Iterable[Fetch], hosts: Iterable[str], delay: float) -> list[Fetch] | None:
    """The requests made within `delay` of the previous one to the same host. None if the log has no times."""
    timed = [(host, fetch.time, fetch) for fetch, host in zip(fetches, hosts, strict=True) if fetch.time is not None]
    pairs = pairwise(sorted(timed, key=lambda each: each[:2]))
    early = [
        fetch for (a, time, _), (b, later, fetch) in pairs if a == b != "" and later - time < delay * MIN_DELAY_SHARE
    ]
    return early if timed else None
