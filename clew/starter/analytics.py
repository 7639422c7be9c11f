"""The class behind analytics.py: a student's own counts, and the report under a main.py of their own."""

import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from clew.engine import plan as planning
from clew.engine.run import begin
from clew.errors import ClewError
from clew.reports import Report, write_report
from clew.seeds import seed_url
from clew.settings import DEFAULT_STATE
from clew.starter.blame import show_place
from clew.starter.counting import OwnCounts, on_analytics
from clew.starter.edits import digest, file_of
from clew.starter.ownloop import WatchedLoop
from clew.store.database import writing
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.system import interrupts

log = logging.getLogger("clew")

OWN_LOOP_STATE = Path(DEFAULT_STATE, "own-loop")
MID_CRAWL = "crawler.py was changed in mid-crawl"


class Standalone(WatchedLoop):
    """Stores the pages of a student's own main.py. Holds the state folder's lock until it is closed."""

    def __init__(self, folder: StateFolder, crawler: Any, analytics: OwnCounts) -> None:
        source = planning.resolve_source(str(crawler.corpus.corpus_base_dir))
        archive = planning.open_source(source)
        super().__init__(type(crawler), type(analytics))
        self.counts.adopt(analytics)
        code = digest(file_of(type(crawler)))
        hooks = self.hooks(code, may_change=lambda change: change.endswith(("edited", MID_CRAWL)))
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
            pipeline = begin(store, plan, hooks)
            self._open = opening.pop_all()
        self.watch(crawler, pipeline, self._fetch)
        self._is_usable = True

    def _fetch(self, fetch: Callable[[], Any]) -> Any:
        if self._is_usable:
            self._count_and_save()
        return fetch()

    def add(self, url_data: dict[str, Any]) -> None:
        """Count a page. If the loop has not yet checked the page's links, counting waits until its next fetch."""
        if self.page:
            self._count_and_save()
        self.page = dict(url_data)
        if self.links:
            self._count_and_save()

    def _count_and_save(self) -> None:
        with self._atomically():
            self.count()
            self.pipeline.checkpoint(State.RUNNING)

    def report(self) -> Path | None:
        """Write the report, which is partial if the loop's frontier has URLs. After an error, write nothing."""
        if not self._is_usable:
            return None
        store, settings = self.pipeline.store, self.pipeline.settings
        with self._atomically():
            self.finish()
            self.pipeline.checkpoint(State.PAUSED if len(self.crawler.frontier) else State.FINISHED)
        return write_report(Report(store, settings))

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


class BaseAnalytics(OwnCounts):
    """What the Analytics in analytics.py inherits."""

    _standalone: Standalone | None = None

    def __init__(self, crawler: Any) -> None:
        if tell := on_analytics.get():
            tell(self)
        else:
            self._standalone = Standalone(StateFolder(OWN_LOOP_STATE), crawler, self)

    def add_page(self, url_data: dict[str, Any]) -> None:
        """Count what Corpus.fetch_url gave. A page counts once, however often it is added."""
        if self._standalone:
            self._standalone.add(url_data)

    def write_report(self) -> Path | None:
        """Write analytics.txt, which says that it is partial while the frontier holds URLs."""
        return self._standalone.report() if self._standalone else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._standalone:
            with closing(self._standalone):
                self.write_report()

    @classmethod
    def report_command(cls) -> list[str]:
        """The command line that writes the saved crawl's report again."""
        only_own_loop = OWN_LOOP_STATE.exists() and not StateFolder(DEFAULT_STATE).database.exists()
        return ["report", "--state", str(OWN_LOOP_STATE)] if only_own_loop else ["report"]
