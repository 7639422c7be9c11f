"""The JSON API, which openapi.py describes."""

import threading
import time
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from flask import Blueprint, Response, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from clew.reports.document import plain_answers
from clew.web import questions
from clew.web.digests import WAIT_SECONDS
from clew.web.downloads import download
from clew.web.job import ACTIONS, Job
from clew.web.openapi import MAX_WAIT_SECONDS, description
from clew.web.orders import number
from clew.web.service import service

MAX_WAITING_REQUESTS = 16  # the server has more threads than this, so other requests are still answered

api = Blueprint("api", __name__, url_prefix="/api")
_waiters = threading.Semaphore(MAX_WAITING_REQUESTS)


@api.get("/openapi.json")
def openapi() -> ResponseReturnValue:
    return description(service().max_pages)


@api.get("/jobs")
def jobs() -> ResponseReturnValue:
    return {"jobs": [_plain(job) for job in service().jobs.all()]}


@api.post("/jobs")
def start() -> ResponseReturnValue:
    given, seconds = _body('{"url": "https://example.com/", "pages": 6}'), _wait(request.args)
    return _created(service().jobs.add(service().order(given)), seconds)


@api.get("/jobs/<id>")
def job(id: str) -> ResponseReturnValue:
    return _awaited(id, _wait(request.args))


@api.patch("/jobs/<id>")
def extend(id: str) -> ResponseReturnValue:
    given, seconds = _body('{"check_links": true}'), _wait(request.args)
    service().extend(id, given)
    return _awaited(id, seconds)


@api.delete("/jobs/<id>")
def delete(id: str) -> ResponseReturnValue:
    service().act(id, "delete")
    return Response(status=204)


@api.post(f"/jobs/<id>/<any({', '.join(ACTIONS)}):action>")
def act(id: str, action: str) -> ResponseReturnValue:
    seconds = _wait(request.args)
    job = service().act(id, action)
    return _created(job, seconds) if action == "again" else _awaited(id, seconds)


@api.get("/jobs/<id>/pages")
def pages(id: str) -> ResponseReturnValue:
    return questions.pages(service().with_results(id), request.args)


@api.post("/jobs/<id>/pages")
def fetch(id: str) -> ResponseReturnValue:
    given, seconds = _body('{"url": "/about"}'), _wait(request.args)
    service().fetch(id, url if isinstance(url := given.get("url"), str) else "")
    return _awaited(id, seconds)


@api.get("/jobs/<id>/search")
def search(id: str) -> ResponseReturnValue:
    return questions.search(service().with_results(id), request.args)


@api.get("/jobs/<id>/why")
def why(id: str) -> ResponseReturnValue:
    return questions.why(service().with_results(id), request.args)


@api.get("/jobs/<id>/files/<name>")
def file(id: str, name: str) -> ResponseReturnValue:
    job = service().with_results(id)
    return download(job, service().jobs.previous(job), name, request.args.get("table"))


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


def _wait(query: Mapping[str, str]) -> float:
    return float(number(query, "wait", 0, 0, MAX_WAIT_SECONDS, whole=False))


def _created(job: Job, seconds: float) -> ResponseReturnValue:
    return _awaited(job.id, seconds), 201, {"Location": url_for(".job", id=job.id)}


def _awaited(id: str, seconds: float) -> dict[str, Any]:
    """A job with its results, after waiting up to `seconds` for it to stop running."""
    waiting = seconds > 0 and _waiters.acquire(blocking=False)
    deadline = time.monotonic() + (seconds if waiting else 0)
    try:
        while (job := service().jobs.get(id)).active and time.monotonic() < deadline:
            time.sleep(0.05)
        report = None
        if job.has_results and not job.active:
            report = service().digests.report(job, max(deadline - time.monotonic(), WAIT_SECONDS))
    finally:
        if waiting:
            _waiters.release()
    return _plain(job) | {
        "caveats": report and report["caveat"],
        "answers": report and plain_answers(report["answers"]),
        "figures": report and asdict(report["figures"]),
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
