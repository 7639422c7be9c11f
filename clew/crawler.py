"""The loop: take a result from the feed, apply it to the ledger, and checkpoint about once a second."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from clew.cluster import Cluster
from clew.errors import Stalled
from clew.feeds import Feed
from clew.ledger import Ledger
from clew.model import Outcome
from clew.policy import Custom
from clew.politeness.robots import product_token
from clew.progress import Progress, State
from clew.sources.archive import Archive
from clew.starter import relink
from clew.tasks import Reader
from clew.workers import GC_THRESHOLDS

CHECKPOINT_SECONDS = 1.0
GLANCE_SECONDS = 0.1  # between looks for a request to pause


def crawl(
    ledger: Ledger,
    archive: Archive | None,
    custom: Custom,
    should_pause: Callable[[], bool],
    on_progress: Callable[[Progress], Any],
    cluster: Cluster | None = None,
) -> None:
    """Crawl until the frontier is dry, a limit is reached or `should_pause` says so, and save which it was."""
    pausing = False
    last_glance = last_checkpoint = time.monotonic()
    try:
        with _collecting_seldom(), closing(_feed(ledger, archive, custom, cluster)) as feed:
            for item in feed.results():
                if item:
                    entry, result = item
                    if custom.extract_next_links and isinstance(result, Outcome):
                        relink(result, custom.extract_next_links)
                    ledger.apply(entry, result)
                now = time.monotonic()
                if now - last_glance >= GLANCE_SECONDS:
                    last_glance = now
                    on_progress(ledger.progress(State.RUNNING))
                    if not pausing and should_pause():
                        pausing = True
                        feed.wind_down()
                    if cluster and not pausing:
                        cluster.check()
                if now - last_checkpoint >= CHECKPOINT_SECONDS:
                    ledger.checkpoint(State.RUNNING)
                    last_checkpoint = time.monotonic()
    except Stalled:
        ledger.checkpoint(State.PAUSED)
        raise
    ledger.checkpoint(State.PAUSED if pausing else State.LIMITED if ledger.held_back else State.FINISHED)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _feed(ledger: Ledger, archive: Archive | None, custom: Custom, cluster: Cluster | None) -> Feed:
    settings = ledger.settings
    keep_bodies = settings.live and not settings.no_bodies
    agent = product_token(settings.user_agent)
    reader = Reader(archive, keep_bodies, bool(custom.extract_next_links), ledger.admission.brief(), agent)
    if archive:
        from clew.feeds.offline import OfflineFeed

        return OfflineFeed(ledger, archive, reader, cluster)
    from clew.feeds.live import LiveFeed

    return LiveFeed(ledger, reader, cluster)
