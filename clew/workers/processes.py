"""Worker processes behind `concurrent.futures`, each with two pipes of its own.

ProcessPoolExecutor cannot kill a worker that hangs. Its workers also share their pipes and locks, so one that dies
halfway through a message can block the rest. Here nothing is shared, and a closed pipe means a dead process.
"""

import ctypes
import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from multiprocessing import connection, resource_tracker
from queue import SimpleQueue
from typing import Any

from clew.system.memory import keep_heap_small
from clew.system.threads import Threads

PIPE_BYTES = 1 << 20
_FROM_THE_TERMINAL = [getattr(signal, name) for name in ("SIGINT", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

_Message = tuple[int, bytes]  # a call's number, and a pickle of the call or of its result and its error


class ProcessPool(Executor):
    """`count` processes, each of which first calls `prepare`. A call goes to the one that has the fewest.

    A process makes its calls in turn, or all at once if they only `wait`. When it dies, they fail with BrokenExecutor,
    and so do later ones. Submitting never blocks.
    """

    def __init__(self, count: int, prepare: Callable[[], None] | None = None, waits: bool = False) -> None:
        self._workers = [_Worker(prepare, waits) for _ in range(count)]

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in self._workers]

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return min(self._workers, key=lambda worker: len(worker.calls)).submit(partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Workers hold no state that needs saving, so they are simply killed."""
        for worker in self._workers:
            worker.kill()


class _Worker:
    """The parent's end of one process."""

    def __init__(self, prepare: Callable[[], None] | None, waits: bool) -> None:
        self.calls: dict[int, Future[Any]] = {}  # unanswered, by number
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._is_dead = False
        self._outbox: SimpleQueue[_Message | None] = SimpleQueue()
        (their_calls, calls), (results, their_results) = _pipe(), _pipe()
        self._process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(their_calls, their_results, prepare, waits), daemon=True
        )
        with their_calls, their_results, _deaf_children():
            self._process.start()
        _end_with_us(self._process.sentinel)
        self.pid = self._process.pid or 0
        _in_background(_send, self._outbox, calls)
        _in_background(self._receive, results)

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        number, payload = next(self._numbers), pickle.dumps(call)
        with self._lock:
            if self._is_dead:
                future.set_exception(BrokenExecutor())
            else:
                self.calls[number] = future
                self._outbox.put((number, payload))
        return future

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def _receive(self, pipe: Any) -> None:
        try:
            # On Windows the pipes of a process that dies while it starts stay open.
            if pipe not in connection.wait([pipe, self._process.sentinel]):
                return
            for number, payload in _received(pipe):
                result, error = pickle.loads(payload)
                if error is None:
                    self.calls.pop(number).set_result(result)
                else:
                    self.calls.pop(number).set_exception(error)
        finally:
            pipe.close()
            with self._lock:
                self._is_dead = True
            self._outbox.put(None)
            for number in list(self.calls):
                self.calls.pop(number).set_exception(BrokenExecutor())


def _serve(calls: Any, results: Any, prepare: Callable[[], None] | None, waits: bool) -> None:
    """A worker process's main function. The process ends when its parent does."""
    for signal_number in _FROM_THE_TERMINAL:
        signal.signal(signal_number, signal.SIG_IGN)
    inbox: SimpleQueue[_Message] = SimpleQueue()
    outbox: SimpleQueue[_Message | None] = SimpleQueue()

    def answer(number: int, payload: bytes) -> None:
        try:
            outbox.put((number, pickle.dumps((pickle.loads(payload)(), None))))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            outbox.put((number, pickle.dumps((None, error))))

    def listen(take: Callable[[_Message], Any]) -> None:
        try:
            for message in _received(calls):
                take(message)
        finally:
            os._exit(0)

    keep_heap_small()
    if prepare:
        prepare()
    gc.freeze()
    _in_background(_send, outbox, results)
    if waits:
        threads = Threads()
        listen(lambda message: threads.submit(answer, *message))
    _in_background(listen, inbox.put)
    while True:
        answer(*inbox.get())


def _send(outbox: SimpleQueue[_Message | None], pipe: Any) -> None:
    """Send all that is waiting in one write, until None comes or the other end has gone."""
    with pipe, suppress(OSError):
        while True:
            messages = [outbox.get(), *(outbox.get() for _ in range(outbox.qsize()))]
            if None in messages:
                return
            pipe.send(messages)


def _received(pipe: Any) -> Iterator[_Message]:
    with pipe, suppress(EOFError, OSError):
        while True:
            yield from pipe.recv()


def _in_background(function: Callable[..., None], *args: Any) -> None:
    threading.Thread(target=function, args=args, name="clew-pipe", daemon=True).start()


def _pipe() -> tuple[Any, Any]:
    """A pipe with a large buffer, since the reader must wait for the GIL each time the buffer fills."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # the system may allow less
            fcntl.fcntl(writer.fileno(), fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    return reader, writer


def _end_with_us(process_handle: int) -> None:
    """On Windows, tie a child's life to ours. A child whose parent is killed while it starts prints a traceback."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.AssignProcessToJobObject(*map(ctypes.c_void_p, (_job(), process_handle)))


if sys.platform == "win32":

    @cache
    def _job() -> int:
        """A job object, whose processes Windows ends when this one does."""
        job: int = ctypes.windll.kernel32.CreateJobObjectW(None, None)
        limits = (ctypes.c_uint32 * 36)()  # a 64-bit JOBOBJECT_EXTENDED_LIMIT_INFORMATION, which is of class 9
        limits[4] = 0x2000  # LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        ctypes.windll.kernel32.SetInformationJobObject(ctypes.c_void_p(job), 9, limits, ctypes.sizeof(limits))
        return job


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Block Ctrl-C while a child is started. The child inherits the block, so it is safe from its first moment."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_THE_TERMINAL)
        try:
            resource_tracker.ensure_running()  # a helper of multiprocessing's, whose start unblocks Ctrl-C
            signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_THE_TERMINAL)
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
