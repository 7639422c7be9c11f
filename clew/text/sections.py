"""The sections of a site, by URL, and a sample of each one's pages."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from heapq import nsmallest
from itertools import accumulate

from xxhash import xxh3_64_intdigest

MAX_DEPTH = 4  # of folders below the host


def folders_of(url: str) -> tuple[str, ...]:
    """The host and the folders that hold a page, the widest first. A script with a query counts as a folder."""
    path, question_mark, _ = url.partition("://")[2].partition("?")
    return _folders(path + question_mark if question_mark else path[: path.rfind("/") + 1])


@lru_cache(256)  # saves 1% of a report
def _folders(innermost: str) -> tuple[str, ...]:
    parts = re.findall("[^/]*/|[^/]+", innermost)[: MAX_DEPTH + 1]
    return tuple(accumulate(parts))


def samples(pages: Iterable[tuple[int, str]], size: int) -> Iterator[tuple[str, list[int]]]:
    """Each folder with up to `size` of its pages, and inner folders first. `pages` are in order of address.

    The pages are those whose addresses have the smallest hashes. So the choice does not depend on the order of the
    crawl, and two crawls of one site make nearly the same.
    """
    stack: list[tuple[str, list[tuple[int, int]]]] = []

    def close(depth: int) -> Iterator[tuple[str, list[int]]]:
        while len(stack) > depth:
            folder, members = stack.pop()
            chosen = nsmallest(size, members)
            yield folder, [page for _, page in chosen]
            if stack:
                stack[-1][1].extend(chosen)

    for page, url in pages:
        folders = folders_of(url)
        shared = min(len(stack), len(folders))
        while shared and stack[shared - 1][0] != folders[shared - 1]:
            shared -= 1
        if shared < len(stack):
            yield from close(shared)
        stack += ((folder, []) for folder in folders[shared:])
        members = stack[-1][1]
        members.append((xxh3_64_intdigest(url.partition("://")[2].encode()), page))
        if len(members) > 20 * size:
            members[:] = nsmallest(size, members)
    yield from close(0)
