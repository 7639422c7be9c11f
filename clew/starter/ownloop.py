"""Running a student's own `start_crawling` under Clew's main.py, with pausing, limits and a report.

Invariant: the loop always starts from the seeds, with an empty crawl. That is the only way to rebuild its variables.
"""

import inspect
import logging
from collections.abc import Callable
from typing import Any

from clew.engine.pipeline import Pipeline
from clew.errors import ClewError
from clew.starter.blame import blaming
from clew.starter.corpus import BaseCorpus, default_folder
from clew.starter.edits import OWN_LOOP, digest
from clew.starter.files import beside, class_in, file_of
from clew.starter.frontier import BaseFrontier
from clew.starter.tally import Tally, is_older, wrap
from clew.store.progress import State

log = logging.getLogger("clew")


class _Stop(BaseException):
    """Raised inside the student's loop to end it. Not an Exception, so `except Exception` does not catch it."""


class OwnLoop:
    """One run of a student's own loop. The engine calls it in place of a driver."""

    def __init__(self, crawler_class: type, analytics_class: type | None) -> None:
        self._class, self._tally = crawler_class, Tally(crawler_class, analytics_class)
        code = digest(*sorted(file_of(crawler_class).parent.glob("*.py")))
        self.hooks = self._tally.hooks(code, loop=self._run, may_change=lambda change: change != OWN_LOOP)
        self._ending: State | Exception | None = None

    def _run(self, pipeline: Pipeline, tick: Callable[[], bool]) -> State:
        log.warning("Running start_crawling of crawler.py. A loop of your own has no workers, and learns no traps.")
        self._pipeline, self._tick, tally = pipeline, tick, self._tally
        with tally.counts.adopting():
            crawler = self._make_crawler(pipeline.settings.source, pipeline.settings.seed)
            tally.watch(crawler, pipeline, self._fetch)
            # The last page must be counted before the code after the loop runs.
            wrap(crawler.frontier, "has_next_url", lambda method: method() or self._count(is_fetching=False))
            try:
                with blaming("start_crawling", lambda: (tally.page or {}).get("url")):
                    crawler.start_crawling()
            except (_Stop, SystemExit) as ended:
                if isinstance(ended, SystemExit) and ended.code:
                    raise
        if isinstance(self._ending, Exception):
            raise self._ending
        tally.count(is_last=True)
        if not (pipeline.pages or self._ending):
            raise ClewError(f"start_crawling read no page: call fetch_url, starting with {pipeline.settings.seed[0]}.")
        return self._ending or (State.LIMITED if len(crawler.frontier) else State.FINISHED)

    def _make_crawler(self, source: str, seeds: tuple[str, ...]) -> Any:
        frontier_class = class_in("frontier") if beside(self._class, "frontier") else BaseFrontier
        corpus_class = class_in("corpus") if beside(self._class, "corpus") else BaseCorpus
        default_folder.set(source)
        with blaming("__init__"):
            frontier = frontier_class()
            corpus = corpus_class(source) if inspect.signature(corpus_class).parameters else corpus_class()
            for seed in seeds:  # the older starter code's Corpus knows a host's first page only without its slash
                frontier.add_url(seed if corpus.get_file_name(seed) else seed.removesuffix("/"))
            crawler = self._class(frontier) if is_older(self._class) else self._class(frontier, corpus)
        # The student may have used other names.
        crawler.frontier, crawler.corpus = frontier, getattr(crawler, "corpus", corpus)
        return crawler

    def _fetch(self, fetch: Callable[[], Any]) -> Any:
        self._count(is_fetching=True)
        url_data = fetch()
        self._tally.page = dict(url_data)
        return url_data

    def _count(self, is_fetching: bool) -> bool:
        """Count the current page. If a bare `except` has swallowed our _Stop, raise it again."""
        try:
            if not self._ending:
                self._tally.count()
            if is_fetching and not self._ending:
                is_limited = self._pipeline.pages_left <= 0
                self._ending = State.LIMITED if is_limited else None if self._tick() else State.PAUSED
        except Exception as error:
            self._ending = error
        if self._ending:
            raise _Stop
        return False
