"""What a crawler is graded against: a practice corpus's key, or else a key made from Clew's own crawl of the corpus."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clew import api, edition
from clew.course.cache import Cache
from clew.course.conduct import address_of, is_inside
from clew.course.practice import KEY_FORMAT, key_path
from clew.errors import ClewError
from clew.frontier.policy import Hooks, Policy
from clew.reports.why import closed_family
from clew.settings import Settings
from clew.store.codec import decompress
from clew.store.database import Store
from clew.store.keys import Keys
from clew.store.pages import pages_of_their_own, text
from clew.store.progress import State
from clew.system.textfiles import read_text
from clew.traps.families import title


class Truth:
    """The part of a key that is in scope. Pages are named by `Cache.page_of`, so any spelling of a URL counts."""

    def __init__(self, key: dict[str, Any], cache: Cache, basis: str) -> None:
        def by_page(urls: Iterable[str]) -> dict[str, str]:
            return {cache.page_of(url): url for url in urls if is_inside(url, cache.scope)}

        duplicates = key.get("duplicates", {})
        self.basis = basis  # where the key comes from, for the report
        self.content = by_page(key["content"])
        self.originals = {page: cache.page_of(duplicates[url]) for page, url in by_page(duplicates).items()}
        self.harmless = {*self.content, *self.originals, *by_page(key.get("other", []))}
        kinds: dict[str, str] = key.get("kinds", {})
        self.traps = {page: kinds.get(url, "trap") for page, url in by_page(key["traps"]).items()}

    def trap_of(self, page: str, url: str) -> str | None:
        """The kind of trap, if any, of a URL whose page is not known to be harmless."""
        return self.traps.get(page)

    def text_of(self, record: str) -> bytes:
        """A record's text if it is already known, which spares parsing it."""
        return b""


class CrawledTruth(Truth):
    """Clew's own judgement, from its finished crawl of the corpus."""

    def __init__(self, cache: Cache, state: str, store: Store, settings: Settings) -> None:
        pages = list(api.export("pages", state))
        skipped = {row["url"]: row["family"] or row["rule"] for row in api.export("skipped", state) if row["trap"]}
        key = {
            "content": filter(cache.locate, pages_of_their_own(store)),
            "duplicates": {row["final_url"]: row["original"] for row in pages if row["original"]},
            "other": [row[name] for row in pages for name in ("url", "final_url")],
            "traps": skipped,
            "kinds": skipped,
        }
        super().__init__(key, cache, "Clew's own crawl")
        self._store, self._settings, self._keys = store, settings, Keys(store)
        self._policy = Policy(settings, cache.scope.patterns, Hooks())

    def trap_of(self, page: str, url: str) -> str | None:
        """A student's crawler may go deeper into a trap than Clew did, so the rules and families are asked too."""
        if page in self.traps:
            return self.traps[page]
        if verdict := self._policy.verdict(address_of(url)):
            return verdict.rule if verdict.trap and not verdict.doubt else None
        family = closed_family(self._store, self._settings, address_of(url).url)
        return title(family.name) if family else None

    def text_of(self, record: str) -> bytes:
        return decompress(text(self._store, self._keys.find(record)))


@contextmanager
def truth_of(corpus: Path, cache: Cache, tell: Callable[[str], None]) -> Iterator[Truth]:
    if key_path(corpus).exists():
        yield _from_key(key_path(corpus), cache)
        return
    tell(f"There is no {key_path(corpus).name}, so Clew is crawling the corpus to grade against that.")
    seeds = [seed for seed in edition.SEEDS if cache.archive.locate(seed) and is_inside(seed, cache.scope)]
    seeds, scope = seeds or cache.archive.seeds()[0], cache.scope.patterns
    with TemporaryDirectory() as state:
        result = api.run(corpus, state=state, output=Path(state, "report.txt"), top=1, seed=seeds, allow=scope)
        if result.progress.state is not State.FINISHED:
            raise ClewError("Clew's own crawl was stopped before its end, so nobody was graded.")
        with api.opened(state, {}) as (store, settings):
            yield CrawledTruth(cache, state, store, settings)


def _from_key(path: Path, cache: Cache) -> Truth:
    try:
        key = json.loads(read_text(path, "key"))
        if key.get("format", KEY_FORMAT) > KEY_FORMAT:
            raise ClewError(f'"{path}" was written by a newer version of Clew: upgrade.')
        if absent := [url for url in key["content"] if not cache.locate(url)]:
            raise ClewError(f'"{path}" is the key of another corpus, as this one has no {absent[0]}: move it away.')
        return Truth(key, cache, f"the key {path.name}")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ClewError(f'"{path}" is damaged: write the corpus again with the same --seed.') from None
