"""Digests: results that need a pass over a whole crawl. They are computed in the background, and cached."""

import json
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar, cast

from clew import api
from clew.records.export import named
from clew.records.tables import SHOWN_TABLES, found_tables
from clew.reports.answers import state_of
from clew.reports.compare import comparison_context
from clew.reports.findings import Crawl, Stretch, stretch
from clew.reports.html import report_context
from clew.reports.search import Results, search
from clew.settings import Settings
from clew.store import texts
from clew.store.database import Store, reading
from clew.system.threads import Threads
from clew.text.pages import page_reader
from clew.web.job import Job
from clew.web.results import answers_of, comparison_of, reported_state

MAX_ROWS = 5  # in the preview of a table of records
MAX_CACHED = 64
MAX_CONCURRENT = 2
WAIT_SECONDS = 0.1  # how long a view waits for a digest before it shows an older one or a placeholder
TEXT_WAIT_SECONDS = 1.0  # the same for a search or a page's text, which are quick unless the crawl is large
REUSE_FACTOR = 4  # a running crawl's digest is used for this many times as long as it took to make

Context = dict[str, Any]
T = TypeVar("T")


@dataclass
class _Slot:
    version: str | None = None  # of the crawl, when `latest` was begun
    latest: Future[Any] = field(default_factory=Future)
    older: Any = None
    reuse_until: float = 0.0


class Digests:
    def __init__(self) -> None:
        self._slots: OrderedDict[tuple[object, ...], _Slot] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = Threads()  # used only under the lock
        self._room = threading.Semaphore(MAX_CONCURRENT)

    def report(self, job: Job, seconds: float = WAIT_SECONDS) -> Context | None:
        """The report's context, or None if it is not ready. A running job's may be slightly out of date."""

        def work(store: Store, settings: Settings) -> Context:
            return report_context(store, settings, answers_of(job, store, settings))

        return self._of(job, work, seconds)

    def comparison(self, old: Job, new: Job) -> Context | None:
        return self._get([old, new], lambda: comparison_context(comparison_of(old, new)), WAIT_SECONDS)

    def stretch(self, job: Job, name: str, of: str, limit: int, offset: int) -> Stretch | None:
        """Part of one of the lists of findings.py."""
        which = name, of, limit, offset
        return self._of(job, lambda store, settings: stretch(Crawl(store, settings), *which), WAIT_SECONDS, *which)

    def search(self, job: Job, query: str, limit: int, offset: int) -> Results | None:
        which = query, limit, offset
        return self._of(job, lambda store, _: search(store, *which), TEXT_WAIT_SECONDS, "search", *which)

    def text(self, job: Job, id: int) -> Context | None:
        """A page's main text. Finding it needs the templates of the whole crawl."""

        def work(store: Store, _: Settings) -> Context:
            with page_reader(store) as read:
                (page,) = read([texts.of_url(store, id)])
                text = page.main_text.decode() if page.lacks_markup else page.markdown
                return {"text": text, "is_markdown": not page.lacks_markup, "language": page.language}

        return self._of(job, work, TEXT_WAIT_SECONDS, "text", id)

    def records(self, job: Job, name: str | None) -> Context | None:
        """The size of every table, and a preview of the named one or of the largest few."""

        def work(store: Store, _: Settings) -> Context:
            with found_tables(store) as tables:
                shown = named(tables, name)[:SHOWN_TABLES]
                return {
                    "shown": [each.described(store) | {"first": list(islice(each.rows(), MAX_ROWS))} for each in shown],
                    "others": {each.name: each.size for each in tables if each not in shown},
                }

        return self._of(job, work, TEXT_WAIT_SECONDS, "records", name)

    def _of(self, job: Job, read: Callable[[Store, Settings], T], seconds: float, *which: object) -> T | None:
        def work() -> T:
            with api.opened(job.path, {}, mapped=True) as (store, settings):
                return read(store, settings)

        return self._get([job], work, seconds, *which)

    def _get(self, jobs: list[Job], work: Callable[[], T], seconds: float, *which: object) -> T | None:
        """Return a cached digest, starting `work` if it is stale. None if it is not ready within `seconds`.

        While a job is active, a stale digest is returned instead of waiting. Otherwise the digest is always current.
        """
        key, version = (*(job.path for job in jobs), *which), " ".join(map(_version, jobs))
        is_active = any(job.active for job in jobs)
        deadline = time.monotonic() + seconds
        while True:
            with self._lock:
                slot = self._slots[key] = self._slots.pop(key, _Slot())
                if len(self._slots) > MAX_CACHED:
                    self._slots.popitem(last=False)
                is_recent = is_active and time.monotonic() < slot.reuse_until
                if slot.version is None or (slot.version != version and slot.latest.done() and not is_recent):
                    self._begin(slot, version, work)
                latest, usable = slot.latest, is_active or slot.version == version
            if is_active and slot.older and not latest.done():
                return cast(T, slot.older)
            if not wait([latest], max(deadline - time.monotonic(), 0)).done:
                return None
            if usable:
                if latest.exception():
                    slot.version = None  # the failure may be temporary, so the next request tries again
                return cast(T, latest.result())

    def _begin(self, slot: _Slot, version: str, work: Callable[[], object]) -> None:
        if slot.latest.done() and not slot.latest.exception():
            slot.older = slot.latest.result()

        def run() -> object:
            with self._room:
                started = time.monotonic()
                context = work()
                slot.reuse_until = time.monotonic() + REUSE_FACTOR * (time.monotonic() - started)
                return context

        slot.version, slot.latest = version, self._threads.submit(run)


def _version(job: Job) -> str:
    with reading(job.folder) as store:
        meta = store.meta
        return json.dumps([reported_state(job, state_of(store)), meta.started, meta.runs, meta.pages, meta.counts])
