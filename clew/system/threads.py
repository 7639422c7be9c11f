"""An executor for slow calls, such as network requests, that must not delay the exit."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from typing import Any


class Threads(Executor):
    """Runs each call at once on a daemon thread. Only one thread at a time may submit.

    ThreadPoolExecutor would not do: Python waits for its threads at exit, however slow a server is.
    """

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._count = 0
        self._idle: deque[None] = deque()  # an item for each thread that has no call

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._idle:
            self._idle.pop()
        else:
            threading.Thread(target=self._work, name="clew-wait", daemon=True).start()
            self._count += 1
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._calls.put((future, partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = False) -> None:
        for _ in range(self._count):
            self._calls.put(None)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
            del future, call  # an idle thread must not keep a body alive
            self._idle.append(None)
