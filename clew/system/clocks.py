"""A clock for time limits, so that a busy or suspended machine is never mistaken for a slow page."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

STALL_SECONDS = 1.0  # a longer gap between two samples means that this process was not running
SAMPLE_SECONDS = 0.25


class WorkClock:
    """Measures the time that some processes have had for a job, excluding time that the system kept them waiting.

    While any of the processes waits for a processor or the disk, only the processor time of the busiest one counts.
    Call `read` several times a second.
    """

    def __init__(self, processes: Callable[[], Iterable[psutil.Process]]) -> None:
        self._processes = processes
        self._sampled_at = time.monotonic()
        self._used: dict[int, float] = {}  # processor time, by process
        self._seconds = 0.0

    def read(self) -> float:
        now = time.monotonic()
        if now - self._sampled_at >= SAMPLE_SECONDS:
            self._seconds += self._share_of(min(now - self._sampled_at, STALL_SECONDS))
            self._sampled_at = now
        return self._seconds

    def _share_of(self, step: float) -> float:
        most, held_up = 0.0, False
        with suppress(psutil.Error):
            for process in self._processes():
                with suppress(psutil.Error), process.oneshot():
                    total, status = sum(process.cpu_times()[:2]), process.status()
                    used = total - self._used.get(process.pid, total)
                    self._used[process.pid] = total
                    most = max(most, used)
                    # Outside Linux, psutil reports an idle process as running too.
                    held_up |= status == psutil.STATUS_RUNNING and (psutil.LINUX or used > 0)
                    held_up |= status in (psutil.STATUS_DISK_SLEEP, psutil.STATUS_STOPPED)
        return min(most, step) if held_up else step
