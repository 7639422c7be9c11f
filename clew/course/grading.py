"""One grade for each crawler, from the URLs that it asked for. No student's code is run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from clew.course.answers import WordCounts
from clew.course.cache import Cache
from clew.course.conduct import address_of, grouped, is_inside, repeats, too_soon
from clew.course.logs import Fetch
from clew.course.rubric import Criterion
from clew.course.truth import Truth


@dataclass
class Grader:
    cache: Cache
    truth: Truth
    words: WordCounts
    delay: float
    rubric: Sequence[Criterion]

    def __post_init__(self) -> None:
        # The crawlers of a class ask for mostly the same URLs.
        self._page_of = cache(self.cache.page_of)
        self._trap_of = cache(self.truth.trap_of)
        self._served = cache(self._serve)

    def grade(self, agent: str, fetches: Sequence[Fetch], earlier_runs: int) -> dict[str, Any]:
        """One crawler's row. docs/course.md defines the fields."""
        truth = self.truth
        inside = [fetch for fetch in fetches if is_inside(fetch.url, self.cache.scope)]
        records, traps = dict[str, str](), dict[str, tuple[str, str]]()
        got, absent, unjudged = set[str](), set[str](), set[str]()
        for fetch in inside:
            page = self._page_of(fetch.url)
            kind = None if page in truth.harmless else self._trap_of(page, fetch.url)
            if kind:
                traps.setdefault(page, (kind, fetch.url))
            if fetch.status in (None, 200) and (served := self._served(fetch.url)):
                final_url, record, same_pages = served
                records[final_url] = record
                got |= same_pages
                if not kind and truth.harmless.isdisjoint(same_pages):
                    unjudged.add(record)
            elif fetch.status == 200:
                absent.add(page)
        missed = [url for page, url in truth.content.items() if page not in got]
        early = too_soon(fetches, self.delay)
        row: dict[str, Any] = {
            "agent": agent,
            "requests": len(fetches),
            "pages": len(records),
            "content_missed": len(missed),
            "traps_fetched": len(traps),
            "repeats": len(repeats(fetches, self._page_of)),
            "out_of_scope": len(fetches) - len(inside),
            "too_soon": None if early is None else len(early),
            "unjudged": len(unjudged),
            "not_in_corpus": len(absent),
            "earlier_runs": earlier_runs,
            "content": len(truth.content),
            **self.words.answers(records),
            "traps_entered": grouped(traps.values()),
            "sections_missed": grouped((_section(url), url) for url in missed),
            "graded_against": truth.basis,
            "traps": len(truth.traps),
        }
        marks = [criterion.mark(row) for criterion in self.rubric]
        totals = {name: round(sum(mark[name] for mark in marks), 2) for name in ("score", "max_score")}
        return row | totals | {"marks": marks}

    def _serve(self, url: str) -> tuple[str, str, set[str]] | None:
        """For a URL that answers 200: its final URL, its record's key, and all the pages whose content it gives."""
        answer = self.cache.answer(url)
        if answer.status != 200:
            return None
        final_url, record = answer.final_url or answer.url, self._page_of(answer.url)
        pages = {record, self._page_of(final_url)}
        return final_url.partition("#")[0], record, pages | {self.truth.originals.get(page, page) for page in pages}


def _section(url: str) -> str:
    """The host with the first folder."""
    address = address_of(url)
    folder, slash, _ = address.path[1:].partition("/")
    return f"{address.host}/{folder}/" if slash else f"{address.host}/"
