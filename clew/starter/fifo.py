"""The simplest frontier: a deque and a set of exact strings, in memory."""

from collections import deque


class Fifo:
    """First in, first out, and each URL once."""

    def __init__(self) -> None:
        self.queue: deque[str] = deque()
        self.seen: set[str] = set()

    def __len__(self) -> int:
        return len(self.queue)

    def add(self, url: str) -> bool:
        """Queue a URL unless it was ever queued before, and say whether it was new."""
        if url in self.seen:
            return False
        self.seen.add(url)
        self.queue.append(url)
        return True

    def pop(self) -> str:
        return self.queue.popleft()
