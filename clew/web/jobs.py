"""The jobs of one server: queueing them, starting their processes, and noticing how those end.

A job's record is saved before anything is done about it, and its folder's lock says whether it is being crawled. So
a server that was killed finds, on its return, which crawls are still going and which it must start again.
"""

import logging
import secrets
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from werkzeug.exceptions import Conflict, NotFound, TooManyRequests

from clew.errors import ClewError
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.system.files import write_error
from clew.web.access import Access
from clew.web.job import RECORD, STOPPED_EARLY, Counts, Job, Status, checkpoint, shown, shown_id
from clew.web.orders import CHECKS, Order
from clew.web.processes import OUTPUT, death, kill, last_error, launch

log = logging.getLogger("clew")

AT_ONCE = 2
MAX_QUEUED = 100
TICK_SECONDS = 0.1
CLOSING_SECONDS = 10.0  # that a server which is stopping waits for its crawls to save


def next_to_start(jobs: Sequence[Job]) -> Job | None:
    """The oldest queued job for which there is room, and whose site no other is crawling."""
    running = [job for job in jobs if job.state is Status.RUNNING]
    queued = sorted((job for job in jobs if job.own and job.state is Status.QUEUED), key=lambda job: job.created)
    if sum(job.own for job in running) >= AT_ONCE:
        return None
    return next((job for job in queued if not any(job.order.shares_site(other.order) for other in running)), None)


class Jobs:
    def __init__(self, root: Path, access: Access, states: Sequence[str] = ()) -> None:
        self._root, self._access = root.absolute(), access
        self._shown = {shown(folder).id: folder for folder in map(StateFolder, states)}
        self._own: dict[str, Job] = {}
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.RLock()

    def all(self) -> list[Job]:
        """The newest first."""
        jobs = [job for job in self._own.copy().values() if job.pending != "delete"]
        for folder in self._shown.values():
            with suppress(ClewError):  # it is being restarted, or has been removed
                jobs.append(shown(folder))
        return sorted(jobs, key=lambda job: -job.created)

    def get(self, id: str) -> Job:
        if id in self._shown:
            with suppress(ClewError):
                return shown(self._shown[id])
        job = self._own.get(id)
        if job is None or job.pending == "delete":
            raise NotFound("There is no such crawl. It may have been deleted.")
        return job

    def previous(self, job: Job) -> Job | None:
        """The crawl to compare a job with: the latest completed one from the same URL, or what --restart kept."""
        if not job.own:
            with suppress(ClewError):
                return shown(job.folder.previous)
            return None
        earlier = (other for other in self.all() if other.created < job.created and other.order.url == job.order.url)
        return next((other for other in earlier if other.state is Status.COMPLETED and other.has_results), None)

    def add(self, order: Order, once: bool = False) -> Job:
        """With `once`, a job of this very order that is under way stands for the new one, as after a double click."""
        with self._lock:
            for job in self._own.values() if once else ():
                if job.order == order and job.active and not (job.pending or job.extended):
                    return job
            self._check_room()
            id = secrets.token_hex(6)
            # Never earlier than another, whatever the clock does, since the order of jobs rests on this.
            created = max([time.time(), *(job.created + 0.001 for job in self._own.values())])
            (self._root / id).mkdir()
            self._change(Job(self._root / id, id, order, created))
            self._start_next()
            return self._own[id]

    def extend(self, id: str, grown: Callable[[Order], Order]) -> Job:
        """Give a job at rest a larger order, and run it on from where it was."""
        with self._lock:
            job = self._own_job(id)
            if not job.extensible:
                raise Conflict(f"This crawl is {job.state}. It can be extended when it is at rest, and has pages.")
            order = grown(job.order)
            self._check_room()
            only_checks = order != job.order == replace(order, **{name: getattr(job.order, name) for name in CHECKS})
            self._change(
                job, order=order, state=Status.QUEUED, reason=None, extended=True, stopped=job.stopped and only_checks
            )
            self._start_next()
            return self._own[id]

    def _check_room(self) -> None:
        if sum(job.state is Status.QUEUED for job in self._own.values()) >= MAX_QUEUED:
            raise TooManyRequests(f"{MAX_QUEUED} crawls are waiting already. Try again when some have run.")

    def act(self, id: str, action: str) -> Job:
        """Pause, resume, stop, cancel or delete. A running crawl obeys a moment later, and has it `pending`."""
        with self._lock:
            job = self.allowing(id, action)
            if action == "resume":
                self._change(job, state=Status.QUEUED, reason=None, retry=job.state is Status.FAILED)
                self._start_next()
            elif job.state is Status.RUNNING:
                self._watch(self._change(job, pending=action))
            else:
                self._obey(self._change(job, pending=action))
            return self._own.get(id, job)

    def allowing(self, id: str, action: str) -> Job:
        """A job that takes this action now. Raises Conflict."""
        job = self._own_job(id)
        if action not in job.actions:
            raise Conflict(f"This crawl is {job.state}, and takes only these: {', '.join(job.actions)}.")
        return job

    def _own_job(self, id: str) -> Job:
        job = self.get(id)
        if not job.own:
            raise Conflict("This crawl was started from the command line, and is controlled from there.")
        return job

    @contextmanager
    def running(self) -> Iterator[None]:
        """Take the folder and run its jobs. On leaving, crawls are paused, to resume when a server returns."""
        closing = threading.Event()
        with ExitStack() as stack:
            try:
                self._root.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise write_error(self._root, error, "--jobs") from error
            try:
                stack.enter_context(StateFolder(self._root / "server").locked())
            except ClewError:
                raise ClewError(
                    f'Another server is using "{self._root}", or it is read-only: choose another folder with --jobs.'
                ) from None
            self._load()
            thread = threading.Thread(target=self._supervise, args=(closing,), name="clew-jobs", daemon=True)
            thread.start()
            try:
                yield
            finally:
                closing.set()
                thread.join()
                self._wind_down()

    def _load(self) -> None:
        for record in self._root.glob(f"*/{RECORD}"):
            try:
                job = Job.load(record.parent)
            except (OSError, ValueError, TypeError, KeyError):
                log.warning('"%s" cannot be read, so that job is left out.', record)
                continue
            self._own[job.id] = job
            self._shown.pop(shown_id(job.folder), None)

    def _supervise(self, closing: threading.Event) -> None:
        complaint = ""
        while True:
            try:
                with self._lock:
                    for job in list(self._own.values()):
                        if job.state is Status.RUNNING or job.pending:
                            self._watch(job)
                    self._start_next()
            except Exception as error:  # a full disk, say: the jobs must go on once it is mended
                if str(error) != complaint:
                    complaint = str(error)
                    log.warning("The jobs are held up: %s", error)
            if closing.wait(TICK_SECONDS):
                return

    def _wind_down(self) -> None:
        """The records still say "running", which is what makes the next server resume them."""
        deadline = time.monotonic() + CLOSING_SECONDS
        with self._lock:
            while (alive := [job for job in self._own.values() if self._alive(job)]) and time.monotonic() < deadline:
                for job in alive:
                    with suppress(OSError):
                        job.folder.pause_request.touch()
                time.sleep(0.05)
            for job in alive:
                kill(self._processes.get(job.id))

    def _alive(self, job: Job) -> bool:
        if job.state is not Status.RUNNING:
            return False
        process = self._processes.get(job.id)
        if process and process.poll() is None:
            return True
        if job.folder.is_locked():  # by a crawl that an earlier server started, and that ours gave way to
            self._processes.pop(job.id, None)
            return True
        return False

    def _watch(self, job: Job) -> None:
        """Follow a job's progress and pass on its pending action. Once its process has gone, settle its state."""
        alive = self._alive(job)
        saved = checkpoint(job.folder, alive)
        counts, state, waiting = (Counts.of(saved), saved.state, saved.waiting) if saved else (job.counts, None, None)
        self._own[job.id] = job = replace(job, counts=counts, waiting=waiting)
        if alive:
            if job.pending in ("cancel", "delete"):  # nothing is to be kept, so requests in flight need not end
                kill(self._processes.get(job.id))
            if job.pending:
                job.folder.pause_request.touch()  # again and again: a crawl clears it as it starts
            return
        process = self._processes.pop(job.id, None)
        ended = state in (State.FINISHED, State.LIMITED) and counts.pages
        if job.extended and not (process and process.returncode == 0):
            ended = False  # the end that is saved may be an earlier run's
        if job.pending and not (ended and job.pending in ("pause", "stop")):
            self._obey(job)
        elif error := last_error(job):
            self._change(job, state=Status.FAILED, pending=None, reason=error)
        elif ended:
            self._complete(job, stopped=job.stopped and state is State.LIMITED)
        elif process is None:  # it went down with an earlier server
            self._change(job, state=Status.QUEUED)
        elif state is State.PAUSED and process.returncode in (1, 130):  # by `clew pause`, or a signal
            self._change(job, state=Status.PAUSED)
        else:
            self._change(job, state=Status.FAILED, reason=death(process))

    def _complete(self, job: Job, stopped: bool) -> None:
        reason = STOPPED_EARLY if stopped else None
        self._change(
            job, state=Status.COMPLETED, pending=None, reason=reason, stopped=stopped, retry=False, extended=False
        )

    def _obey(self, job: Job) -> None:
        """Carry out the pending action of a job that has no process."""
        if job.pending == "pause":
            self._change(job, state=Status.PAUSED, pending=None, reason=None)
            return
        if job.pending == "stop":
            self._complete(job, stopped=True)
            return
        # Windows refuses while a download has a file open. The action then stays pending, and is tried again.
        with suppress(OSError):
            for path in job.path.iterdir():
                if path.name != RECORD:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            if job.pending == "cancel":
                self._change(job, state=Status.CANCELLED, pending=None, reason=None, counts=Counts(), stopped=False)
            else:
                shutil.rmtree(job.path)
        if not job.path.exists():
            del self._own[job.id]

    def _start_next(self) -> None:
        while any(job.state is Status.QUEUED for job in self._own.values()) and (job := next_to_start(self._rivals())):
            (job.path / OUTPUT).unlink(missing_ok=True)  # or a kill just now would leave an old error to be found
            job = self._change(job, state=Status.RUNNING)
            try:
                self._processes[job.id] = launch(job, self._access)
            except OSError as error:
                self._change(job, state=Status.FAILED, reason=f"Its process could not start: {error.strerror}.")

    def _rivals(self) -> list[Job]:
        """Every job that holds a place or wants one. One that is being deleted holds its place until it ends."""
        own = [job for job in self._own.values() if job.state is Status.RUNNING or not job.pending]
        return own + [job for job in self.all() if not job.own]

    def _change(self, job: Job, **changes: Any) -> Job:
        job = replace(job, **changes)
        job.save()
        self._own[job.id] = job
        return job
