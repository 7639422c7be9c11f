"""Running a student's own `start_crawling` under Clew's main.py, with checkpoints, pausing and a report.

Invariant: a checkpoint is taken only between two pages, when the loop comes back to its frontier for the next URL.
"""

import inspect
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import NoneType
from typing import Any

from clew.engine.loop import CHECKPOINT_SECONDS, GLANCE_SECONDS
from clew.engine.pipeline import Pipeline
from clew.rules import DEFAULT_RULES
from clew.settings import Settings
from clew.starter.corpus import BaseCorpus
from clew.starter.crawler import BaseCrawler
from clew.starter.edits import OWN_LOOP, differences, digest, rules_of
from clew.starter.files import beside, class_in, edited_analytics
from clew.starter.frontier import BaseFrontier
from clew.starter.student import Student, blaming
from clew.starter.tally import Tally, wrap
from clew.store.progress import Progress, State

log = logging.getLogger("clew")

_TOTALS = (int, float, list, set, dict, deque, NoneType)


class _Stop(BaseException):
    """Ends the loop from inside, past any `except Exception` of theirs. It holds a State, or an error of ours."""


class OwnLoop:
    """One run of such a loop. The engine calls it in place of its own."""

    def __init__(self, crawler_class: type) -> None:
        self._class = crawler_class
        self._analytics = edited_analytics(crawler_class)
        self._student = Student()
        rules, changes = DEFAULT_RULES, ["analytics.py edited"] * bool(self._analytics)
        if issubclass(crawler_class, BaseCrawler):
            changes, _ = differences(crawler_class, own_rules := rules_of(crawler_class), self._analytics)
            rules = tuple(own_rules)
        self._tally = Tally(self._student, rules)
        code = digest(crawler_class, *filter(None, [self._analytics]))
        self.hooks = self._tally.hooks([OWN_LOOP, *changes], code, attach=self._student.attach, loop=self._run)
        self._has_begun = self._has_taken = self._has_fetched = self._in_frontier = False
        self._glanced = self._saved = time.monotonic()

    def _run(self, pipeline: Pipeline, should_pause: Callable[[], bool], tell: Callable[[Progress], Any]) -> None:
        self._pipeline, self._should_pause, self._tell = pipeline, should_pause, tell
        settings, meta, student = pipeline.settings, pipeline.store.meta, self._student
        log.warning("Running start_crawling of crawler.py. A loop of your own has no workers, and learns no traps.")
        with student.adopting():
            self._make_crawler(settings)
            state = None
            try:
                if self._crawler.frontier.has_next_url() or not meta.loop_ended:
                    meta.loop_ended = False
                    self._watch()
                    with blaming("start_crawling", "crawler.py", lambda: (self._tally.page or {}).get("url")):
                        self._crawler.start_crawling()
            except SystemExit as ended:
                if ended.code:
                    raise
            except _Stop as stop:
                if isinstance(state := stop.args[0], Exception):
                    raise state from state.__cause__
            self._begin()
        if not state:
            self._tally.count(pipeline)
            state, meta.loop_ended = State.LIMITED if len(self._crawler.frontier) else State.FINISHED, True
        pipeline.checkpoint(state)

    def _make_crawler(self, settings: Settings) -> None:
        frontier = (class_in("frontier") if beside(self._class, "frontier") else BaseFrontier)()
        corpus = (class_in("corpus") if beside(self._class, "corpus") else BaseCorpus)(settings.source)
        self._student.memory.watch("the Frontier", frontier)
        for seed in settings.seed:
            frontier.add_url(seed)
        with blaming("__init__", "crawler.py"):
            self._crawler = self._class(frontier, corpus)
            self._crawler.frontier, self._crawler.corpus = frontier, corpus  # whatever else they call them

    def _watch(self) -> None:
        self._tally.watch(self._crawler, self._pipeline, self._fetch)
        wrap(self._crawler.frontier, "has_next_url", lambda method: self._at_frontier(method, takes=False))
        wrap(self._crawler.frontier, "get_next_url", lambda method: self._at_frontier(method, takes=True))

    def _begin(self) -> None:
        """Their data is put back only as the loop begins, since start_crawling may first set it to nothing."""
        if self._has_begun:
            return
        self._has_begun = True
        if self._analytics and not self._student.analytics:
            with blaming("__init__", "analytics.py"):
                self._student.adopt(self._analytics(self._crawler))
        self._student.watch(self._crawler)
        frames = [each.frame for each in inspect.stack(0) if each.function == "start_crawling"]
        variables = {name: value for frame in frames for name, value in frame.f_locals.items()}
        empty = [name for name, value in variables.items() if isinstance(value, _TOTALS) and not value]
        if empty and self._pipeline.pages:
            log.warning(
                "Local variables of start_crawling start afresh after a pause (%s), so totals that you keep in them "
                "miss the earlier pages. Keep them on self, or crawl with --restart and no pause.",
                ", ".join(empty),
            )

    def _fetch(self, fetch: Callable[[], Any]) -> Any:
        with _as_ours():
            self._begin()
            self._tally.count(self._pipeline)
        url_data = fetch()
        self._tally.page, self._has_fetched = dict(url_data), True
        return url_data

    def _at_frontier(self, method: Callable[[], Any], takes: bool) -> Any:
        if self._in_frontier:  # one of its methods calls the other
            return method()
        with _as_ours():
            is_first = not self._has_begun
            self._begin()
            if is_first or (self._has_taken and self._has_fetched):
                self._between_pages()
        self._in_frontier = True
        try:
            return method()
        finally:
            self._in_frontier, self._has_taken = False, self._has_taken or takes

    def _between_pages(self) -> None:
        pipeline, now = self._pipeline, time.monotonic()
        self._has_taken = self._has_fetched = False
        self._tally.count(pipeline)
        if pipeline.pages_left <= 0 and len(self._crawler.frontier):
            raise _Stop(State.LIMITED)
        if now - self._glanced >= GLANCE_SECONDS:
            self._glanced = now
            self._tell(pipeline.progress(State.RUNNING))
            if self._should_pause():
                raise _Stop(State.PAUSED)
        if now - self._saved >= max(CHECKPOINT_SECONDS, pipeline.rest):
            pipeline.checkpoint(State.RUNNING)
            self._saved = time.monotonic()


@contextmanager
def _as_ours() -> Iterator[None]:
    """An error of ours passes through their loop, which must neither swallow it nor be blamed for it."""
    try:
        yield
    except Exception as error:
        raise _Stop(error) from None
