"""What each of Clew's `lru_cache`s saves, in one run of any command and over all its processes.

    python -m benchmarks.caches COMMAND [ARGUMENT ...]

Every eighth hit is also worked out without its cache, so both times are from one moment. Run it in an empty folder.
"""

import functools
import mmap
import os
import sqlite3
import sys
import tempfile
import threading
from array import array
from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.measuring import timed

FOLDER = "CLEW_BENCHMARK_COUNTERS"  # set for the processes that are measured
EVERY = 8
CALLS, HITS, SAMPLES, SAVED = range(4)

_lru_cache = functools.lru_cache
_sampling = threading.local()


@functools.cache
def _counters(name: str) -> "memoryview[float]":
    """In a file, as workers end by being killed."""
    with Path(os.environ[FOLDER], f"{name} {os.getpid()}").open("w+b") as file:
        file.truncate(4 * 8)
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("d")


def _watched(name: str, maxsize: int | None, function: Callable[..., Any]) -> Callable[..., Any]:
    cached = _lru_cache(maxsize)(function)
    if isinstance(function, sqlite3.Connection):  # sqlite3's own cache of statements, made from C
        return cached
    counters = _counters(f"{name}-{function.__name__.strip('<>')}")

    @functools.wraps(function, updated=())
    def call(*arguments: Any, **named: Any) -> Any:
        if getattr(_sampling, "now", False):
            return cached(*arguments, **named)
        misses, start = cached.cache_info().misses, perf_counter()
        result = cached(*arguments, **named)
        with_cache = perf_counter() - start
        counters[CALLS] += 1
        if cached.cache_info().misses == misses:
            counters[HITS] += 1
            if counters[HITS] % EVERY == 1:
                _sampling.now, start = True, perf_counter()
                function(*arguments, **named)
                counters[SAVED] += perf_counter() - start - with_cache
                counters[SAMPLES] += 1
                _sampling.now = False
        return result

    vars(call).update(cache_clear=cached.cache_clear)
    return call


def _watching(maxsize: Any = 128, typed: bool = False) -> Any:
    caller = sys._getframe(1)
    if not (module := caller.f_globals["__name__"]).startswith("clew."):
        return _lru_cache(maxsize, typed)
    return functools.partial(_watched, f"{module}-{caller.f_lineno}", maxsize)


def report(arguments: list[str]) -> None:
    found: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * 4)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({FOLDER: folder, "PYTHONPATH": str(Path(__file__).parents[1])})
        run = timed([sys.executable, "-m", "benchmarks.caches", *arguments], Path.cwd())
        for path in Path(folder).iterdir():
            name = path.name.split()[0]
            found[name] = [sum(pair) for pair in zip(found[name], array("d", path.read_bytes()), strict=True)]
    for name, (calls, hits, samples, saved) in sorted(found.items()):
        if samples:
            seconds = saved / samples * hits
            share = seconds / run.cpu_seconds
            print(f"{name:48}{calls:12,.0f} calls, {hits / calls:4.0%} hits, saves {seconds:6.2f} s, {share:5.1%}")
    print(f"The run took {run.cpu_seconds:.1f} s of processor time, the measuring included")


if FOLDER in os.environ:  # workers import this module too, before any of Clew's
    functools.lru_cache = _watching
    if __name__ == "__main__":
        import_module("clew.cli").main()
elif __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report(sys.argv[1:])
