"""A student's own `start_crawling`: counting its pages by watching its calls, and running it under Clew's main.py.

A page's links are the URLs that the loop checked or queued before its next fetch. A URL is valid from the first time
that the loop accepts it.
"""

import inspect
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from clew.engine.pipeline import Pipeline
from clew.engine.relinking import relink
from clew.errors import ClewError
from clew.frontier.policy import Hooks, Policy
from clew.models import Purpose, Response
from clew.starter.blame import blaming, checked
from clew.starter.corpus import BaseCorpus, default_folder
from clew.starter.counting import Counts
from clew.starter.crawler import BaseCrawler, changes_of, has_own_loop, response_of
from clew.starter.edits import OWN_LOOP, beside, class_in, digest, file_of
from clew.starter.frontier import BaseFrontier
from clew.starter.recorder import Recorder
from clew.store import asked
from clew.store.progress import State
from clew.urls import resolve, split
from clew.workers.tasks import Reader

log = logging.getLogger("clew")

_ACCEPTED = "accepted"  # the name under which the loop's answers are recorded


def _wrap(owner: object, name: str, around: Callable[[partial[Any]], Any]) -> None:
    """Replace an object's method with `around`, which gets each call, ready to be made."""
    if method := getattr(owner, name, None):
        setattr(owner, name, lambda *arguments, **named: around(partial(method, *arguments, **named)))


def _url_of(call: partial[Any]) -> str:
    return str([*call.args, *call.keywords.values()][0])


def _is_older(crawler_class: Any) -> bool:
    """Whether a Crawler follows the older starter code, where `Crawler(frontier)` creates its own Corpus."""
    parameters = inspect.signature(crawler_class.__init__).parameters.values()
    return [each.kind for each in parameters] == [inspect.Parameter.POSITIONAL_OR_KEYWORD] * 2


class WatchedLoop:
    """Holds the current page and the `is_valid` results for its links, until `count` passes them to the pipeline."""

    _policy: Policy  # the crawl's, which binds itself through the hooks

    def __init__(self, crawler_class: type, analytics_class: type | None) -> None:
        self.page: dict[str, Any] | None = None
        self.links: dict[str, bool] = {}
        self.counts = Counts(analytics_class)
        self._class, self._recorder = crawler_class, Recorder()
        self._depth = 0  # how many watched methods are running. A page that one of them fetches does not count

    def hooks(self, code: str, **more: Any) -> Hooks:
        """Hooks that only return the answers that the student's code has already given."""
        ours = self._class if issubclass(self._class, BaseCrawler) else BaseCrawler
        changes = [OWN_LOOP] * has_own_loop(self._class) + changes_of(ours) + self.counts.changes
        rules = self._recorder.rules(ours.RULES, asking=False)
        bind = partial(setattr, self, "_policy")
        return Hooks(rules, self._is_accepted, None, changes, code, bind, attach=self._recorder.attach, **more)

    def _is_accepted(self, url: str) -> bool:
        """The loop's answer for a URL. The loop never checks seeds or redirect targets, so the rules decide those."""
        return bool(self._recorder.once(_ACCEPTED, url, lambda: not self._policy.by_rules(split(url))))

    def watch(self, crawler: Any, pipeline: Pipeline, fetch: Callable[[partial[Any]], Any]) -> None:
        """Wrap the crawler's methods. `fetch` gets each call for the loop's next page, and must make that call."""
        self.crawler, self.pipeline = crawler, pipeline
        self.counts.reset(pipeline.store)
        if isinstance(crawler, BaseCrawler):
            hooks = Hooks(self._recorder.rules(crawler.RULES), has_trials=False)
            crawler._policy = Policy(pipeline.settings, pipeline.policy.scope.patterns, hooks)
        for name in {"is_valid", "extract_next_links"} & set(dir(crawler)):
            setattr(crawler, name, checked(getattr(crawler, name), name))
        reader = crawler if _is_older(type(crawler)) and hasattr(crawler, "fetch_url") else crawler.corpus
        _wrap(reader, "fetch_url", lambda call: call() if self._depth else fetch(partial(self._nested, call)))
        _wrap(crawler, "extract_next_links", self._nested)
        _wrap(crawler, "is_valid", self._on_is_valid)
        _wrap(crawler.frontier, "add_url", self._on_add_url)

    def _nested(self, call: partial[Any]) -> Any:
        self._depth += 1
        try:
            return call()
        finally:
            self._depth -= 1

    def _on_is_valid(self, call: partial[Any]) -> Any:
        answer, url = self._nested(call), _url_of(call)
        self.links[url] = bool(answer) or self.links.get(url, False)
        return answer

    def _on_add_url(self, call: partial[Any]) -> Any:
        self.links.setdefault(_url_of(call), True)
        return call()

    def count(self) -> None:
        """Store the current page, and pass it to the student's Analytics."""
        page, links, self.page, self.links = self.page, self.links, None, {}
        if page and page.get("content") is not None:  # else there was no record
            self._store(self.pipeline, response_of(page), links)
        self.counts.catch_up(self.pipeline.store, self.crawler)

    def finish(self) -> None:
        self.count()
        self.counts.finish(self.pipeline.store, self.crawler)

    def _store(self, pipeline: Pipeline, response: Response, links: dict[str, bool]) -> None:
        for written, is_accepted in links.items():
            if url := resolve(response.final_url or response.url, written):
                before = asked.answer(pipeline.store, _ACCEPTED, url)
                if before is asked.NEVER or (is_accepted and not before):
                    asked.keep(pipeline.store, _ACCEPTED, url, is_accepted)
                    if before is False:
                        pipeline.admission.forget()
        if entry := pipeline.frontier.pick(pipeline.admission.chosen(response.url)):
            (outcome,) = Reader()([(response, Purpose.PAGE)])
            relink(outcome, lambda _: list(links))
            pipeline.process(entry, outcome)


class _Stop(BaseException):
    """Raised inside the student's loop to end it. Not an Exception, so `except Exception` does not catch it."""


class OwnLoop(WatchedLoop):
    """One run of a student's loop under Clew's main.py, with pausing, limits and a report.

    Invariant: the loop always starts from the seeds, with an empty crawl, as its variables cannot be saved.
    """

    _ending: State | Exception | None = None  # why Clew stopped the loop

    def driving_hooks(self) -> Hooks:
        """Hooks that make the engine run this loop in place of its own."""
        code = digest(*sorted(file_of(self._class).parent.glob("*.py")))
        return self.hooks(code, loop=self._run, may_change=lambda change: change != OWN_LOOP)

    def _run(self, pipeline: Pipeline, tick: Callable[[], bool]) -> State:
        log.warning("Running start_crawling of crawler.py. A loop of your own has no workers, and learns no traps.")
        self._tick = tick
        with self.counts.adopting():
            crawler = self._make_crawler(pipeline.settings.source, pipeline.settings.seed)
            self.watch(crawler, pipeline, self._fetch)
            # The last page must be counted before the code after the loop runs.
            _wrap(crawler.frontier, "has_next_url", lambda call: call() or self._count_or_stop(is_fetching=False))
            try:
                with blaming("start_crawling", lambda: (self.page or {}).get("url")):
                    crawler.start_crawling()
            except (_Stop, SystemExit) as ended:
                if isinstance(ended, SystemExit) and ended.code:
                    raise
        if isinstance(self._ending, Exception):
            raise self._ending
        self.finish()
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
            crawler = self._class(frontier) if _is_older(self._class) else self._class(frontier, corpus)
        # The student may have used other names.
        crawler.frontier, crawler.corpus = frontier, getattr(crawler, "corpus", corpus)
        return crawler

    def _fetch(self, call: partial[Any]) -> Any:
        self._count_or_stop(is_fetching=True)
        url_data = call()
        self.page = dict(url_data)
        return url_data

    def _count_or_stop(self, is_fetching: bool) -> bool:
        """Count the current page. If a bare `except` has swallowed our _Stop, raise it again."""
        try:
            if not self._ending:
                self.count()
            if is_fetching and not self._ending:
                is_limited = self.pipeline.pages_left <= 0
                self._ending = State.LIMITED if is_limited else None if self._tick() else State.PAUSED
        except Exception as error:
            self._ending = error
        if self._ending:
            raise _Stop
        return False
