"""The loop: let a driver crawl, and meanwhile report progress and checkpoint about once a second.

A driver (`offline` or `live`) claims entries from the frontier, has them read or fetched, and hands each outcome to the
pipeline. Between two outcomes it calls `tick`, at least every POLL_SECONDS. Once that returns False, the driver starts
nothing more and soon returns. What it has not finished stays queued.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from clew.archives.archive import Archive
from clew.archives.built import BuiltSite
from clew.engine.built import alternate
from clew.engine.offline import ArchiveDriver
from clew.engine.pipeline import Pipeline
from clew.errors import Stalled
from clew.frontier.policy import Hooks
from clew.parsing.robots import product_token
from clew.store.progress import Progress, State
from clew.system.memory import collecting_seldom, keep_heap_small
from clew.workers.cluster import Cluster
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
    settings, pausing = pipeline.settings, False
    agent = product_token(settings.user_agent)
    reader = Reader(archive, not settings.no_bodies, bool(hooks.extract_next_links), agent, settings.keep)
    last_progress = last_checkpoint = time.monotonic()

    def tick(holdup: Callable[[], str | None] = lambda: None) -> bool:
        """`holdup` says why the crawl is waiting, if it has waited noticeably long."""
        nonlocal pausing, last_progress, last_checkpoint
        now = time.monotonic()
        if now - last_progress >= PROGRESS_SECONDS:
            last_progress = now
            on_progress(pipeline.progress(State.RUNNING))
            pausing = pausing or should_pause()
            if cluster and not pausing:
                cluster.check()
        if now - last_checkpoint >= CHECKPOINT_SECONDS:
            pipeline.checkpoint(State.RUNNING, None if pausing else holdup())
            last_checkpoint = time.monotonic()
        return not pausing

    def drive(is_offline: bool) -> None:
        if archive and is_offline:
            ArchiveDriver(pipeline, archive, reader, cluster).run(tick)
        else:
            from clew.engine.live import LiveDriver  # here, so that a corpus needs no HTTP client

            LiveDriver(pipeline, replace(reader, archive=None), cluster).run(tick)

    if hooks.loop:
        pipeline.checkpoint(hooks.loop(pipeline, tick))
        return
    keep_heap_small()
    try:
        with collecting_seldom():
            if isinstance(archive, BuiltSite) and settings.check_links:
                alternate(pipeline, archive, tick, drive)
            else:
                drive(bool(archive))
    except Stalled:
        pipeline.checkpoint(State.PAUSED)
        raise
    pipeline.checkpoint(State.PAUSED if pausing else State.LIMITED if pipeline.held_back else State.FINISHED)
