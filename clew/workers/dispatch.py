"""Dispatching calls to the Dask workers that can run this crawl, behind `concurrent.futures`.

Invariant: a call runs at most once. Left to itself Dask runs a dead worker's tasks again at once, which would break
a host's delay and let one bad page bring down worker after worker. So each call is tied to one worker and fails
with it, and the loop decides what is tried again, and when.
"""

import logging
import pickle
import pkgutil
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from clew.errors import ClewError, Stalled, UsageError, WorkerLost
from clew.version import VERSION
from clew.workers.remote import Call, Hung, Needs, examine

log = logging.getLogger("clew")

POLL_SECONDS = 0.25  # between requests for the scheduler's list of workers
SCHEDULER_TIMEOUT = 60.0  # seconds without an answer, after which the scheduler counts as lost
FIRST_WORKER_SECONDS = 15.0  # how long a new crawl waits for any worker to join
WORKER_CHECK_SECONDS = 120.0  # how long it waits for busy workers to be checked
MAX_WAIT_SECONDS = 600.0  # seconds that a running crawl waits without workers, before it pauses


@dataclass(eq=False)
class _Worker:
    """One of the cluster's workers: whether it is fit for this crawl, and its unanswered calls."""

    address: str
    threads: int
    executor: Executor
    question: Future[Any] | None  # the pending step of its compatibility check
    has_version: bool = False  # it has passed the first of the two steps: its Clew is the same as ours
    id: str | None = None  # set while it is fit for work
    lack: str | None = None  # why it is unfit, as a clause that follows "The worker"
    calls: dict[Future[Any], Future[bytes]] = field(default_factory=dict)  # the caller's future, and Dask's


class _Executor(Executor):
    """Sends calls of one kind to the cluster."""

    def __init__(self, send: Callable[[Future[Any], Call], None], waits: bool, limit: float | None) -> None:
        self._send, self._waits, self._limit = send, waits, limit

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._send(future, Call(partial(fn, *args, **kwargs), None, self._waits, self._limit))
        return future


class Cluster:
    """Watches who joins and leaves, and gives each call to the least busy worker that is fit."""

    def __init__(self, client: Any, address: str, needs: Needs) -> None:
        self.threads = 0  # of the workers that are fit for work
        self._client = client
        self._address = address
        self._needs = needs
        self._lock = threading.RLock()  # the loop, the watcher and Dask's own thread all come here
        self._workers: dict[str, _Worker] = {}
        self._unsent: deque[tuple[Future[Any], Call]] = deque()  # while there is no worker
        self._trouble: str | None = None
        self._closed = threading.Event()

    def executor(self, waits: bool = False, limit: float | None = None) -> Executor:
        """A future fails with WorkerLost if its worker goes, and with Hung after running for `limit` seconds.

        Calls that only `wait`, as on the network, give up their place among a worker's threads. Submitting never
        blocks or raises. When the whole cluster is lost, futures stay unfinished and `check` says so.
        """
        return _Executor(self._send, waits, limit)

    def one_worker(self) -> Executor:
        """For calls that only wait, and must all reach the same process. They fail with WorkerLost once it has gone."""
        with self._lock:
            worker = self._least_busy()
        id = (worker and worker.id) or "none"
        return _Executor(lambda future, call: self._send(future, replace(call, worker=id)), True, None)

    def check(self) -> None:
        """Raise Stalled if the cluster can no longer be used. Cheap."""
        if self._trouble:
            raise Stalled(
                f"{self._trouble}, so the crawl is paused: run the same command when the cluster is back, "
                "or leave out --cluster to go on here."
            )

    def open(self) -> None:
        """Examine the workers that are there, and from then on those that join. Raises ClewError."""
        started = time.monotonic()
        while True:
            self._look()
            if self._trouble:
                raise ClewError(f"{self._trouble}: start it again, or leave out --cluster.")
            workers, waited = list(self._workers.values()), time.monotonic() - started
            if not workers and waited > FIRST_WORKER_SECONDS:
                raise ClewError(
                    f"The scheduler at {self._address} has no workers: start some with `dask worker {self._address}`."
                )
            if workers and (not any(each.question for each in workers) or waited > WORKER_CHECK_SECONDS):
                break
            time.sleep(POLL_SECONDS / 5)
        if unfit := [f"The worker {each.address} {each.lack}." for each in workers if each.lack]:
            more = f" Another {len(unfit) - 3} cannot be used either." if unfit[3:] else ""
            raise ClewError(" ".join(unfit[:3]) + more)
        threading.Thread(target=self._watch, name="clew-cluster", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        empty_since = None
        while not self._closed.wait(POLL_SECONDS) and not self._trouble:
            for worker in self._look():
                if worker.lack:
                    log.warning("the worker %s gets no work, as it %s", worker.address, worker.lack)
                else:
                    log.info("the worker %s has joined", worker.address)
            if self.threads or self._trouble:
                empty_since = None
            elif empty_since is None:
                empty_since = time.monotonic()
                log.warning("the cluster has no worker that can be used; the crawl waits for one")
            elif time.monotonic() - empty_since > MAX_WAIT_SECONDS:
                minutes = MAX_WAIT_SECONDS / 60
                self._trouble = f"The scheduler at {self._address} has had no worker for {minutes:g} minutes"

    def _look(self) -> list[_Worker]:
        """Update the list of workers, and return those whose compatibility check has just ended."""
        try:
            present = self._client.nthreads(callback_timeout=SCHEDULER_TIMEOUT) if self._is_connected() else {}
            if not self._is_connected():
                return []
            for worker in list(self._workers.values()):
                if worker.address not in present:
                    self._drop(worker)
            for address in present.keys() - self._workers.keys():
                executor = self._client.get_executor(workers=[address], pure=False)
                # Asked through the standard library, so that any version can answer.
                question = executor.submit(pkgutil.resolve_name, "clew.version:VERSION")
                with self._lock:
                    self._workers[address] = _Worker(address, present[address], executor, question)
            examined = [worker for worker in list(self._workers.values()) if self._examine(worker)]
        except Exception as error:  # Dask has no one type for a connection that has broken
            self._lose_scheduler(error)
            return []
        with self._lock:
            self._count()
            while self._unsent and self.threads and not self._trouble:
                self._send(*self._unsent.popleft())
        return examined

    def _examine(self, worker: _Worker) -> bool:
        """Advance a worker's compatibility check if it has answered. True once the check is complete."""
        question = worker.question
        if not (question and question.done()):
            return False
        worker.question = None
        if question.cancelled():
            self._drop(worker)
            return False
        if error := question.exception():
            is_absent = isinstance(error, ImportError) and not worker.has_version
            worker.lack = (
                f"does not have Clew: install version {VERSION} there"
                if is_absent
                else f"cannot run Clew ({type(error).__name__}): give it the same Python and packages as here"
            )
        elif worker.has_version:
            found, error = pickle.loads(question.result())
            id, worker.lack = found or (None, f"cannot run Clew ({error!r}): install it there again")
            worker.id = None if worker.lack else id
        elif question.result() != VERSION:
            worker.lack = f"has Clew {question.result()}, not {VERSION}: install the same version there"
        else:
            worker.has_version = True
            worker.question = worker.executor.submit(pickle.loads, pickle.dumps(Call(partial(examine, self._needs))))
        return not worker.question

    def _least_busy(self, id: str | None = None) -> _Worker | None:
        fit = (each for each in self._workers.values() if each.id and id in (None, each.id))
        return min(fit, key=lambda each: len(each.calls) / each.threads, default=None)

    def _send(self, future: Future[Any], call: Call) -> None:
        with self._lock:
            worker = self._least_busy(call.worker)
            if worker is None and call.worker:
                future.set_exception(WorkerLost())
                return
            if worker is None or not self._is_connected():
                self._unsent.append((future, call))
                return
            payload = pickle.dumps(Call(call.function, worker.id, call.waits, call.limit))
            try:
                sent = worker.calls[future] = worker.executor.submit(pickle.loads, payload)
            except Exception as error:
                self._lose_scheduler(error)
                return
        sent.add_done_callback(partial(self._receive, worker, future))

    def _receive(self, worker: _Worker, future: Future[Any], sent: Future[bytes]) -> None:
        """Runs on Dask's thread, and so must not wait for Dask."""
        with self._lock:
            if not self._is_connected() or worker.calls.pop(future, None) is None:
                return
        try:
            result, error = pickle.loads(sent.result())
        except Exception:  # a call's own errors come back as values, so this means that the worker has gone
            result, error = None, WorkerLost()
        if isinstance(error, WorkerLost) and worker.id:
            with self._lock:
                worker.id = None
                self._count()
            threading.Thread(
                target=self._restart if isinstance(error, Hung) else self._drop, args=(worker,), daemon=True
            ).start()
        if error is None:
            future.set_result(result)
        elif type(error) in (ClewError, UsageError):  # a narrower kind, such as NoBrowser, is the caller's to catch
            future.set_exception(ClewError(f"On the worker {worker.address}: {error}"))
        else:
            future.set_exception(error)

    def _restart(self, worker: _Worker) -> None:
        """A thread cannot be stopped, so its process is."""
        log.info("restarting the worker %s, where a page hangs", worker.address)
        with suppress(Exception):
            self._client.restart_workers([worker.address], raise_for_error=False)
        self._drop(worker)

    def _drop(self, worker: _Worker) -> None:
        """Forget a worker, and fail its calls. A later worker at the same address is checked afresh."""
        with self._lock:
            if self._workers.get(worker.address) is not worker:
                return
            del self._workers[worker.address]
            worker.id = None
            calls, worker.calls = worker.calls, {}
            self._count()
        log.info("the worker %s has left, with %d calls unanswered", worker.address, len(calls))
        for future in calls:
            future.set_exception(WorkerLost())
        for sent in filter(None, (*calls.values(), worker.question)):
            sent.cancel()

    def _count(self) -> None:
        self.threads = sum(worker.threads for worker in self._workers.values() if worker.id)

    def _is_connected(self) -> bool:
        if self._client.status != "running":
            self._lose_scheduler(f"the client is {self._client.status}")
        return not self._trouble

    def _lose_scheduler(self, cause: object) -> None:
        if not (self._trouble or self._closed.is_set()):
            log.info("lost the scheduler: %r", cause)
        self._trouble = self._trouble or f"The scheduler at {self._address} has stopped answering"
