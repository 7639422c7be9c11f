"""The JSON API, which openapi.json describes."""

import json
import threading
import time
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from clew.reports.document import plain_answers
from clew.version import VERSION
from clew.web import questions, results
from clew.web.digests import WAIT_SECONDS, digest
from clew.web.downloads import download
from clew.web.job import ACTIONS, Job
from clew.web.jobs import jobs
from clew.web.orders import DEFAULT_PAGES, Invalid, number

MAX_WAIT_SECONDS = 120
MAX_WAITING_REQUESTS = 16  # the server has more threads than this, so other requests are still answered

api = Blueprint("api", __name__, url_prefix="/api")
_waiters = threading.Semaphore(MAX_WAITING_REQUESTS)


@api.before_request
def read_wait() -> None:
    """Read `?wait=` first, so that a request with a wrong one changes nothing."""
    g.wait = number(request.args, "wait", 0, 0, MAX_WAIT_SECONDS, whole=False)


@api.get("/openapi.json")
def openapi() -> Any:
    """The file, with this server's version and its limit on pages."""
    description = json.loads(Path(__file__).with_name("openapi.json").read_bytes())
    description["info"]["version"] = VERSION
    schemas = description["components"]["schemas"]
    schemas["PageLimit"]["maximum"] = jobs.max_pages
    schemas["Order"]["properties"]["pages"]["default"] = min(DEFAULT_PAGES, jobs.max_pages)
    return description


@api.get("/jobs")
def list_jobs() -> ResponseReturnValue:
    return {"jobs": [_plain(job) for job in jobs.all()]}


@api.post("/jobs")
def start() -> ResponseReturnValue:
    return _created(jobs.add(_body('{"url": "https://example.com/", "pages": 6}')))


@api.get("/jobs/<id>")
def get_job(id: str) -> ResponseReturnValue:
    return _awaited(id)


@api.patch("/jobs/<id>")
def extend(id: str) -> ResponseReturnValue:
    return _awaited(jobs.extend(id, _body('{"check_links": true}')).id)


@api.delete("/jobs/<id>")
def delete(id: str) -> ResponseReturnValue:
    jobs.act(id, "delete")
    return Response(status=204)


@api.post(f"/jobs/<id>/<any({', '.join(ACTIONS)}):action>")
def act(id: str, action: str) -> ResponseReturnValue:
    job = jobs.act(id, action)
    return _created(job) if action == "again" else _awaited(id)


@api.get("/jobs/<crawled:job>/pages")
def pages(job: Job) -> ResponseReturnValue:
    return questions.pages(job, request.args)


@api.post("/jobs/<id>/pages")
def fetch(id: str) -> ResponseReturnValue:
    url = _body('{"url": "/about"}').get("url")
    return _awaited(jobs.fetch(id, url if isinstance(url, str) else "").id)


@api.get("/jobs/<crawled:job>/search")
def search(job: Job) -> ResponseReturnValue:
    query, (limit, offset) = request.args.get("q", "").strip(), questions.limit_and_offset(request.args)
    if not query:
        raise Invalid({"q": "Give the words to search for."})
    found = results.hits(job, query, limit, offset)
    hits = [hit.row() for hit in found.hits]
    return {"total": found.total, "searched": found.searched, "limit": limit, "offset": offset, "hits": hits}


@api.get("/jobs/<crawled:job>/why")
def why(job: Job) -> ResponseReturnValue:
    return questions.why(job, request.args)


@api.get("/jobs/<crawled:job>/files/<name>")
def file(job: Job, name: str) -> ResponseReturnValue:
    return download(job, name, request.args.get("table"))


def _body(example: str) -> dict[str, Any]:
    if not request.is_json:
        raise UnsupportedMediaType("Send JSON, with the header Content-Type: application/json.")
    try:
        given = request.get_json(silent=True)
    except RecursionError:
        given = None
    if not isinstance(given, dict):
        raise BadRequest(f"The body must be a JSON object, such as {example}.")
    return given


def _created(job: Job) -> ResponseReturnValue:
    return _awaited(job.id), 201, {"Location": f"/api/jobs/{job.id}"}


def _awaited(id: str) -> dict[str, Any]:
    """A job with its results, after waiting up to `?wait=` seconds for it to stop running."""
    waiting = g.wait > 0 and _waiters.acquire(blocking=False)
    deadline = time.monotonic() + (g.wait if waiting else 0)
    try:
        while (job := jobs.get(id)).active and time.monotonic() < deadline:
            time.sleep(0.05)
        report = None
        if job.has_results and not job.active:
            report = digest(results.report, job, seconds=max(deadline - time.monotonic(), WAIT_SECONDS))
    finally:
        if waiting:
            _waiters.release()
    return _plain(job) | {
        "caveats": report and report["caveat"],
        "answers": report and plain_answers(report["answers"]),
        "figures": report and vars(report["figures"]),
    }


def _plain(job: Job) -> dict[str, Any]:
    return {
        "id": job.id,
        **asdict(job.order),
        "created": datetime.fromtimestamp(job.created, UTC).isoformat(timespec="seconds"),
        "state": job.state,
        "pending": job.pending,
        "reason": job.reason,
        "partial": job.partial,
        "waiting": job.waiting,
        "progress": asdict(job.counts),
        "actions": job.actions,
    }
