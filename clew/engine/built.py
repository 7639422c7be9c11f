"""Checking a built site and its external links: the folder's driver and the live driver alternate until both finish."""

from collections.abc import Callable

from clew.archives.built import BuiltSite
from clew.engine.pipeline import Pipeline
from clew.store import checks


def alternate(pipeline: Pipeline, site: BuiltSite, tick: Callable[[], bool], drive: Callable[[bool], None]) -> None:
    """Call `drive(True)` for the URLs in the folder and `drive(False)` for the rest, with the other side parked."""
    frontier, processed, is_in_folder = pipeline.frontier, None, True

    def accepts(url: str) -> bool:
        return site.holds(url) == is_in_folder

    frontier.accepts = accepts
    while processed != pipeline.processed:
        processed = pipeline.processed
        for is_in_folder in (True, False):
            if tick() and (ids := [id for id, url in checks.queued(pipeline.store) if accepts(url)]):
                for id in ids:
                    frontier.reconsider(id)
                drive(is_in_folder)
