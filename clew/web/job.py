"""A job: an ordinary state folder, plus a job.json that holds its order and its status."""

import json
import shutil
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any

from clew import api
from clew.errors import ClewError
from clew.settings import Settings
from clew.store.database import Store, copy_crawl
from clew.store.folder import StateFolder
from clew.store.progress import Progress, State
from clew.system.files import write_text
from clew.web.orders import Order

RECORD = "job.json"
STOPPED_EARLY = "It was stopped early, so its figures are partial."
_CUT_SHORT = "It was cut short, and can be resumed from where it was started."
_UNSAVED = ("path", "id", "own", "waiting")


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIONS = ("pause", "resume", "stop", "cancel", "again")
# The state that each action leads to. A resumed job may also be running already.
_LEADS_TO = {"pause": Status.PAUSED, "resume": Status.QUEUED, "stop": Status.COMPLETED, "cancel": Status.CANCELLED}
_SHOWN_AS = {State.RUNNING: Status.RUNNING, State.PAUSED: Status.PAUSED, State.KILLED: Status.PAUSED}


@dataclass(frozen=True)
class Counts:
    pages: int = 0
    queued: int = 0
    traps: int = 0
    failed: int = 0


@dataclass(frozen=True)
class Job:
    path: Path
    id: str
    order: Order
    created: float
    state: Status = Status.QUEUED
    pending: str | None = None  # the action that a running crawl has not yet carried out
    reason: str | None = None
    counts: Counts = field(default_factory=Counts)
    retry: bool = False  # the next run retries the failed URLs
    own: bool = True  # false for a crawl from the command line, which is only shown
    stopped: bool = False  # the user ended it early, so a later link check fetches no more pages
    before: "Job | None" = None  # during a step (an extension, a link check or a fetch), the job to restore on cancel
    fetch: str | None = None  # the one URL that this step fetches
    orders: tuple[Order, ...] = ()  # every order so far, since a share link may name any of them
    waiting: str | None = None  # what the crawl is waiting for

    @property
    def folder(self) -> StateFolder:
        return StateFolder(self.path)

    def opened(self) -> AbstractContextManager[tuple[Store, Settings]]:
        """Open the job's crawl for reading."""
        return api.opened(self.path, mapped=True)

    @property
    def active(self) -> bool:
        return self.state in (Status.QUEUED, Status.RUNNING)

    @property
    def has_results(self) -> bool:
        """Whether the job has pages to show. A crawl whose seed failed has a state folder but no results."""
        return self.counts.pages > 0 and self.pending != "cancel"

    @property
    def partial(self) -> bool:
        """Whether it has pages, but not all that it was asked for."""
        return self.has_results and (self.stopped or self.state is not Status.COMPLETED)

    @property
    def at_limit(self) -> bool:
        """Whether the job reached its page limit or was stopped by the user."""
        return self.stopped or self.counts.pages >= (self.order.pages or float("inf"))

    @property
    def extensible(self) -> bool:
        return self.own and self.has_results and not (self.active or self.pending)

    def with_progress(self, progress: Progress) -> "Job":
        counts = Counts(progress.pages, progress.queued, progress.traps, progress.failed)
        return replace(self, counts=counts, waiting=progress.waiting)

    def satisfies(self, wanted: Order) -> bool:
        """Whether a link that names this order leads to this job."""
        return self.state is not Status.CANCELLED and any(order.satisfies(wanted) for order in self.orders)

    def has_obeyed(self, action: str) -> bool:
        """Whether an action is pending, or the job is already in the state that the action leads to."""
        state = Status.QUEUED if self.active else self.state
        return self.pending == action if self.pending else state is _LEADS_TO.get(action)

    @property
    def actions(self) -> list[str]:
        """What can be done to the job now."""
        paused, failed = self.state is Status.PAUSED, self.state is Status.FAILED
        unfinished = self.active or paused
        allowed = {
            "pause": self.active and not self.fetch,
            "resume": paused or (failed and self.has_results),
            "stop": unfinished and self.has_results and not self.fetch,
            "again": not unfinished,
            "cancel": unfinished or (failed and self.before),
            "delete": True,
        }
        # They are listed weakest first, and a pending action can be replaced only by a stronger one.
        first = list(allowed).index(self.pending) + 1 if self.pending else 0
        return [action for action in list(allowed)[first:] if self.own and allowed[action]]

    @property
    def backup(self) -> StateFolder:
        """Where the crawl is copied before a step, so that cancelling the step can restore it."""
        return StateFolder(self.path / "undo")

    def save_backup(self) -> None:
        self.discard_backup()
        try:
            self.backup.path.mkdir(mode=0o700)
            copy_crawl(self.folder, self.backup)
            with suppress(FileNotFoundError):
                shutil.copy(self.path / Settings.output, self.backup.path)
        except (OSError, ClewError) as error:
            self.discard_backup()
            raise ClewError("The crawl was not changed: the server could not copy it. Is its disk full?") from error

    def restore_backup(self) -> None:
        with suppress(FileNotFoundError):
            (self.backup.path / Settings.output).replace(self.path / Settings.output)
        self.backup.move_to(self.folder)
        self.discard_backup()

    def discard_backup(self) -> None:
        shutil.rmtree(self.backup.path, ignore_errors=True)

    def save(self) -> None:
        record = asdict(self, dict_factory=lambda items: {name: value for name, value in items if name not in _UNSAVED})
        write_text(self.path / RECORD, [json.dumps(record, indent=2), "\n"])

    @classmethod
    def load(cls, path: Path, record: dict[str, Any]) -> "Job":
        """Build a Job from a job.json saved by any version."""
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


def shown(folder: StateFolder) -> Job:
    """A crawl from the command line, as a job. Its ID is stable, and does not reveal its path."""
    progress = api.status(folder.path)
    with api.opened(folder.path) as (store, settings):
        order, started = Order.of(settings), store.meta.started
    state, id = _SHOWN_AS.get(progress.state, Status.COMPLETED), sha256(bytes(folder.path.resolve())).hexdigest()[:12]
    job = Job(folder.path, id, order, started, state, own=False, orders=(order,)).with_progress(progress)
    return replace(job, reason=_CUT_SHORT if progress.state is State.KILLED else None)
