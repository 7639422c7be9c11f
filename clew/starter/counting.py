"""What a student may count in analytics.py."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass

from clew.starter.edits import edited_methods

# Set while Clew runs the crawl, and so keeps the totals and writes the report. It is told of each new Analytics.
on_analytics: ContextVar[Callable[["OwnCounts"], None] | None] = ContextVar("on_analytics", default=None)


@dataclass(frozen=True)
class CountedPage:
    """One of the unique pages."""

    url: str
    title: str
    kind: str  # prose, data, duplicate or other
    text: str  # visible text, one block a line, the title first
    words: list[str]  # as `tokenize` gave them
    links: list[str]  # the absolute URLs that it leads to, valid or not


class OwnCounts:
    """The methods of Analytics that Clew calls, as they are unedited."""

    def tokenize(self, text: str) -> Iterable[str]:
        return self.words_of(text)

    def count_page(self, page: CountedPage) -> None:
        pass

    def sections(self) -> dict[str, Iterable[object]]:
        return {}

    @staticmethod
    def words_of(text: str) -> list[str]:
        """Clew's own tokenizer."""
        from clew.parsing.words import words_of

        return words_of(text.encode(errors="replace")).decode().split()


def edited_hooks(cls: type) -> list[str]:
    return edited_methods(cls, OwnCounts)
