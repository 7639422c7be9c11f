"""The totals and the report, for a loop of your own:

    with Analytics(crawler) as analytics:
        while frontier.has_next_url():
            analytics.add_page(corpus.fetch_url(frontier.get_next_url()))
            ...

Run alone, `python analytics.py` writes analytics.txt again from the saved crawl, and takes the options of `report`.
"""

import sys
from pathlib import Path
from typing import Any, Self

from clew.settings import DEFAULT_STATE
from clew.starter.tally import Tally
from clew.store.folder import StateFolder

OWN_LOOP_STATE = Path(DEFAULT_STATE, "own-loop")


class Analytics:
    """Each page is saved as it is added, and counts once however often it is added, so a pause forgets nothing."""

    def __init__(self, crawler: Any) -> None:
        """`crawler` has a `corpus`, a `frontier` and `is_valid`, which decides what is a valid link or a trap."""
        self._crawler = crawler
        self._tally = Tally(StateFolder(OWN_LOOP_STATE), crawler)

    def add_page(self, url_data: dict[str, Any]) -> None:
        """Count what Corpus.fetch_url gave: its words, its links, and the traps among them."""
        self._tally.add(url_data)

    def write_report(self) -> Path:
        """Write analytics.txt, which says that it is partial while the frontier holds URLs."""
        return self._tally.report(queued=len(self._crawler.frontier))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.write_report()
        finally:
            self._tally.close()


if __name__ == "__main__":
    from clew.cli import main

    only_own_loop = OWN_LOOP_STATE.exists() and not StateFolder(DEFAULT_STATE).database.exists()
    main(["report", *(["--state", str(OWN_LOOP_STATE)] if only_own_loop else []), *sys.argv[1:]])
