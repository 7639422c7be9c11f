"""Turning Ctrl-C, SIGTERM and a dropped terminal into a request to pause."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

received: list[int] = []  # the signals of the latest crawl, from which the command line takes its exit status


class Abandoned(KeyboardInterrupt):
    """A second Ctrl-C: stop now. The last checkpoint stands, as it would after a kill."""


@contextmanager
def pausing_on_signals() -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether a signal has come. Only the main thread is ever sent one."""
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return

    def note(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            raise Abandoned
        received.append(number)

    received.clear()
    # nohup says that a dropped terminal is to be ignored, by having it ignored already.
    watched = [number for number in _SIGNALS if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, note) for number in watched}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
