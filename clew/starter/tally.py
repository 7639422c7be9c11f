"""A pipeline for a student's own loop, which chooses the pages itself and only wants them counted."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from clew.engine import plan as planning
from clew.engine.pipeline import Pipeline
from clew.engine.run import begin
from clew.errors import ClewError
from clew.frontier.policy import Hooks
from clew.models import Purpose
from clew.reports import write_report
from clew.reports.answers import answers
from clew.seeds import seed_url
from clew.starter import BaseCrawler, custom_of, response_of
from clew.store.database import writing
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.workers.tasks import Reader


class Tally:
    """The saved totals of such a loop. It holds their folder's lock until it is closed."""

    def __init__(self, folder: StateFolder, crawler: Any) -> None:
        source = planning.resolve_source(str(crawler.corpus.corpus_base_dir))
        archive = planning.open_source(source)
        stock = isinstance(crawler, BaseCrawler)
        self._custom = (
            custom_of(type(crawler)) if stock else Hooks(is_valid=crawler.is_valid, changes=["is_valid edited"])
        )
        self._custom = replace(self._custom, has_trials=False)  # such a loop chooses its pages itself
        with ExitStack() as opening:
            opening.enter_context(folder.locked())
            self._store = opening.enter_context(writing(folder))
            if not self._store.meta.settings:
                first = list(crawler.frontier.urls_queue)[:1]
                self._plan = planning.fresh(source, archive, {"traps": "rules", "seed": tuple(map(seed_url, first))})
            else:
                try:
                    self._plan = planning.resumed(self._store, source, archive, {}, self._custom)
                except ClewError as error:  # its remedies are flags, which such a loop does not take
                    raise ClewError(
                        f'The totals in "{folder.path}" are of another corpus or another crawler.py: '
                        f'delete "{folder.path.parent}" to start afresh.'
                    ) from error
            self._pipeline = begin(self._store, self._plan, self._custom)
            self._open = opening.pop_all()

    def add(self, url_data: dict[str, Any]) -> None:
        response, pipeline = response_of(url_data), self._pipeline
        if url_data.get("content") is None:  # there was no record
            return
        with self._wholly():
            entry = pipeline.frontier.pick(pipeline.admission.chosen(response.url))
            if entry:
                pipeline.process(entry, Reader()([(response, Purpose.PAGE)])[0])
            pipeline.checkpoint(State.RUNNING)

    def report(self, queued: int) -> Path:
        """`queued` is the length of the loop's own frontier, which is the one that says whether the crawl is over."""
        with self._wholly():
            self._pipeline.checkpoint(State.PAUSED if queued else State.FINISHED)
        return write_report(self._store, self._plan.settings, answers(self._store, self._plan.settings))

    def close(self) -> None:
        self._open.close()

    @contextmanager
    def _wholly(self) -> Iterator[None]:
        """Half a page, or half a checkpoint, must not reach the next checkpoint."""
        try:
            yield
        except BaseException:  # Ctrl-C too
            self._store.rollback()
            self._pipeline = Pipeline(self._store, self._plan.settings, self._custom, self._plan.archive)
            raise
