"""The totals and the report for an Analytics under a student's own main.py, which keeps its frontier itself."""

import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from clew.engine import plan as planning
from clew.engine.run import begin
from clew.errors import ClewError
from clew.reports import write_report
from clew.reports.answers import answers
from clew.seeds import seed_url
from clew.starter.blame import show_place
from clew.starter.counting import OwnCounts
from clew.starter.edits import digest
from clew.starter.files import file_of
from clew.starter.tally import Tally
from clew.store.database import writing
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.system import interrupts

log = logging.getLogger("clew")

MID_CRAWL = "crawler.py was changed in mid-crawl"


class Standalone:
    """Stores the pages of a student's own main.py. Holds the state folder's lock until it is closed."""

    def __init__(self, folder: StateFolder, crawler: Any, analytics: OwnCounts) -> None:
        source = planning.resolve_source(str(crawler.corpus.corpus_base_dir))
        archive = planning.open_source(source)
        self._crawler, self._tally = crawler, Tally(type(crawler), type(analytics))
        self._tally.counts.adopt(analytics)
        code = digest(file_of(type(crawler)))
        hooks = self._tally.hooks(code, may_change=lambda change: change.endswith(("edited", MID_CRAWL)))
        with ExitStack() as opening:
            opening.enter_context(folder.locked())
            store = opening.enter_context(writing(folder))
            if not store.meta.settings:
                first = list(crawler.frontier.urls_queue)[:1]
                plan = planning.fresh(source, archive, {"traps": "rules", "seed": tuple(map(seed_url, first))})
            else:
                try:
                    plan = planning.resumed(store, source, archive, {}, hooks)
                except ClewError as error:  # its remedies are flags, which such a loop does not take
                    raise ClewError(
                        f'The totals in "{folder.path}" are of another corpus or other RULES: '
                        f'delete "{folder.path.parent}" to start afresh.'
                    ) from error
                log.warning("Resuming. What your code counts outside count_page starts afresh, unless you save it.")
                if MID_CRAWL in store.meta.custom[0] or store.meta.custom[1] not in ("", code):
                    hooks.changes.append(MID_CRAWL)
                    log.warning('%s: to use it for every page, delete "%s".', MID_CRAWL, folder.path.parent)
            self._pipeline = begin(store, plan, hooks)
            self._open = opening.pop_all()
        self._tally.watch(crawler, self._pipeline, self._fetch)
        self._is_usable = True

    def _fetch(self, fetch: Callable[[], Any]) -> Any:
        if self._is_usable:
            self._count()
        return fetch()

    def add(self, url_data: dict[str, Any]) -> None:
        """Count a page. If the loop has not yet checked the page's links, counting waits until its next fetch."""
        if self._tally.page:
            self._count()
        self._tally.page = dict(url_data)
        if self._tally.links:
            self._count()

    def _count(self) -> None:
        with self._atomically():
            self._tally.count()
            self._pipeline.checkpoint(State.RUNNING)

    def report(self) -> Path | None:
        """Write the report, which is partial if the loop's frontier has URLs. After an error, write nothing."""
        if not self._is_usable:
            return None
        store, settings = self._pipeline.store, self._pipeline.settings
        with self._atomically():
            self._tally.count(is_last=True)
            self._pipeline.checkpoint(State.PAUSED if len(self._crawler.frontier) else State.FINISHED)
        return write_report(store, settings, answers(store, settings))

    def close(self) -> None:
        self._is_usable = False
        self._open.close()

    @contextmanager
    def _atomically(self) -> Iterator[None]:
        """Keep a half-counted page out of a checkpoint: Ctrl-C is delayed, and after an error nothing more is saved."""
        if not self._is_usable:
            raise ClewError("This Analytics is closed, or has met an error: run the crawl again.")
        self._is_usable = False
        with interrupts.pausing_on_signals(show_place) as signalled:
            yield
            self._is_usable = True
        if signalled():
            signal.raise_signal(interrupts.received[0])
