"""A driver claims entries from the frontier, gets them read or fetched, and hands back what came of each."""

from collections.abc import Iterator
from typing import Protocol

from clew.models import Entry, Outcome, Verdict

TICK = 0.1  # the longest that a driver keeps the loop waiting


class Driver(Protocol):
    """What the loop needs of a source: `offline.ArchiveDriver` or `live.LiveDriver`."""

    def results(self) -> Iterator[tuple[Entry, Outcome | Verdict] | None]:
        """Results until the frontier is dry or a limit is reached, and None whenever there is none for a moment.

        The caller has the pipeline process each before it asks for the next.
        """

    def waiting_for(self) -> str | None:
        """What holds the results up, in a sentence, if anything does for long."""

    def wind_down(self) -> None:
        """Start nothing more. `results` ends soon, and what it has not given stays queued."""

    def close(self) -> None:
        """Free the processes and connections."""
