"""Checking a built site with its links to other sites: the folder and the network take turns until neither has any."""

from collections.abc import Callable, Iterator

from clew.archives.built import BuiltSite
from clew.engine.drivers import Driver
from clew.engine.pipeline import Pipeline
from clew.models import Entry, Outcome, Verdict
from clew.store import checks


class TwoSourceDriver:
    """Runs each driver on the entries that are its own. The others wait, parked."""

    def __init__(
        self, pipeline: Pipeline, site: BuiltSite, in_folder: Callable[[], Driver], on_web: Callable[[], Driver]
    ) -> None:
        self._pipeline = pipeline
        self._site = site
        self._makers = {True: in_folder, False: on_web}
        self._driver: Driver | None = None
        self._stopping = False

    def results(self) -> Iterator[tuple[Entry, Outcome | Verdict] | None]:
        pipeline, before = self._pipeline, None
        while before != pipeline.processed:
            before = pipeline.processed
            for is_held in (True, False):
                if not self._stopping and self._turn_to(is_held):
                    self._driver = self._makers[is_held]()
                    yield from self._driver.results()
                    self.close()

    def _turn_to(self, is_held: bool) -> bool:
        """Have the frontier hand out one side's entries alone. False if none is queued."""
        frontier = self._pipeline.frontier
        frontier.accepts = lambda url: self._site.holds(url) == is_held
        ids = [id for id, url in checks.queued(self._pipeline.store) if self._site.holds(url) == is_held]
        for id in ids:
            frontier.reconsider(id)
        return bool(ids)

    def waiting_for(self) -> str | None:
        return self._driver.waiting_for() if self._driver else None

    def wind_down(self) -> None:
        self._stopping = True
        if self._driver:
            self._driver.wind_down()

    def close(self) -> None:
        if self._driver:
            self._driver.close()
            self._driver = None
