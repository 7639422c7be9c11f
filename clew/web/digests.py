"""Digests: results that need a pass over a whole crawl. They are computed in the background, and cached."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from clew.system.threads import Threads
from clew.web.job import Job
from clew.web.results import version_of

MAX_CACHED = 64
MAX_CONCURRENT = 2
WAIT_SECONDS = 0.1  # how long a view waits for a digest before it shows a placeholder
REUSE_FACTOR = 4  # a running crawl's digest is used for this many times as long as it took to make

T = TypeVar("T")

_cache: dict[tuple[object, ...], "_Digest"] = {}  # the least recently used first
_lock = threading.Lock()  # guards `_cache` and `_threads`
_threads = Threads()
_room = threading.Semaphore(MAX_CONCURRENT)


class _Digest:
    """One computation, which starts at once. Until it ends, `latest` is the result of the one before."""

    def __init__(self, compute: Callable[..., object], arguments: tuple[Any, ...], version: object, latest: object):
        self.version, self.latest, self.reuse_until = version, latest, math.inf
        self.future = _threads.submit(self._run, compute, arguments)

    def _run(self, compute: Callable[..., object], arguments: tuple[Any, ...]) -> None:
        with _room:
            started = time.monotonic()
            self.latest = compute(*arguments)
            self.reuse_until = time.monotonic() + REUSE_FACTOR * (time.monotonic() - started)


def digest(compute: Callable[..., T], *arguments: Any, seconds: float = WAIT_SECONDS) -> T | None:
    """The result of `compute(*arguments)`, or None if it is not ready within `seconds`.

    It is computed again when the crawl of a Job among the arguments has changed. While such a job is active, the
    result may be a little out of date. Otherwise it is always current.
    """
    jobs = [each for each in arguments if isinstance(each, Job)]
    key = compute, *(each.path if isinstance(each, Job) else each for each in arguments)
    version, is_active = list(map(version_of, jobs)), any(job.active for job in jobs)
    with _lock:
        found = _cache.pop(key, None)
        is_recent = found and is_active and time.monotonic() < found.reuse_until
        if not found or (found.version != version and not is_recent):
            found = _Digest(compute, arguments, version, found and found.latest)
        _cache[key] = found
        if len(_cache) > MAX_CACHED:
            del _cache[next(iter(_cache))]
    try:
        if found.future.done() or not (is_active and found.latest):
            found.future.result(seconds)
    except TimeoutError:
        return None
    except Exception:
        found.version, found.reuse_until = None, 0  # the failure may be temporary, so the next request tries again
        raise
    return cast(T, found.latest)
