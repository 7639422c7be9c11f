"""One grade for each crawler, from the URLs that it asked for. No student's code is run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from clew.course.answers import WordCounts
from clew.course.cache import Cache
from clew.course.conduct import repeated, too_soon
from clew.course.logs import Fetch
from clew.course.rubric import Criterion
from clew.course.truth import Truth
from clew.urls import WEB_PREFIXES, normalise, split

MAX_EXAMPLES = 3

COUNTS = {
    "requests": "All of the crawler's requests",
    "pages": "Unique URLs that answered 200, ignoring fragments",
    "content_missed": "Content pages that were not fetched, even as a duplicate",
    "traps_fetched": "Distinct trap URLs requested",
    "repeats": "Requests for a page already fetched, under any spelling of its URL",
    "out_of_scope": "Requests outside the domains, or for URLs that are not http or https",
    "too_soon": "Requests sooner than the politeness delay after the last to the same host; unknown without times",
    "unjudged": "Fetched pages that are not known to be either traps or harmless",
    "not_in_corpus": "URLs logged with status 200 that this corpus lacks; the answers leave them out",
    "earlier_runs": "Runs in its log before the last, which are not graded",
}
FIELDS = (
    "agent", *COUNTS, "content", "longest_page", "longest_page_words", "top_words", "subdomains", "traps_entered",
    "sections_missed", "graded_against", "traps", "score", "max_score", "marks",
)  # fmt: skip


class _Target(NamedTuple):
    """The facts about a URL that are the same for every crawler."""

    page: str  # the same for all its spellings
    host: str
    inside: bool
    final_url: str = ""  # without its fragment
    record: str | None = None  # if it answers 200
    stands_for: frozenset[str] = frozenset()  # the records whose content it gives
    trap: str | None = None


@dataclass
class Grader:
    cache: Cache
    truth: Truth
    words: WordCounts
    delay: float
    rubric: Sequence[Criterion]

    def __post_init__(self) -> None:
        self._target = lru_cache(None)(self._look_up)
        self._content = {key: (_section(url), url) for key, url in self.truth.content.items()}

    def grade(self, agent: str, fetches: Sequence[Fetch], earlier_runs: int) -> dict[str, Any]:
        """A row with the FIELDS."""
        targets = [self._target(fetch.url) for fetch in fetches]
        pages: dict[str, str] = {}
        got, absent, unjudged = set[str](), set[str](), set[str]()
        traps: dict[str, tuple[str, str]] = {}
        for fetch, target in zip(fetches, targets, strict=True):
            if target.trap:
                traps.setdefault(target.page, (target.trap, fetch.url))
            if target.record and fetch.status in (None, 200):
                pages[target.final_url] = target.record
                got |= target.stands_for
                if not target.trap and self.truth.judged.isdisjoint(target.stands_for):
                    unjudged.add(target.record)
            elif fetch.status == 200 and target.inside:
                absent.add(target.page)
        missed = [page for key, page in self._content.items() if key not in got]
        early = too_soon(fetches, (target.host for target in targets), self.delay)
        row: dict[str, Any] = self.words.answers(pages) | {
            "agent": agent,
            "requests": len(fetches),
            "pages": len(pages),
            "content": len(self.truth.content),
            "content_missed": len(missed),
            "traps_fetched": len(traps),
            "repeats": len([*repeated(fetches, (target.page for target in targets))]),
            "out_of_scope": sum(not target.inside for target in targets),
            "too_soon": None if early is None else len(early),
            "unjudged": len(unjudged),
            "not_in_corpus": len(absent),
            "traps_entered": grouped(traps.values()),
            "sections_missed": grouped(missed),
            "graded_against": self.truth.basis,
            "traps": self.truth.traps,
            "earlier_runs": earlier_runs,
        }
        row["marks"] = [criterion.mark(row) for criterion in self.rubric]
        row |= {total: round(sum(mark[total] for mark in row["marks"]), 2) for total in ("score", "max_score")}
        return {name: row[name] for name in FIELDS}

    def _look_up(self, url: str) -> _Target:
        normal = normalise(url)
        if not normal or not normal.startswith(WEB_PREFIXES):
            return _Target(url, "", False)
        address, key = split(normal), self.cache.locate(normal, url)
        page = key or self.cache.archive.identity(normal)
        if not self.cache.scope.match(address):
            return _Target(page, address.host, False)
        trap = None if key in self.truth.judged else self.truth.trap_of(normal)
        answer = self.cache.answer(url)
        if answer.status != 200 or not answer.key:
            return _Target(page, address.host, True, trap=trap)
        records = {answer.key, self.cache.locate(normalise(answer.url) or normal) or answer.key}
        stands_for = frozenset(records | {self.truth.originals.get(record, record) for record in records})
        return _Target(page, address.host, True, answer.url.partition("#")[0], answer.key, stands_for, trap)


def _section(url: str) -> str:
    """The host with the first folder."""
    address = split(url)
    folder, slash, _ = address.path[1:].partition("/")
    return f"{address.host}/{folder}/" if slash else f"{address.host}/"


def grouped(named: Iterable[tuple[str, str]]) -> list[dict[str, Any]]:
    """Group (name, URL) pairs by name, the largest group first."""
    groups: dict[str, list[str]] = {}
    for name, url in named:
        groups.setdefault(name, []).append(url)
    ranked = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    return [{"name": name, "urls": len(urls), "examples": urls[:MAX_EXAMPLES]} for name, urls in ranked]
