"""A job: an ordinary state folder, and a small file in it that says what was asked for and how it stands."""

import json
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any

from clew import api
from clew.errors import ClewError
from clew.settings import Settings
from clew.store.database import reading
from clew.store.folder import StateFolder
from clew.store.progress import Progress, State, saved_progress
from clew.system.files import write_text
from clew.web.orders import Order

RECORD = "job.json"
STOPPED_EARLY = "It was stopped early, so its figures are partial."


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIONS = ("pause", "resume", "stop", "cancel", "again")
# Those of a state come in order of strength.
_POSSIBLE = {
    Status.QUEUED: ("pause", "stop", "cancel", "delete"),
    Status.RUNNING: ("pause", "stop", "cancel", "delete"),
    Status.PAUSED: ("resume", "stop", "cancel", "delete"),
    Status.COMPLETED: ("again", "delete"),
    Status.FAILED: ("resume", "again", "delete"),
    Status.CANCELLED: ("again", "delete"),
}
_LEADS_TO = {
    "pause": (Status.PAUSED,),
    "resume": (Status.QUEUED, Status.RUNNING),
    "stop": (Status.COMPLETED,),
    "cancel": (Status.CANCELLED,),
}
_SHOWN_AS = {
    State.RUNNING: (Status.RUNNING, None),
    State.PAUSED: (Status.PAUSED, None),
    State.KILLED: (Status.PAUSED, "It was cut short, and can be resumed from where it was started."),
    State.LIMITED: (Status.COMPLETED, None),
    State.FINISHED: (Status.COMPLETED, None),
}


@dataclass(frozen=True)
class Counts:
    pages: int = 0
    queued: int = 0
    traps: int = 0
    failed: int = 0

    @classmethod
    def of(cls, progress: Progress) -> "Counts":
        return cls(progress.pages, progress.queued, progress.traps, progress.failed)


@dataclass(frozen=True)
class Job:
    path: Path
    id: str
    order: Order
    created: float
    state: Status = Status.QUEUED
    pending: str | None = None  # the action that a running crawl has yet to obey
    reason: str | None = None
    counts: Counts = field(default_factory=Counts)
    retry: bool = False  # its next run is to try its failures again
    own: bool = True  # false for a crawl from the command line, which is only shown
    stopped: bool = False  # its user ended it early, so it takes no more pages, even while its links are checked
    extended: bool = False  # its order has grown since its crawl last ended
    waiting: str | None = None  # what holds up its crawl

    @property
    def folder(self) -> StateFolder:
        return StateFolder(self.path)

    @property
    def active(self) -> bool:
        return self.state in (Status.QUEUED, Status.RUNNING)

    @property
    def has_results(self) -> bool:
        """A crawl that could not fetch even its seed has none, though it has a state."""
        return self.counts.pages > 0 and self.pending != "cancel"

    @property
    def partial(self) -> bool:
        """Whether it has pages, but not all that it was asked for."""
        return self.has_results and (self.stopped or self.state is not Status.COMPLETED)

    @property
    def at_limit(self) -> bool:
        """Whether its limit on pages, or its user, keeps it from more."""
        return self.stopped or self.counts.pages >= (self.order.pages or float("inf"))

    @property
    def extensible(self) -> bool:
        return self.own and self.has_results and not (self.active or self.pending)

    def has_obeyed(self, action: str) -> bool:
        """Whether it stands as an action would leave it, or soon will."""
        return self.pending == action if self.pending else self.state in _LEADS_TO.get(action, ())

    @property
    def actions(self) -> list[str]:
        if not self.own:
            return []
        actions = list(_POSSIBLE[self.state])
        if self.pending:  # it may give way only to a stronger one
            actions = actions[actions.index(self.pending) + 1 :]
        needs_pages = "resume" if self.state is Status.FAILED else "stop"
        return [action for action in actions if self.has_results or action != needs_pages]

    def save(self) -> None:
        record = {name: value for name, value in asdict(self).items() if name not in ("path", "id", "own", "waiting")}
        write_text(self.path / RECORD, [json.dumps(record, indent=2), "\n"])

    @classmethod
    def load(cls, path: Path) -> "Job":
        record: dict[str, Any] = json.loads((path / RECORD).read_text("utf-8"))
        job = cls(path, path.name, **{"stopped": record["reason"] == STOPPED_EARLY} | record)
        order = Order(**record["order"] | {"keep": tuple(record["order"].get("keep", ()))})
        return replace(job, order=order, state=Status(job.state), counts=Counts(**record["counts"]))


def checkpoint(folder: StateFolder, locked: bool) -> Progress | None:
    """What a crawl last saved, if that can be read."""
    try:
        with reading(folder) as store:
            return saved_progress(store, locked)
    except ClewError:
        return None


def shown_id(folder: StateFolder) -> str:
    """The same from one start of the server to the next, and telling nothing of the path."""
    return sha256(bytes(folder.path.resolve())).hexdigest()[:12]


def shown(folder: StateFolder) -> Job:
    """A crawl from the command line, as a job."""
    progress = api.status(folder.path)
    with reading(folder) as store:
        settings, started = Settings.load(store.meta.settings), store.meta.started
    order = Order(
        settings.seed[0], settings.max_pages, settings.max_depth, settings.render, settings.delays[""],
        settings.checks, settings.check_links, settings.keep,
    )  # fmt: skip
    state, reason = _SHOWN_AS[progress.state]
    job = Job(folder.path, shown_id(folder), order, started, state, None, reason, Counts.of(progress))
    return replace(job, own=False, waiting=progress.waiting)
