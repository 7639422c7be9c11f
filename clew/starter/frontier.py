"""The starter code's Frontier, saved as JSON where the starter code saves pickles."""

import json
from collections import deque
from pathlib import Path

from clew.archives.archive import COURSE_SEED
from clew.errors import ClewError
from clew.settings import DEFAULT_STATE
from clew.store.folder import PICKLES_NOTICE, StateFolder
from clew.system.files import write_text

SAVED = Path(DEFAULT_STATE, "frontier.json")
FORMAT = 1


class BaseFrontier:
    """What the Frontier in frontier.py inherits."""

    def __init__(self) -> None:
        self.urls_queue: deque[str] = deque()
        self.urls_set: set[str] = set()
        self.fetched = 0

    def __len__(self) -> int:
        return len(self.urls_queue)

    def add_url(self, url: str) -> None:
        if not self.is_duplicate(url):
            self.urls_queue.append(url)
            self.urls_set.add(url)

    def is_duplicate(self, url: str) -> bool:
        return url in self.urls_set

    def has_next_url(self) -> bool:
        return bool(self.urls_queue)

    def get_next_url(self) -> str | None:
        if not self.has_next_url():
            return None
        self.fetched += 1
        return self.urls_queue.popleft()

    def save_frontier(self) -> None:
        """Save all three parts in one file, so that a kill leaves the old frontier or the new and never a mix."""
        parts = {
            "format": FORMAT,
            "queue": list(self.urls_queue),
            "set": sorted(self.urls_set),
            "fetched": self.fetched,
        }
        write_text(SAVED, [json.dumps(parts)])

    def load_frontier(self) -> None:
        """Load the saved frontier, or start from the course's seed if there is none."""
        if not SAVED.exists():
            if StateFolder(DEFAULT_STATE).has_starter_pickles():
                print(PICKLES_NOTICE.format(DEFAULT_STATE))
            self.add_url(COURSE_SEED)
            return
        try:
            parts = json.loads(SAVED.read_bytes())
            if parts["format"] > FORMAT:
                raise ClewError(
                    f'"{SAVED}" was saved by a newer version of Clew: upgrade, or delete it to start afresh.'
                )
            queue, seen, self.fetched = list(parts["queue"]), set(parts["set"]), int(parts["fetched"])
        except (ValueError, KeyError, TypeError) as error:
            raise ClewError(f'"{SAVED}" is damaged: restore a copy, or delete it to start afresh.') from error
        self.urls_queue.clear()
        self.urls_queue.extend(queue)
        self.urls_set.clear()
        self.urls_set.update(seen)
