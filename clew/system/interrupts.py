"""Turning Ctrl-C, SIGTERM and a closed terminal (SIGHUP) into a request to pause."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

received: list[int] = []  # the signals of the latest crawl, from which the command line takes its exit status


class Abandoned(KeyboardInterrupt):
    """A second Ctrl-C: stop now. The last checkpoint stands, as it would after a kill."""


def stop_once(number: int, frame: FrameType | None) -> None:
    """The SIGINT handler before and after a crawl. Ignores repeats, so they cannot interrupt the last message."""
    signal.signal(number, signal.SIG_IGN)
    if received.count(number) < 2:
        raise KeyboardInterrupt


@contextmanager
def pausing_on_signals(on_first: Callable[[FrameType | None], None] | None = None) -> Iterator[Callable[[], bool]]:
    """Yield a function that says whether a signal has arrived. Outside the main thread it always says no.

    `on_first` is given the frame that the first Ctrl-C interrupts.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return

    def note(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if on_first and received == [signal.SIGINT]:
            on_first(frame)
        if number == signal.SIGINT and received.count(number) == 2:  # a third must not interrupt the cleanup
            raise Abandoned

    received.clear()
    # Under nohup, SIGHUP is already ignored, and must stay so.
    watched = [number for number in _SIGNALS if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, note) for number in watched}
    try:
        yield lambda: bool(received)
    except Exception as error:
        # Abandoned can be raised anywhere, and may surface as another error, for example inside threading.
        if received.count(signal.SIGINT) >= 2:
            raise Abandoned from error
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
