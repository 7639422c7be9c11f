"""Counting the pages of a student's own loop, by watching what it fetches and what its `is_valid` answers.

This module only observes the student's calls. A page's links are the URLs that the loop checked or queued before its
next fetch, and a URL is valid from the first time that it is accepted.
"""

import inspect
from collections.abc import Callable
from typing import Any, cast

from clew.engine.pipeline import Pipeline
from clew.engine.relinking import relink
from clew.frontier.policy import Hooks, Policy
from clew.models import Purpose, Response
from clew.starter.blame import checked
from clew.starter.counting import Counts
from clew.starter.crawler import BaseCrawler, changes_of, has_own_loop, response_of
from clew.starter.edits import OWN_LOOP
from clew.starter.recorder import Recorder
from clew.store import asked
from clew.urls import resolve, split
from clew.workers.tasks import Reader

_ACCEPTED = "accepted"


def wrap(owner: object, name: str, around: Callable[..., Any]) -> None:
    """Send an object's calls of a method through `around`, which gets the method and then the arguments."""
    if method := getattr(owner, name, None):
        setattr(owner, name, lambda *arguments, **named: around(method, *arguments, **named))


def is_older(crawler_class: type) -> bool:
    """Whether a Crawler follows the older starter code, where `Crawler(frontier)` creates its own Corpus."""
    parameters = inspect.signature(cast(Any, crawler_class).__init__).parameters.values()
    return [each.kind for each in parameters] == [inspect.Parameter.POSITIONAL_OR_KEYWORD] * 2


class Tally:
    """Holds the current page and the `is_valid` results for its links, until `count` passes them to the pipeline."""

    def __init__(self, crawler_class: type, analytics_class: type | None) -> None:
        self.page: dict[str, Any] | None = None
        self.links: dict[str, bool] = {}
        self.counts = Counts(analytics_class)
        self._class, self._recorder = crawler_class, Recorder()
        self._inside = 0  # calls of the watched methods, which may fetch other pages

    def hooks(self, digest: str, **more: Any) -> Hooks:
        """Hooks that only return the answers that the student's code has already given."""
        ours = self._class if issubclass(self._class, BaseCrawler) else BaseCrawler
        changes = [OWN_LOOP] * has_own_loop(self._class) + changes_of(ours) + self.counts.changes
        rules = self._recorder.rules(ours.RULES, asking=False)
        return Hooks(rules, self._is_valid, None, changes, digest, self._bind, attach=self._recorder.attach, **more)

    def _bind(self, policy: Policy) -> None:
        self._policy = policy

    def _is_valid(self, url: str) -> bool:
        """The loop's answer for a URL. The loop never checks seeds or redirect targets, so the rules decide those."""
        return bool(self._recorder.once(_ACCEPTED, url, lambda: not self._policy.by_rules(split(url))))

    def watch(self, crawler: Any, pipeline: Pipeline, fetch: Callable[[Callable[[], Any]], Any]) -> None:
        """Wrap the crawler's methods to observe them.

        Each page fetch goes through `fetch`, which must call its argument.
        """
        self._crawler, self._pipeline = crawler, pipeline
        self.counts.reset(pipeline.store)
        if isinstance(crawler, BaseCrawler):
            hooks = Hooks(self._recorder.rules(crawler.RULES), has_trials=False)
            crawler._policy = Policy(pipeline.settings, pipeline.policy.scope.patterns, hooks)

        def inside(method: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
            self._inside += 1
            try:
                return method(*arguments, **named)
            finally:
                self._inside -= 1

        def is_valid(method: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
            answer, url = inside(method, *arguments, **named), str([*arguments, *named.values()][0])
            self.links[url] = bool(answer) or self.links.get(url, False)
            return answer

        def add_url(method: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
            self.links.setdefault(str([*arguments, *named.values()][0]), True)
            return method(*arguments, **named)

        def fetch_url(method: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
            return method(*arguments, **named) if self._inside else fetch(lambda: inside(method, *arguments, **named))

        for name in {"is_valid", "extract_next_links"} & set(dir(crawler)):
            setattr(crawler, name, checked(getattr(crawler, name), name))
        wrap(crawler, "is_valid", is_valid)
        wrap(crawler, "extract_next_links", inside)
        wrap(crawler.frontier, "add_url", add_url)
        is_reader = is_older(type(crawler)) and hasattr(crawler, "fetch_url")
        wrap(crawler if is_reader else crawler.corpus, "fetch_url", fetch_url)

    def count(self, is_last: bool = False) -> None:
        """Store the current page, and pass it to the student's Analytics."""
        page, links, self.page, self.links = self.page, self.links, None, {}
        if page and page.get("content") is not None:  # else there was no record
            self._store(self._pipeline, response_of(page), links)
        (self.counts.finish if is_last else self.counts.catch_up)(self._pipeline.store, self._crawler)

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
