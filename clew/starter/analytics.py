"""The class behind analytics.py: a student's own counts, and the report for a loop of their own."""

import logging
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from clew.settings import DEFAULT_STATE
from clew.starter.edits import edited_methods
from clew.store.folder import StateFolder

if TYPE_CHECKING:
    from clew.starter.standalone import Standalone

OWN_LOOP_STATE = Path(DEFAULT_STATE, "own-loop")
HOOKS = ("tokenize", "count_page", "sections")

# Set while Clew runs the crawl, and so keeps the totals and writes the report. It is told of each new Analytics.
on_analytics: ContextVar[Callable[["BaseAnalytics"], None] | None] = ContextVar("on_analytics", default=None)


@dataclass(frozen=True)
class CountedPage:
    """One of the unique pages."""

    url: str
    title: str
    kind: str  # prose, data, duplicate or other
    text: str  # visible text, one block a line, the title first
    words: list[str]  # as `tokenize` gave them
    links: list[str]  # the absolute URLs that it leads to, valid or not


class BaseAnalytics:
    """What the Analytics in analytics.py inherits."""

    _standalone: "Standalone | None" = None

    def __init__(self, crawler: Any) -> None:
        if tell := on_analytics.get():
            tell(self)
        else:
            from clew.starter import standalone

            self._standalone = standalone.Standalone(StateFolder(OWN_LOOP_STATE), crawler, self)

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
        try:
            self.write_report()
        finally:
            if self._standalone:
                self._standalone.close()

    @classmethod
    def report_command(cls) -> list[str]:
        """The command line that writes the saved crawl's report again."""
        if edited_hooks(cls):
            logging.getLogger("clew").warning(
                "The report has what analytics.py counted during the crawl. For later edits, crawl with --restart."
            )
        only_own_loop = OWN_LOOP_STATE.exists() and not StateFolder(DEFAULT_STATE).database.exists()
        return ["report", "--state", str(OWN_LOOP_STATE)] if only_own_loop else ["report"]


def edited_hooks(cls: type) -> set[str]:
    return {*HOOKS} & {*edited_methods(cls, BaseAnalytics)}
