"""The course's Frontier class, for a loop of your own: a queue of URLs, and the set of all ever queued.

It compares URLs as exact strings. Clew's own loop uses clew/frontier/queue.py instead, which is the same deque and set
kept in SQLite and saved every second.
"""

from clew.starter import BaseFrontier


class Frontier(BaseFrontier):
    """It inherits urls_queue (a deque), urls_set, fetched, len(), save_frontier() and load_frontier()."""

    def add_url(self, url: str) -> None:
        """Queue a URL, unless it has ever been queued before."""
        if not self.is_duplicate(url):
            self.urls_queue.append(url)
            self.urls_set.add(url)

    def get_next_url(self) -> str | None:
        """The URL that has waited longest, or None if there is none."""
        if not self.has_next_url():
            return None
        self.fetched += 1
        return self.urls_queue.popleft()
