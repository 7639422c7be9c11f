"""A job: an ordinary state folder, and a small file in it that says what was asked for and how it stands."""

import json
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any

from clew import api
from clew.settings import Settings
from clew.store.database import reading
from clew.store.folder import StateFolder
from clew.store.progress import Progress, State
from clew.system.files import write_text
from clew.web.orders import Order

RECORD = "job.json"
STOPPED_EARLY = "It was stopped early, so its figures are partial."
_UNSAVED = ("path", "id", "own", "waiting")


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
    Status.FAILED: ("resume", "again", "cancel", "delete"),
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
    before: "Job | None" = None  # during a step (an extension, a later check or a fetch), what cancelling goes back to
    fetch: str | None = None  # the one URL that this step fetches
    orders: tuple[Order, ...] = ()  # all that it has had, since a shared link may name any of them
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

    def satisfies(self, wanted: Order) -> bool:
        """Whether a link that names this order leads to this job."""
        return self.state is not Status.CANCELLED and any(order.satisfies(wanted) for order in self.orders)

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
        failed = self.state is Status.FAILED
        allowed = {
            "pause": not self.fetch,
            "resume": self.has_results or not failed,
            "stop": self.has_results and not self.fetch,
            "cancel": self.before or not failed,
        }
        return [action for action in actions if allowed.get(action, True)]

    def save(self) -> None:
        record = asdict(self, dict_factory=lambda items: {name: value for name, value in items if name not in _UNSAVED})
        write_text(self.path / RECORD, [json.dumps(record, indent=2), "\n"])

    @classmethod
    def load(cls, path: Path, record: dict[str, Any]) -> "Job":
        """From the record of any version."""
        if record.pop("extended", False):
            record["before"] = record | {"state": Status.COMPLETED, "pending": None}
        record.setdefault("stopped", record["reason"] == STOPPED_EARLY)
        record["orders"] = tuple(map(_order, record.get("orders") or [record["order"]]))
        record["order"] = _order(record["order"])
        record["state"], record["counts"] = Status(record["state"]), Counts(**record["counts"])
        record["before"] = record.get("before") and cls.load(path, record["before"])
        return cls(path, path.name, **record)


def _order(record: dict[str, Any]) -> Order:
    return replace(Order(**record), keep=tuple(record.get("keep", ())))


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
    return replace(job, own=False, orders=(order,), waiting=progress.waiting)
