"""What a crawler is graded against: a practice corpus's key, or else Clew's own crawl of the corpus."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from clew import api, edition
from clew.course.cache import Cache
from clew.course.practice import KEY_FORMAT, key_path
from clew.errors import ClewError
from clew.frontier.policy import Hooks, Policy
from clew.reports.why import closed_family
from clew.store.codec import decompress
from clew.store.keys import Keys
from clew.store.pages import pages_of_their_own, text
from clew.store.progress import State
from clew.system.textfiles import read_text
from clew.traps.families import title
from clew.urls import normalise, split


@dataclass(frozen=True)
class Truth:
    """The ground truth for grading. Pages are identified by their record keys, so any spelling of a URL counts."""

    basis: str  # where it comes from, for the report
    content: dict[str, str]  # each page's URL
    originals: dict[str, str]  # each duplicate's original; fetching either one counts
    judged: set[str]  # the pages known not to be traps
    trap_of: Callable[[str], str | None]  # the kind of trap, if any, of a normalised URL that is not in `judged`
    traps: int  # how many trap URLs are known
    text_of: Callable[[str], bytes] = lambda key: b""  # a record's text, if a crawl has stored it


@contextmanager
def truth_of(corpus: Path, cache: Cache, tell: Callable[[str], None]) -> Iterator[Truth]:
    if key_path(corpus).exists():
        yield _from_key(key_path(corpus), cache)
        return
    tell(f"There is no {key_path(corpus).name}, so Clew is crawling the corpus to grade against that.")
    with TemporaryDirectory() as state, _from_crawl(corpus, cache, state) as truth:
        yield truth


def _keys(cache: Cache, urls: Iterable[str]) -> dict[str, str]:
    """The URLs in scope that have records, by key."""
    normal = (url for url in map(normalise, urls) if url and cache.scope.match(split(url)))
    return {key: url for url in normal if (key := cache.locate(url))}


def _originals(cache: Cache, duplicates: dict[str, str]) -> dict[str, str]:
    return {
        copy: first for url, its in duplicates.items() for copy in _keys(cache, [url]) for first in _keys(cache, [its])
    }


def _from_key(path: Path, cache: Cache) -> Truth:
    try:
        key = json.loads(read_text(path, "key"))
        if key.get("format", KEY_FORMAT) > KEY_FORMAT:
            raise ClewError(f'"{path}" was written by a newer version of Clew: upgrade.')
        if absent := [url for url in key["content"] if not cache.locate(normalise(url) or url)]:
            raise ClewError(f'"{path}" is the key of another corpus, as this one has no {absent[0]}: move it away.')
        content, originals = _keys(cache, key["content"]), _originals(cache, key.get("duplicates", {}))
        kinds = {record: key.get("kinds", {}).get(url, "trap") for record, url in _keys(cache, key["traps"]).items()}
        judged = {*content, *originals, *_keys(cache, key.get("other", []))}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ClewError(f'"{path}" is damaged: write the corpus again with the same --seed.') from None
    basis = f"the key {path.name}"
    return Truth(basis, content, originals, judged, lambda url: kinds.get(cache.locate(url) or ""), len(kinds))


@contextmanager
def _from_crawl(corpus: Path, cache: Cache, state: str) -> Iterator[Truth]:
    archive = cache.archive
    seeds = [seed for seed in edition.SEEDS if archive.locate(seed) and cache.scope.match(split(seed))]
    seeds = seeds or archive.seeds()[0]
    result = api.run(
        corpus, state=state, output=Path(state, "report.txt"), top=1, seed=seeds, allow=cache.scope.patterns
    )
    if result.progress.state is not State.FINISHED:
        raise ClewError("Clew's own crawl was stopped before its end, so nobody was graded.")
    pages = list(api.export("pages", state))
    with api.opened(state, {}) as (store, settings):
        rules, keys = Policy(settings, cache.scope.patterns, Hooks()), Keys(store)
        skipped = {row["url"]: row["family"] or row["rule"] for row in api.export("skipped", state) if row["trap"]}

        def trap_of(url: str) -> str | None:
            """The trap that a URL is in, if any. A student's crawler may go deeper into a trap than Clew did."""
            if url in skipped:
                return str(skipped[url])
            if verdict := rules.verdict(split(url)):
                return verdict.rule if verdict.trap and not verdict.doubt else None
            family = closed_family(store, settings, url)
            return title(family.name) if family else None

        yield Truth(
            "Clew's own crawl",
            _keys(cache, pages_of_their_own(store)),
            _originals(cache, {row["final_url"]: row["original"] for row in pages if row["original"]}),
            set(_keys(cache, (row[name] for row in pages for name in ("url", "final_url")))),
            trap_of,
            len(skipped),
            lambda key: decompress(text(store, keys.find(key) or 0)),
        )
