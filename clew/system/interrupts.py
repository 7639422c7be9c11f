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


def stop_once(number: int, frame: FrameType | None) -> None:
    """The command line's answer to Ctrl-C around a crawl: a key held down must not break into the last message."""
    signal.signal(number, signal.SIG_IGN)
    if received.count(number) < 2:
        raise KeyboardInterrupt


@contextmanager
def pausing_on_signals(on_first: Callable[[FrameType | None], None] | None = None) -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether a signal has come. Only the main thread is ever sent one.

    `on_first` is given the frame that the first Ctrl-C interrupts.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return

    def note(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if on_first and received == [signal.SIGINT]:
            on_first(frame)
        if number == signal.SIGINT and received.count(number) == 2:  # a third must not break into the tidying up
            raise Abandoned

    received.clear()
    # nohup says that a dropped terminal is to be ignored, by having it ignored already.
    watched = [number for number in _SIGNALS if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, note) for number in watched}
    try:
        yield lambda: bool(received)
    except Exception as error:
        # Abandoned is raised between any two steps, and can come out as another error: one of threading's, for example.
        if received.count(signal.SIGINT) >= 2:
            raise Abandoned from error
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
