"""The sections of a site, by URL, and a sample of each one's pages."""

import re
from bisect import insort
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

from xxhash import xxh3_64_intdigest

MAX_DEPTH = 4  # of folders below the host


def folders_of(url: str) -> tuple[str, ...]:
    """The host and the folders that hold a page, the widest first. A script with a query counts as a folder."""
    path, question_mark, _ = url.partition("://")[2].partition("?")
    return _folders_above(path + question_mark if question_mark else path[: path.rfind("/") + 1])


@lru_cache(16)  # pages come in the order of their addresses
def _folders_above(innermost: str) -> tuple[str, ...]:
    return tuple(accumulate(re.findall("[^/]*/|[^/]+", innermost)[: MAX_DEPTH + 1]))


def samples(pages: Iterable[tuple[int, str]], size: int) -> Iterator[tuple[str, list[int]]]:
    """Each folder with up to `size` of its pages. `pages` are in order of address.

    The pages are those whose addresses have the smallest hashes. So the choice does not depend on the order of the
    crawl, and two crawls of one site make nearly the same.
    """
    chosen: dict[str, list[tuple[int, int]]] = {}  # only for the folders of the latest page
    for page, url in pages:
        folders, rank = folders_of(url), xxh3_64_intdigest(url.partition("://")[2].encode())
        for ended in chosen.keys() - folders:
            yield ended, [each for _, each in chosen.pop(ended)]
        for folder in folders:
            insort(chosen.setdefault(folder, []), (rank, page))
            del chosen[folder][size:]
    yield from ((folder, [each for _, each in members]) for folder, members in chosen.items())
