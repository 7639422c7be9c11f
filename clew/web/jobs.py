"""The jobs of one server: queueing them, starting their processes, and noticing how those end.

A job's record is saved before anything is done about it, and its folder's lock says whether it is being crawled. So
after a kill, the next server can tell which crawls are still running and which it must restart.
"""

import json
import logging
import secrets
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from flask import current_app
from werkzeug.exceptions import Conflict, NotFound, TooManyRequests
from werkzeug.local import LocalProxy

from clew import api
from clew.errors import ClewError
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.web import questions
from clew.web.access import Access
from clew.web.job import RECORD, STOPPED_EARLY, Counts, Job, Status, shown
from clew.web.orders import CHECKS, Invalid, Order, extended, read_order
from clew.web.processes import OUTPUT, exit_reason, kill, last_error, launch
from clew.web.results import lacks_pages, why_so_few

log = logging.getLogger("clew")

SERVER = "server"  # the folder, beside the jobs, of the server's own files
MAX_RUNNING = 2
MAX_QUEUED = 100
TICK_SECONDS = 0.1
CLOSING_SECONDS = 10.0  # how long a stopping server waits for its crawls to save


def next_to_start(jobs: Sequence[Job]) -> Job | None:
    """The oldest queued job for which there is room, and whose site no other is crawling."""
    running = [job for job in jobs if job.state is Status.RUNNING]
    queued = sorted((job for job in jobs if job.state is Status.QUEUED and not job.pending), key=lambda j: j.created)
    if sum(job.own for job in running) >= MAX_RUNNING:
        return None
    return next((job for job in queued if not any(job.order.shares_site(other.order) for other in running)), None)


class Jobs:
    def __init__(self, root: Path, access: Access, max_pages: int, states: Sequence[str] = ()) -> None:
        self.root, self.access, self.max_pages = root.absolute(), access, max_pages
        self._own: dict[str, Job] = {}
        self._shown = {shown(folder).id: folder for folder in map(StateFolder, states)}  # crawls from the command line
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.RLock()

    def all(self, with_deleted: bool = False) -> list[Job]:
        """The newest first. A deleted job lingers until its process has ended."""
        found = [job for job in self._own.copy().values() if with_deleted or job.pending != "delete"]
        for folder in self._shown.values():
            with suppress(ClewError):  # it is being restarted, or has been removed
                found.append(shown(folder))
        return sorted(found, key=lambda job: -job.created)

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
        return next((o for o in earlier if (o.before or o).state is Status.COMPLETED and o.has_results), None)

    def latest(self, wanted: Order) -> Job | None:
        """The job that a share link shows: the newest that has pages and has not failed, or else the newest."""
        alike = (job for job in self.all() if job.satisfies(wanted))
        return max(alike, key=lambda j: j.has_results and (j.before or j).state is not Status.FAILED, default=None)

    def order(self, given: Mapping[str, Any]) -> Order:
        """Validate a form or a JSON object against this server's limits."""
        return read_order(given, self.max_pages, may_render=not self.access.guarded)

    def add(self, given: Mapping[str, Any], once: bool = False) -> Job:
        """Queue a new job. With `once`, return an active job with the same order instead, as after a double click."""
        order = self.order(given)
        with self._lock:
            for job in self._own.values() if once else ():
                if job.order == order and job.active and not (job.pending or job.before):
                    return job
            self._check_room()
            id = secrets.token_hex(6)
            # Never earlier than another, whatever the clock does, since the order of jobs rests on this.
            created = max([time.time(), *(job.created + 0.001 for job in self._own.values())])
            (self.root / id).mkdir()
            return self._queue(Job(self.root / id, id, order, created))

    def extend(self, id: str, given: Mapping[str, Any]) -> Job:
        """Give an inactive job a larger order, and resume it."""
        with self._lock:
            job = self._own_job(id)
            if not job.extensible:
                raise Conflict(f"This crawl is {job.state}. It can be extended when it is idle, and has pages.")
            # A job that fell short of its order may go on to any number of pages.
            least_pages = min(job.counts.pages, job.order.pages or 0) if job.partial else job.order.pages
            order = extended(job.order, given, self.max_pages, least_pages)
            only_checks = not any(given[name] for name in given if name not in CHECKS)
            return self._step(job, order=order, stopped=job.stopped and only_checks, fetch=None)

    def fetch(self, id: str, url: str) -> Job:
        """Add one URL, or a path on the site, to a completed job."""
        with self._lock:
            job = self._own_job(id)
            if not (job.extensible and job.state is Status.COMPLETED):
                raise Conflict(f"This crawl is {job.state}. It can fetch a URL once it has completed or been stopped.")
            found = questions.why(job, {"url": url})
            if not found["fetchable"]:
                raise Invalid({"url": "Give a URL of this site that is not yet fetched, and that robots.txt allows."})
            if job.counts.pages >= self.max_pages:
                raise Invalid({"url": f"This crawl has reached this server's limit of {self.max_pages:,} pages."})
            return self._step(job, fetch=found["url"])

    def act(self, id: str, action: str, once: bool = False) -> Job:
        """Carry out one of a job's `actions`. A running job keeps the action `pending` until its process ends."""
        with self._lock:
            job = self._own_job(id)
            if action not in job.actions:
                raise Conflict(f"This crawl is {job.state}, and takes only these: {', '.join(job.actions)}.")
            if action == "again":  # the server's limits may have changed since
                pages = min(job.order.pages or self.max_pages, self.max_pages)
                render = "never" if self.access.guarded else job.order.render
                return self.add(asdict(job.order) | {"pages": pages, "render": render}, once)
            if action == "resume":
                return self._queue(job, retry=job.state is Status.FAILED)
            carry_out = self._watch if job.state is Status.RUNNING else self._apply_pending
            carry_out(self._change(job, pending=action))
            return self._own.get(id, job)

    def _own_job(self, id: str) -> Job:
        job = self.get(id)
        if not job.own:
            raise Conflict("This crawl was started from the command line, and is controlled from there.")
        return job

    def _step(self, job: Job, **changes: Any) -> Job:
        """Queue a job again, saving a copy that cancel restores. An unfinished step keeps its existing copy."""
        self._check_room()
        if not job.before:
            job.save_backup()
        return self._queue(job, before=job.before or job, **changes)

    def _queue(self, job: Job, **changes: Any) -> Job:
        self._change(job, state=Status.QUEUED, reason=None, **changes)
        self._start_next()
        return self._own[job.id]

    def _check_room(self) -> None:
        if sum(job.state is Status.QUEUED for job in self._own.values()) >= MAX_QUEUED:
            raise TooManyRequests(f"{MAX_QUEUED} crawls are waiting already. Try again when some have run.")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Lock the jobs folder and run its jobs. On exit, crawls are paused, and the next server resumes them."""
        closing = threading.Event()
        with ExitStack() as stack:
            try:
                stack.enter_context(StateFolder(self.root / SERVER).locked())
            except ClewError:
                raise ClewError(
                    f'Another server is using "{self.root}", or it is not writable: choose another folder with --jobs.'
                ) from None
            self._load()
            thread = threading.Thread(target=self._supervise, args=(closing,), name="clew-jobs", daemon=True)
            thread.start()
            try:
                yield
            finally:
                closing.set()
                thread.join()
                self._pause_all()

    def _load(self) -> None:
        for record in self.root.glob(f"*/{RECORD}"):
            try:
                self._own[record.parent.name] = Job.load(record.parent, json.loads(record.read_text("utf-8")))
            except (OSError, ValueError, TypeError, KeyError, AttributeError):
                log.warning('"%s" cannot be read, so that job is left out.', record)

    def _supervise(self, closing: threading.Event) -> None:
        last_warning = ""
        while True:
            try:
                with self._lock:
                    for job in list(self._own.values()):
                        if job.state is Status.RUNNING or job.pending:
                            self._watch(job)
                    self._start_next()
            except Exception as error:  # a full disk, say: the jobs must go on once it is fixed
                if str(error) != last_warning:
                    last_warning = str(error)
                    log.warning("The jobs are held up: %s", error)
            if closing.wait(TICK_SECONDS):
                return

    def _pause_all(self) -> None:
        """Pause every crawl. The records still say "running", so the next server resumes them."""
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
        if job.folder.is_locked():  # by a crawl that an earlier server started; our own process exited
            self._processes.pop(job.id, None)
            return True
        return False

    def _watch(self, job: Job) -> None:
        """Update a job's progress and forward its pending action. Once its process has ended, set its final state."""
        alive, state = self._alive(job), None
        with suppress(ClewError):  # it has saved nothing yet
            saved = api.status(job.path)
            state, job = saved.state, job.with_progress(saved)
            self._own[job.id] = job
        if alive:
            if job.pending in ("cancel", "delete"):  # nothing is to be kept, so requests in flight need not end
                kill(self._processes.get(job.id))
            if job.pending:
                job.folder.pause_request.touch()  # on every tick, because a starting crawl clears it
            return
        process = self._processes.pop(job.id, None)
        ended = state in (State.FINISHED, State.LIMITED) and job.counts.pages
        if job.before and not (process and process.returncode == 0):
            # The saved state may be from an earlier run. The exception is a fetch, which leaves a stopped crawl paused.
            ended = bool(job.fetch and process and process.returncode == 1 and state is State.PAUSED)
        if job.pending and not (ended and job.pending in ("pause", "stop")):
            self._apply_pending(job)
        elif error := last_error(job):
            self._change(job, state=Status.FAILED, pending=None, reason=error)
        elif ended:
            self._complete(job, stopped=job.stopped and state is not State.FINISHED)
        elif process is None:  # it was killed along with an earlier server
            self._change(job, state=Status.QUEUED)
        elif state is State.PAUSED and process.returncode in (1, 130):  # by `clew pause`, or a signal
            self._change(job, state=Status.PAUSED)
        else:
            self._change(job, state=Status.FAILED, reason=exit_reason(process))

    def _complete(self, job: Job, stopped: bool) -> None:
        job = replace(job, state=Status.COMPLETED, pending=None, stopped=stopped, retry=False, before=None, fetch=None)
        self._change(job, reason=STOPPED_EARLY if stopped else why_so_few(job))
        job.discard_backup()

    def _apply_pending(self, job: Job) -> None:
        """Carry out the pending action of a job that has no process.

        A step started by Clew 2 has no copy to restore, so cancelling it keeps every page.
        """
        if job.pending == "pause":
            self._change(job, state=Status.PAUSED, pending=None, reason=None)
        elif job.pending == "stop" or (job.pending == "cancel" and job.before and not job.backup.database.exists()):
            self._stop(job)
        else:
            # Windows refuses while a download has a file open. The action then stays pending, and is tried again.
            with suppress(OSError, ClewError):
                self._discard(job)
            if not job.path.exists():
                del self._own[job.id]

    def _stop(self, job: Job) -> None:
        """Stop a job. If it was complete before this step it stays complete, and its page count becomes its limit."""
        short = lacks_pages(job)
        if short and job.before and not job.before.partial:
            job, short = replace(job, order=replace(job.order, pages=job.counts.pages)), False
        self._complete(job, stopped=short)

    def _discard(self, job: Job) -> None:
        """Cancel a step, or cancel or delete a whole job."""
        if job.pending == "cancel" and job.before:
            job.restore_backup()
            self._change(job.before, orders=job.orders)
            return
        for path in job.path.iterdir():
            if path.name != RECORD:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if job.pending == "cancel":
            self._change(job, state=Status.CANCELLED, pending=None, reason=None, counts=Counts(), stopped=False)
        else:
            shutil.rmtree(job.path)

    def _start_next(self) -> None:
        if not any(job.state is Status.QUEUED for job in self._own.values()):
            return  # which spares reading the command line's crawls on every tick
        while job := next_to_start(self.all(with_deleted=True)):
            (job.path / OUTPUT).unlink(missing_ok=True)  # or a kill just now would leave an old error to be found
            job = self._change(job, state=Status.RUNNING)
            try:
                self._processes[job.id] = launch(job, self.access)
            except OSError as error:
                self._change(job, state=Status.FAILED, reason=f"Its process could not start: {error.strerror}.")

    def _change(self, job: Job, **changes: Any) -> Job:
        job = replace(job, **changes)
        job = replace(job, orders=tuple(dict.fromkeys((*job.orders, job.order))))
        job.save()
        self._own[job.id] = job
        return job


# The Jobs of the application that is answering the current request.
jobs = cast(Jobs, LocalProxy(lambda: current_app.extensions["jobs"]))
