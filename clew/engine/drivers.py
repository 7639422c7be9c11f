"""A driver claims entries from the frontier, gets them read or fetched, and has the pipeline process each outcome."""

from collections.abc import Callable
from typing import Protocol

TICK = 0.1  # seconds


class Driver(Protocol):
    """What the loop needs of a source: `offline.ArchiveDriver` or `live.LiveDriver`."""

    def run(self, tick: Callable[[], bool]) -> None:
        """Crawl until the queue is empty or a limit is reached.

        `tick` is called at least every TICK, and only between two results. Once it returns False, the driver starts
        nothing more and soon returns. What it has not finished stays queued.
        """

    def holdup(self) -> str | None:
        """A sentence on why the crawl is waiting, if it has waited noticeably long."""
