"""Counting the pages of a student's own loop, by watching what it fetches and what its `is_valid` answers.

Their code is never called from here. A page's links are the URLs that the loop asked about or queued while it had the
page in hand, and a URL is valid from the first time that it is accepted.
"""

from collections.abc import Callable, Sequence
from typing import Any

from clew.engine.pipeline import Pipeline
from clew.engine.relinking import relink
from clew.frontier.policy import Hooks, Policy
from clew.models import Purpose
from clew.rules import DEFAULT_RULES, Rule
from clew.starter.crawler import BaseCrawler, response_of
from clew.starter.student import Student
from clew.store import asked
from clew.urls import resolve, split
from clew.workers.tasks import Reader

_ACCEPTED = "accepted"


def wrap(owner: object, name: str, around: Callable[..., Any]) -> None:
    """Send an object's calls of a method through `around`, which gets the method and then the arguments."""
    if method := getattr(owner, name, None):
        setattr(owner, name, lambda *arguments, **named: around(method, *arguments, **named))


class Tally:
    """Holds the page in hand, with the answers about its links, until `count` hands it to a pipeline."""

    def __init__(self, student: Student, rules: Sequence[Rule] = DEFAULT_RULES) -> None:
        self.page: dict[str, Any] | None = None
        self.links: dict[str, bool] = {}
        self._student = student
        self._rules = rules
        self._inside = 0  # calls of is_valid and extract_next_links, which may look at other pages

    def hooks(self, changes: list[str], digest: str, **more: Any) -> Hooks:
        rules = self._student.rules(self._rules, asking=False)
        return Hooks(rules, self._is_valid, None, changes, digest, self._bind, observer=self._student, **more)

    def _bind(self, policy: Policy) -> None:
        self._policy = policy

    def _is_valid(self, url: str) -> bool:
        """The loop is not asked about seeds or the targets of redirects, which go by the rules."""
        return bool(self._student.once(_ACCEPTED, url, lambda: not self._policy.by_rules(split(url))))

    def watch(self, crawler: Any, pipeline: Pipeline, fetch: Callable[[Callable[[], Any]], Any]) -> None:
        """`fetch` is handed each fetch of a page by the loop, to make it."""
        if isinstance(crawler, BaseCrawler):
            hooks = Hooks(self._student.rules(crawler.RULES), has_trials=False)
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
            return method(*arguments, **named) if self._inside else fetch(lambda: method(*arguments, **named))

        wrap(crawler, "is_valid", is_valid)
        wrap(crawler, "extract_next_links", inside)
        wrap(crawler.frontier, "add_url", add_url)
        wrap(crawler.corpus, "fetch_url", fetch_url)

    def count(self, pipeline: Pipeline) -> None:
        page, links, self.page, self.links = self.page, self.links, None, {}
        if not page or page.get("content") is None:  # there was no record
            return
        response = response_of(page)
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
