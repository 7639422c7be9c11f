"""The starter code's Crawler, with Clew's rules and parser behind it."""

from collections.abc import Sequence
from typing import Any, ClassVar

from clew.archives.archive import COURSE_SEED
from clew.frontier.policy import Hooks, Policy
from clew.models import Response
from clew.parsing import parse
from clew.rules import DEFAULT_RULES, Rule
from clew.scope import scope_of
from clew.settings import Settings
from clew.starter.edits import CRAWLER_HOOKS, edited_methods, rule_changes
from clew.urls import normalise, split


class BaseCrawler:
    """What the Crawler in crawler.py inherits."""

    RULES: ClassVar[Sequence[Rule]] = DEFAULT_RULES

    def __init__(self, frontier: Any = None, corpus: Any = None) -> None:
        self.frontier = frontier
        self.corpus = corpus
        self._policy = Policy(Settings(), [scope_of(COURSE_SEED, False)], Hooks(self.RULES))

    def broken_rule(self, url: str) -> str | None:
        """The name of the first rule in RULES that refuses a URL, or None if none does."""
        normal = normalise(url)
        if normal is None:
            return "malformed"
        verdict = self._policy.by_rules(split(normal))
        return verdict.rule if verdict else None

    def is_valid(self, url: str) -> bool:
        return self.broken_rule(url) is None

    def extract_next_links(self, url_data: dict[str, Any]) -> list[str]:
        """The absolute URLs that a page leads to. `url_data` is what Corpus.fetch_url gives."""
        response = response_of(url_data)
        return parse(response).leads_to() if response.ok else []

    def start_crawling(self) -> None:
        from analytics import Analytics

        with Analytics(self) as analytics:
            while self.frontier.has_next_url():
                url_data = self.corpus.fetch_url(self.frontier.urls_queue[0])
                for link in self.extract_next_links(url_data):
                    if self.is_valid(link) and self.corpus.get_file_name(link):
                        self.frontier.add_url(link)
                analytics.add_page(url_data)
                self.frontier.get_next_url()


def has_own_loop(crawler_class: type) -> bool:
    is_ours = issubclass(crawler_class, BaseCrawler)
    return not is_ours or bool(edited_methods(crawler_class, BaseCrawler, ["start_crawling"]))


def changes_of(crawler: Any, saved: Sequence[str] = ()) -> list[str]:
    """How a Crawler differs from the stock one. A method that the `saved` changes list still counts as edited."""
    edited = edited_methods(crawler, BaseCrawler, CRAWLER_HOOKS)
    methods = [f"{name} edited" for name in CRAWLER_HOOKS if name in edited or f"{name} edited" in saved]
    return rule_changes(crawler.RULES) + methods


def response_of(url_data: dict[str, Any]) -> Response:
    content, content_type = url_data.get("content"), url_data.get("content_type")
    body = content.encode(errors="replace") if isinstance(content, str) else content
    return Response(
        normalise(url_data["url"]) or url_data["url"],
        url_data.get("http_code") or 200,
        (("content-type", content_type),) if content_type else (),
        body,
        len(body or b""),
        final_url=normalise(url_data.get("final_url") or ""),
        charset="utf-8" if isinstance(content, str) else None,
    )
