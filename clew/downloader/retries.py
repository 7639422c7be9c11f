"""Failures that may pass: which they are, and the last try that each gets when the crawl has nothing else to do."""

from collections.abc import Iterable
from typing import Final

from clew.engine.pipeline import Pipeline
from clew.models import Purpose, Response
from clew.store.database import Store

_STATUSES: Final = frozenset({408, 429, *range(500, 600)} - {501, 505})
_CAUSES: Final = ("dns", "connect", "proxy", "timeout", "protocol")
_MAY_PASS: Final = f"""(
    (fate = 'failed' AND rule IN {(*_CAUSES, "robots-unavailable")})
    OR (fate IN ('downloaded', 'checked') AND status IN {tuple(sorted(_STATUSES))})
)"""
_DUE: Final = f"""
    SELECT id, host, purpose FROM urls LEFT JOIN last_tries USING (id)
    WHERE fate != 'queued' AND coalesce(due, {_MAY_PASS}) ORDER BY id
"""


def may_pass(response: Response) -> bool:
    return response.status in _STATUSES or bool(response.failure and response.failure.cause in _CAUSES)


def count_may_pass(store: Store) -> int:
    """How many URLs stand with a failure that may pass."""
    return int(store.one(f"SELECT count(*) FROM urls WHERE {_MAY_PASS}"))


class LastTries:
    """Each URL gets one in a whole crawl, however many runs that takes."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.under_way: set[int] = set()  # URLs
        self._pipeline = pipeline

    def owe(self, ids: Iterable[int]) -> None:
        """Note URLs whose errors looked final, but came in an outage."""
        for id in ids:
            self._pipeline.store.execute("INSERT OR IGNORE INTO last_tries VALUES (?, 1)", (id,))

    def begin(self) -> bool:
        """Queue the URLs that are due, and that the page limits have room for. False if there are none."""
        pipeline, store = self._pipeline, self._pipeline.store
        if not (pipeline.settings.retries and pipeline.totals.pages):  # with no page, the seeds have only just failed
            return False
        ids = [
            id
            for id, host, purpose in store.execute(_DUE).fetchall()
            if purpose < Purpose.PAGE or min(pipeline.pages_left, pipeline.pages_left_on(host)) > 0
        ]
        for id in ids:
            store.execute("INSERT OR REPLACE INTO last_tries VALUES (?, 0)", (id,))
        pipeline.frontier.requeue(ids)
        self.under_way = set(ids)
        return bool(ids)
