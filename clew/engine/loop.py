"""The loop: let a driver crawl, and meanwhile report progress and checkpoint about once a second."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from clew.archives.archive import Archive
from clew.archives.built import BuiltSite
from clew.engine.built import TwoSourceDriver
from clew.engine.drivers import Driver
from clew.engine.pipeline import Pipeline
from clew.errors import Stalled
from clew.frontier.policy import Hooks
from clew.parsing.robots import product_token
from clew.store.progress import Progress, State
from clew.workers.cluster import Cluster
from clew.workers.pool import GC_THRESHOLDS
from clew.workers.tasks import Reader

CHECKPOINT_SECONDS = 1.0
PROGRESS_SECONDS = 0.1  # between progress reports, and checks for a pause request


def crawl(
    pipeline: Pipeline,
    archive: Archive | None,
    hooks: Hooks,
    should_pause: Callable[[], bool],
    on_progress: Callable[[Progress], Any],
    cluster: Cluster | None = None,
) -> None:
    """Crawl until the queue is empty, a limit is reached or `should_pause` says so, and save which it was."""
    driver, pausing = None if hooks.loop else _driver(pipeline, archive, hooks, cluster), False
    last_glance = last_checkpoint = time.monotonic()

    def tick() -> bool:
        nonlocal pausing, last_glance, last_checkpoint
        now = time.monotonic()
        if now - last_glance >= PROGRESS_SECONDS:
            last_glance = now
            on_progress(pipeline.progress(State.RUNNING))
            pausing = pausing or should_pause()
            if cluster and not pausing:
                cluster.check()
        if now - last_checkpoint >= CHECKPOINT_SECONDS:
            pipeline.checkpoint(State.RUNNING, driver.holdup() if driver and not pausing else None)
            last_checkpoint = time.monotonic()
        return not pausing

    if hooks.loop:
        pipeline.checkpoint(hooks.loop(pipeline, tick))
        return
    assert driver
    try:
        with _collecting_seldom():
            driver.run(tick)
    except Stalled:
        pipeline.checkpoint(State.PAUSED)
        raise
    pipeline.checkpoint(State.PAUSED if pausing else State.LIMITED if pipeline.held_back else State.FINISHED)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _driver(pipeline: Pipeline, archive: Archive | None, hooks: Hooks, cluster: Cluster | None) -> Driver:
    settings = pipeline.settings
    agent = product_token(settings.user_agent)
    reader = Reader(
        archive,
        not settings.no_bodies,
        bool(hooks.extract_next_links),
        agent,
        settings.keep,
    )

    def offline() -> Driver:
        from clew.engine.offline import ArchiveDriver

        assert archive
        return ArchiveDriver(pipeline, archive, reader, cluster)

    def live() -> Driver:
        from clew.engine.live import LiveDriver

        return LiveDriver(pipeline, replace(reader, archive=None), cluster)

    if isinstance(archive, BuiltSite) and settings.check_links:
        return TwoSourceDriver(pipeline, archive, offline, live)
    return offline() if archive else live()
