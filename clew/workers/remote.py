"""The part of a cluster crawl that runs on a worker.

Dask is only ever asked to call `pickle.loads` on bytes, and gets bytes back. So the scheduler needs no Clew, Dask
spends no time searching a batch for task graphs, and no worker logs a failed task's arguments, which hold cookies.
"""

import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from clew.errors import ClewError, WorkerLost
from clew.system.clocks import SAMPLE_SECONDS, WorkClock


class Hung(WorkerLost):
    """A call ran past its time limit, so its worker is being restarted."""


@dataclass(frozen=True)
class Needs:
    """What a worker must have on its disk."""

    source: str = ""
    signature: str | None = None  # of the archive at `source`; None for a live crawl
    ca_bundle: str | None = None


@dataclass(frozen=True)
class Call:
    """A call that runs when it is unpickled. Unpickling returns a pickle of its result and its error."""

    function: Callable[[], Any]
    worker: str | None = None  # the ID of the only worker that may make it
    waits: bool = False
    limit: float | None = None

    def __reduce__(self) -> tuple[Callable[..., bytes], tuple[Any, ...]]:
        return _run, (self.function, self.worker, self.waits, self.limit)


def examine(needs: Needs) -> tuple[str, str | None]:
    """This worker's ID, and what it lacks, if anything."""
    from distributed import get_worker

    return get_worker().id, _lack(needs)


def _lack(needs: Needs) -> str | None:
    try:
        import clew.downloader.http
        import clew.parsing.page  # noqa: F401 (to see that it can be)
        from clew.archives.detect import open_archive
    except ImportError as error:
        return f"lacks the package {error.name}: install Clew there with its dependencies"
    if needs.ca_bundle and not os.path.exists(needs.ca_bundle):
        return f'has no file "{needs.ca_bundle}": copy the --ca-bundle to that path'
    if needs.signature is not None:
        remedy = "mount or copy the same corpus at that path"
        try:
            if open_archive(Path(needs.source)).signature != needs.signature:
                return f'has another corpus at "{needs.source}": {remedy}'
        except ClewError:
            return f'has no corpus that it can read at "{needs.source}": {remedy}'
    return None


def _run(call: Callable[[], Any], worker: str | None, waits: bool, limit: float | None) -> bytes:
    from distributed import get_worker, secede

    try:
        # Dask runs a dead worker's tasks again on any newcomer that takes its address.
        if worker not in (None, get_worker().id):
            raise WorkerLost
        if waits:
            secede()  # type: ignore[no-untyped-call]
        return pickle.dumps((call() if limit is None else _within(limit, call), None))
    except Exception as error:
        return pickle.dumps((None, error))


def _within(limit: float, call: Callable[[], Any]) -> Any:
    """Timed here and not by the loop, so that waiting behind other people's tasks is never taken for a hang."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    thread = threading.Thread(target=work, name="clew-read", daemon=True)
    thread.start()
    # Linux tells whether one thread is waiting for a processor.
    clock = WorkClock(lambda: [psutil.Process(thread.native_id if psutil.LINUX else None)])
    while not future.done():
        if clock.read() > limit:
            raise Hung
        thread.join(SAMPLE_SECONDS)
    return future.result()
