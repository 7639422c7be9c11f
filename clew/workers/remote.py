"""The part of a cluster crawl that runs on a worker.

Dask is only ever asked to call `pickle.loads` on bytes, and gets bytes back. So the scheduler needs no Clew, Dask
spends no time searching a batch for task graphs, and no worker logs a failed task's arguments, which hold cookies.
"""

import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import psutil

from clew.errors import ClewError, WorkerLost
from clew.system.clocks import SAMPLE_SECONDS, WorkClock
from clew.system.threads import Threads


class Hung(WorkerLost):
    """A call ran past its time limit, so its worker is being restarted."""


@dataclass(frozen=True)
class Call:
    """A call that runs when it is unpickled. Unpickling returns a pickle of its result and its error."""

    function: bytes  # pickled too, so that an error in unpickling it comes back like any other
    waits: bool = False
    limit: float | None = None
    worker: str | None = None  # the ID of the only worker that may make it

    def __reduce__(self) -> tuple[Callable[..., bytes], tuple[Any, ...]]:
        return _run, (self.function, self.waits, self.limit, self.worker)


def examine(source: str, signature: str | None, ca_bundle: str | None) -> str:
    """This worker's ID. Raises ClewError, with a clause that follows "The worker", if it cannot run the crawl."""
    from distributed import get_worker

    try:
        import clew.downloader.http
        import clew.parsing.page  # noqa: F401 (to see that it can be)
        from clew.archives.detect import open_archive
    except ImportError as error:
        raise ClewError(f"lacks the package {error.name}: install Clew there with its dependencies") from None
    if ca_bundle and not os.path.exists(ca_bundle):
        raise ClewError(f'has no file "{ca_bundle}": copy the --ca-bundle to that path')
    remedy = "mount or copy the same corpus at that path"
    try:
        is_same = signature is None or open_archive(source).signature == signature
    except ClewError:
        raise ClewError(f'has no corpus that it can read at "{source}": {remedy}') from None
    if not is_same:
        raise ClewError(f'has another corpus at "{source}": {remedy}')
    return get_worker().id


def _run(function: bytes, waits: bool, limit: float | None, worker: str | None) -> bytes:
    from distributed import get_worker, secede

    try:
        # Dask runs a dead worker's tasks again on any newcomer that takes its address.
        if worker not in (None, get_worker().id):
            raise WorkerLost
        if waits:
            secede()  # type: ignore[no-untyped-call]
        call = pickle.loads(function)
        return pickle.dumps((call() if limit is None else _within(limit, call), None))
    except Exception as error:
        return pickle.dumps((None, error))


def _within(limit: float, call: Callable[[], Any]) -> Any:
    """Timed here and not by the loop, so that waiting behind other people's tasks is never taken for a hang."""
    thread_id: SimpleQueue[int] = SimpleQueue()

    def work() -> Any:
        thread_id.put(threading.get_native_id())
        return call()

    with Threads() as threads:
        future, id = threads.submit(work), thread_id.get()
        clock = WorkClock(lambda: [psutil.Process(id if psutil.LINUX else None)])  # Linux can report on one thread
        while not wait([future], SAMPLE_SECONDS).done:
            if clock.read() > limit:
                raise Hung
        return future.result()
