"""Crawls a site that is a function, with the real frontier and judge, one URL at a time."""

import pickle
import sqlite3
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

import clew
from clew.engine import plan
from clew.engine.pipeline import Pipeline
from clew.engine.run import begin
from clew.frontier.policy import Hooks
from clew.models import REDIRECTS, ROBOTS, Outcome, Purpose, Response, Verdict
from clew.parsing.robots import Robots
from clew.settings import checked
from clew.store.database import writing
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.urls import resolve, split
from clew.workers.tasks import Reader

MAX_REQUESTS = 12_000  # after which a crawl of a live site is taken never to end

Answer = tuple[int, tuple[tuple[str, str], ...], bytes]
Fetch = Callable[[str, int], Outcome | Verdict]  # takes a URL and its Purpose


@dataclass(frozen=True)
class Site:
    name: str
    seed: str
    answer: Callable[[str, int], Answer]  # takes a URL, and how often it has been asked for before
    real_pages: Mapping[str, Any]  # by name: the URLs that show the page
    options: dict[str, Any] = field(default_factory=dict)
    page_of: Callable[[str], str] = str  # removes what a URL holds besides its page, such as a token


@dataclass(frozen=True)
class Score:
    requests: Counter[str]
    lost: list[str]
    wasted: int  # requests that did not give a real page for the first time
    ended: bool


class ParsedPages:
    """Parses responses, and keeps the outcomes in a file for as long as the code that makes them is unchanged."""

    def __init__(self, folder: Path | None = None) -> None:
        source = Path(clew.__file__).parent
        files = [*sorted(source.glob("parsing/*.py")), *(source / name for name in _READING)]
        version = xxh3_64_hexdigest(b"".join(file.read_bytes() for file in files))
        path = folder / f"parsed-{version}.sqlite" if folder else ":memory:"
        self._cache = sqlite3.connect(path, timeout=600, check_same_thread=False)  # any thread may collect it
        weakref.finalize(self, self._cache.close)
        self._cache.executescript("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS outcomes (key UNIQUE, value)")
        self._cache.execute("PRAGMA synchronous = OFF")

    def outcome(self, response: Response, purpose: int) -> Outcome:
        key = xxh3_64_hexdigest(f"{response.url} {response.status} {purpose}".encode() + (response.body or b""))
        if not (row := self._cache.execute("SELECT value FROM outcomes WHERE key = ?", (key,)).fetchone()):
            row = (pickle.dumps(Reader()([(response, purpose)])[0]),)
            with self._cache:
                self._cache.execute("INSERT OR IGNORE INTO outcomes VALUES (?, ?)", (key, *row))
        outcome: Outcome = pickle.loads(row[0])
        return outcome


_READING = ("models.py", "traps/fingerprint.py", "workers/tasks.py")


@contextmanager
def new_crawl(source: str, options: dict[str, Any]) -> Iterator[Pipeline]:
    given = checked(options | {"order": "bfs"})
    with tempfile.TemporaryDirectory() as folder, writing(StateFolder(folder)) as store:
        yield begin(store, plan.fresh(source, plan.open_source(source, None), given), Hooks())


def run(pipeline: Pipeline, fetch: Fetch, may_go_on: Callable[[], bool] = lambda: True) -> bool:
    """The steps of a driver, without its reading ahead. True if the crawl ended by itself."""
    frontier, judge = pipeline.frontier, pipeline.judge
    while may_go_on():
        if not (entry := frontier.urgent.popleft() if frontier.urgent else frontier.claim()):
            if not pipeline.refill():
                pipeline.checkpoint(State.FINISHED)
                return True
            continue
        result = judge.verdict(entry) or fetch(entry.url, entry.purpose)
        while isinstance(result, Outcome) and (url := judge.next_probe(entry, result)):
            answer = fetch(url, Purpose.PAGE)
            result.answers[url] = answer if isinstance(answer, Outcome) else Outcome(Response(url))
        pipeline.process(entry, result)
    return False


def score(site: Site, parsed: ParsedPages) -> Score:
    requests: Counter[str] = Counter()
    status, _, rules = site.answer(f"{split(site.seed).origin}/robots.txt", 0)
    robots = Robots(rules if status == 200 and not site.options.get("ignore_robots") else b"", "Clew")

    def fetch(url: str, purpose: int) -> Outcome | Verdict:
        if not robots.allows(url):
            return ROBOTS
        status, headers, body = site.answer(url, requests[url])
        requests[url] += 1
        location = resolve(url, dict(headers).get("location", "")) if status in REDIRECTS else None
        return parsed.outcome(Response(url, status, headers, body, len(body), location), purpose)

    with new_crawl(site.seed, site.options) as pipeline:
        ended = run(pipeline, fetch, lambda: len(requests) < MAX_REQUESTS)
        got = {site.page_of(url) for (url,) in pipeline.store.execute("SELECT final_url FROM pages WHERE counted")}
    lost = [name for name, urls in site.real_pages.items() if got.isdisjoint(urls)]
    return Score(requests, lost, requests.total() - len(site.real_pages) + len(lost), ended)
