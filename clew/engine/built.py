"""Checking a built site and its external links: the folder's driver and the live driver alternate until both finish."""

from collections.abc import Callable

from clew.archives.built import BuiltSite
from clew.engine.drivers import Driver
from clew.engine.pipeline import Pipeline
from clew.store import checks


class TwoSourceDriver:
    """Runs each driver on its own entries, while the other driver's entries are parked."""

    def __init__(
        self, pipeline: Pipeline, site: BuiltSite, in_folder: Callable[[], Driver], on_web: Callable[[], Driver]
    ) -> None:
        self._pipeline = pipeline
        self._site = site
        self._makers = {True: in_folder, False: on_web}
        self._driver: Driver | None = None

    def run(self, tick: Callable[[], bool]) -> None:
        before = None
        while before != self._pipeline.processed:
            before = self._pipeline.processed
            for is_held, make in self._makers.items():
                if tick() and self._turn_to(is_held):
                    self._driver = make()
                    self._driver.run(tick)

    def holdup(self) -> str | None:
        return self._driver.holdup() if self._driver else None

    def _turn_to(self, is_held: bool) -> bool:
        """Have the frontier hand out one side's entries alone. False if none is queued."""
        frontier = self._pipeline.frontier
        frontier.accepts = lambda url: self._site.holds(url) == is_held
        ids = [id for id, url in checks.queued(self._pipeline.store) if self._site.holds(url) == is_held]
        for id in ids:
            frontier.reconsider(id)
        return bool(ids)
