"""How far a crawl has come, according to its last checkpoint."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from clew.store.database import Store

NO_RESTART = "Leave out --restart, which would start it afresh."


class State(StrEnum):
    """Whether a crawl is going on, and if not, why."""

    RUNNING = "running"
    PAUSED = "paused"
    KILLED = "killed"  # it ended without saying so; it resumes from its last checkpoint
    LIMITED = "limited"  # it reached a limit, and URLs past it are still queued
    FINISHED = "finished"
    STOPPED = "stopped"  # never saved: what the web app calls a crawl that its user ended early


@dataclass(frozen=True)
class Progress:
    """A crawl's state and its main counts."""

    state: State
    pages: int  # unique pages
    queued: int
    traps: int  # URLs skipped as traps
    failed: int
    waiting: str | None = None  # what holds up a running crawl, in a sentence

    @classmethod
    def of(cls, state: State, pages: int, counts: Mapping[str, int]) -> "Progress":
        return cls(state, pages, counts.get("queued", 0), counts.get("traps", 0), counts.get("failed", 0))


def saved_progress(store: Store, locked: bool) -> Progress:
    """`locked` says whether a crawl holds the folder."""
    state = State(store.meta.state)
    if state is State.RUNNING and not locked:
        state = State.KILLED
    progress = Progress.of(state, store.meta.pages, store.meta.counts)
    return replace(progress, waiting=store.meta.waiting) if state is State.RUNNING else progress
