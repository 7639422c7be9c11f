"""Dispatching calls to the Dask workers that can run this crawl, behind `concurrent.futures`.

Invariant: a call runs at most once. Left to itself Dask runs a dead worker's tasks again at once, which would break
a host's delay and let one bad page bring down worker after worker. So each call is tied to one worker and fails
with it, and the loop decides what is tried again, and when.

One thread watches the list of workers. Each call, and each check of a new worker, waits on a thread of its own.
"""

import logging
import pickle
import pkgutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from clew.errors import ClewError, Stalled, UsageError, WorkerLost
from clew.system.threads import Threads
from clew.version import VERSION
from clew.workers.remote import Call, Hung

log = logging.getLogger("clew")

POLL_SECONDS = 0.25  # between requests for the scheduler's list of workers
SCHEDULER_TIMEOUT = 60.0  # seconds without an answer, after which the scheduler counts as lost
FIRST_WORKER_SECONDS = 15.0  # how long a new crawl waits for any worker to join
WORKER_CHECK_SECONDS = 120.0  # how long it waits for busy workers to be checked
MAX_WAIT_SECONDS = 600.0  # how long a running crawl waits without workers, before it pauses


@dataclass(eq=False)
class _Worker:
    address: str
    threads: int
    executor: Executor
    id: str | None = None  # set while it is fit for work
    problem: str | None = None  # why it is unfit, as a clause that follows "The worker"
    unanswered: set[Future[Any]] = field(default_factory=set)

    def submit(self, function: Callable[[Any], Any], argument: Any) -> Future[Any]:
        self.unanswered.add(future := self.executor.submit(function, argument))
        future.add_done_callback(self.unanswered.discard)
        return future


class _PicklingExecutor(Executor):
    """Pickles each call at once, and passes the pickle to `send`."""

    def __init__(self, send: Callable[[bytes], Future[Any]]) -> None:
        self._send = send

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._send(pickle.dumps(partial(fn, *args, **kwargs)))


class Cluster:
    """Watches who joins and leaves, and gives each call to the least busy worker that is fit."""

    def __init__(self, client: Any, address: str, examine: Callable[[], str]) -> None:
        """`examine` runs on each new worker. It returns the worker's ID, or raises ClewError if that is unfit."""
        self._client, self._address, self._examine = client, address, examine
        self._workers: dict[str, _Worker] = {}  # by address
        self._changed = threading.Condition()  # held to choose or drop a worker, and notified when one becomes fit
        self._calls, self._checks = Threads(), Threads()
        self._watcher = threading.Thread(target=self._watch, name="clew-cluster", daemon=True)
        self._trouble: str | None = None
        self._closed = threading.Event()

    @property
    def threads(self) -> int:
        """The number of threads in the workers that are fit."""
        return sum(worker.threads for worker in list(self._workers.values()) if worker.id)

    def executor(self, waits: bool = False, limit: float | None = None, one_worker: bool = False) -> Executor:
        """A future fails with WorkerLost if its worker goes, and with Hung after running for `limit` seconds.

        A call that only `waits`, as on the network, gives up its place among a worker's threads. With `one_worker`,
        all the calls reach the same process. Submitting never blocks. When the whole cluster is lost, futures stay
        unfinished and `check` says so.
        """
        chosen = self._least_busy() if one_worker else None
        choose = (lambda: chosen) if one_worker else self._wait_for_worker
        return _PicklingExecutor(lambda function: self._calls.submit(self._call, Call(function, waits, limit), choose))

    def check(self) -> None:
        """Raise Stalled if the cluster can no longer be used. Cheap."""
        if self._trouble:
            raise Stalled(
                f"{self._trouble}, so the crawl is paused: run the same command when the cluster is back, "
                "or leave out --cluster to go on here."
            )

    def open(self) -> None:
        """Check the workers that are there, and from then on those that join. Raises ClewError."""
        started, checks = time.monotonic(), self._update_workers()
        while not (self._trouble or (checks and all(check.done() for check in checks))):
            if time.monotonic() - started > (WORKER_CHECK_SECONDS if checks else FIRST_WORKER_SECONDS):
                break
            time.sleep(POLL_SECONDS / 5)
            checks += self._update_workers()
        if not self._is_connected():
            raise ClewError(f"{self._trouble}: start it again, or leave out --cluster.")
        if not checks:
            remedy = f"start some with `dask worker {self._address}`"
            raise ClewError(f"The scheduler at {self._address} has no workers: {remedy}.")
        workers = list(self._workers.values())
        if unfit := [f"The worker {each.address} {each.problem}." for each in workers if each.problem]:
            more = f" Another {len(unfit) - 3} cannot be used either." if unfit[3:] else ""
            raise ClewError(" ".join(unfit[:3]) + more)
        self._watcher.start()

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        self._calls.shutdown()
        self._checks.shutdown()

    def _watch(self) -> None:
        empty_since = None
        while not self._closed.wait(POLL_SECONDS) and not self._trouble:
            self._update_workers()
            if self.threads or self._trouble:
                empty_since = None
            elif empty_since is None:
                empty_since = time.monotonic()
                log.warning("the cluster has no worker that can be used; the crawl waits for one")
            elif time.monotonic() - empty_since > MAX_WAIT_SECONDS:
                minutes = MAX_WAIT_SECONDS / 60
                self._trouble = f"The scheduler at {self._address} has had no worker for {minutes:g} minutes"

    def _update_workers(self) -> list[Future[None]]:
        """Drop the workers that have left, and start checking those that have joined. Returns those checks."""
        checks = []
        try:
            present = self._client.nthreads(callback_timeout=SCHEDULER_TIMEOUT) if self._is_connected() else {}
            for worker in list(self._workers.values()):
                if worker.address not in present and self._is_connected():
                    self._drop(worker)
            for address in present.keys() - set(self._workers):
                executor = self._client.get_executor(workers=[address], pure=False)
                worker = self._workers[address] = _Worker(address, present[address], executor)
                checks.append(self._checks.submit(self._check_worker, worker))
        except Exception as error:  # Dask has no one type for a connection that has broken
            self._lose_scheduler(error)
        return checks

    def _check_worker(self, worker: _Worker) -> None:
        try:
            # Asked through the standard library, so that any version can answer.
            version = worker.submit(pkgutil.resolve_name, "clew.version:VERSION").result()
            if version != VERSION:
                raise ClewError(f"has Clew {version}, not {VERSION}: install the same version there")
            question = pickle.dumps(Call(pickle.dumps(self._examine)))
            worker.id, error = pickle.loads(worker.submit(pickle.loads, question).result())
            if error:
                raise error
        except CancelledError:
            self._drop(worker)
            return
        except ClewError as error:
            worker.problem = str(error)
        except ImportError:
            worker.problem = f"does not have Clew: install version {VERSION} there"
        except Exception as error:
            worker.problem = f"cannot run Clew ({type(error).__name__}): give it the same Python and packages as here"
        with self._changed:
            self._changed.notify_all()
        if self._watcher.is_alive() and worker.problem:
            log.warning("the worker %s gets no work, as it %s", worker.address, worker.problem)
        elif self._watcher.is_alive():
            log.info("the worker %s has joined", worker.address)

    def _least_busy(self) -> _Worker | None:
        fit = (worker for worker in list(self._workers.values()) if worker.id)
        return min(fit, key=lambda worker: len(worker.unanswered) / worker.threads, default=None)

    def _wait_for_worker(self) -> _Worker | None:
        self._changed.wait_for(lambda: self.threads or self._closed.is_set())
        return self._least_busy()

    def _call(self, call: Call, choose: Callable[[], _Worker | None]) -> Any:
        worker = None
        try:
            with self._changed:
                if not ((worker := choose()) and worker.id):
                    raise WorkerLost
                sent = worker.submit(pickle.loads, pickle.dumps(replace(call, worker=worker.id)))
            result, error = pickle.loads(sent.result())
        except Exception:  # a call's own errors come back as values, so this means that the worker has gone
            result, error = None, WorkerLost()
        if isinstance(error, WorkerLost) and not self._is_connected():
            self._closed.wait()  # the page is not to blame, and `check` pauses the crawl
        elif isinstance(error, WorkerLost) and worker and worker.id:
            self._drop(worker, restart=isinstance(error, Hung))
        elif worker and type(error) in (ClewError, UsageError):  # a subclass, such as NoBrowser, is for the caller
            error = ClewError(f"On the worker {worker.address}: {error}")
        if error:
            raise error
        return result

    def _drop(self, worker: _Worker, restart: bool = False) -> None:
        """Forget a worker, and fail its calls. A later worker at the same address is checked afresh."""
        worker.id = None
        if restart:  # a thread cannot be stopped, so its process is
            log.info("restarting the worker %s, where a page hangs", worker.address)
            with suppress(Exception):
                self._client.restart_workers([worker.address], raise_for_error=False)
        with self._changed:
            if self._workers.get(worker.address) is worker:
                del self._workers[worker.address]
                log.info("the worker %s has left, with %d calls unanswered", worker.address, len(worker.unanswered))
        for future in list(worker.unanswered):
            future.cancel()

    def _is_connected(self) -> bool:
        if self._client.status != "running":
            self._lose_scheduler(f"the client is {self._client.status}")
        return not self._trouble

    def _lose_scheduler(self, cause: object) -> None:
        if not (self._trouble or self._closed.is_set()):
            log.info("lost the scheduler: %r", cause)
        self._trouble = self._trouble or f"The scheduler at {self._address} has stopped answering"
