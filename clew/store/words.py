"""The totals of words. Pages' words are counted on another thread, logged at checkpoints, and folded in seldom."""

from concurrent.futures import Future, ThreadPoolExecutor

from clew.store.counting import Counts, added, counted
from clew.store.database import Store
from clew.store.schema import LOGGED_WORDS

PENDING_BYTES = 600_000  # of words that are counted at once. A checkpoint counts what is left, so this is small
LOGGED_BYTES = 4_000_000  # of counts in the log, which whoever reads a running crawl must add up
ROW_BYTES = 500  # that a row is reckoned to take beyond its text, so that tiny ones cannot pile up

_FOLD = f"""
    INSERT INTO words {LOGGED_WORDS} WHERE true
    ON CONFLICT DO UPDATE SET prose = prose + excluded.prose, rest = rest + excluded.rest
"""


class Words:
    """Adds each page's words to the totals."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._counter = _Counter()
        self._prose, self._rest = _Account(store, self._counter, 1), _Account(store, self._counter, 0)
        # The rows that a killed run left, which are folded as they stand: the last one, and their bytes.
        query = f"SELECT coalesce(max(rowid), 0), total(length(counts) + {ROW_BYTES}) FROM word_log"
        self._last_left, self._bytes_left = store.execute(query).fetchone()

    def add(self, words: bytes, is_prose: bool) -> None:
        (self._prose if is_prose else self._rest).add(words)

    def save(self, resting: bool) -> None:
        """`resting` says that the run is over."""
        accounts = self._prose, self._rest
        for account in accounts:
            account.flush()
        if resting:
            self._counter.stop()
        if resting or self._bytes_left + self._prose.logged + self._rest.logged > LOGGED_BYTES:
            self._store.execute("DELETE FROM word_log WHERE rowid > ?", (self._last_left,))
            for account in accounts:
                account.log_sum()
            self._store.execute(_FOLD)
            self._store.execute("DELETE FROM word_log")
            self._last_left = self._bytes_left = 0


class _Counter:
    """One thread for a whole run. glibc gives new threads different heaps, and each would keep megabytes."""

    def __init__(self) -> None:
        self._thread: ThreadPoolExecutor | None = None

    def start(self, pages: list[bytes]) -> Future[tuple[Counts, str]] | None:
        """None if there can be no thread, as when Python is exiting."""
        self._thread = self._thread or ThreadPoolExecutor(1, "clew-counting")
        try:
            return self._thread.submit(_count, pages)
        except RuntimeError:
            self.stop()
            return None

    def stop(self) -> None:
        if self._thread:
            self._thread.shutdown()
            self._thread = None


class _Account:
    """The words of prose pages, or of the rest."""

    def __init__(self, store: Store, counter: _Counter, is_prose: int) -> None:
        self.logged = 0  # bytes
        self._store = store
        self._counter = counter
        self._is_prose = is_prose
        self._pages: list[bytes] = []
        self._pending = 0
        self._counting: Future[tuple[Counts, str]] | None = None
        self._counts: list[Counts] = []  # what this run's rows in the log hold

    def add(self, words: bytes) -> None:
        self._pages.append(words)
        self._pending += len(words)
        if self._pending > PENDING_BYTES:
            self._collect()
            self._counting = self._counter.start(self._pages)
            if self._counting:  # or else `flush` counts them
                self._pages, self._pending = [], 0

    def flush(self) -> None:
        if self._pages:
            self._keep(*_count(self._pages))
            self._pages, self._pending = [], 0
        self._collect()

    def log_sum(self) -> None:
        """Log this run's counts anew, as one row. Far fewer words then have to be looked up in the totals."""
        if self._counts:
            self._log(added(self._counts).as_json())
        self._counts, self.logged = [], 0

    def _collect(self) -> None:
        if counting := self._counting:
            self._counting = None
            self._keep(*counting.result())

    def _keep(self, counts: Counts, text: str) -> None:
        self._counts.append(counts)
        self.logged += len(text) + ROW_BYTES
        self._log(text)

    def _log(self, text: str) -> None:
        self._store.execute("INSERT INTO word_log VALUES (?, ?)", (self._is_prose, text))


def _count(pages: list[bytes]) -> tuple[Counts, str]:
    counts = counted(b" ".join(pages))
    return counts, counts.as_json()
