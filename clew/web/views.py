"""The web pages. Each works without JavaScript; the script only refreshes the changed parts of a live page."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from flask import Blueprint, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Conflict, NotFound

from clew.reports import html
from clew.reports.compare import SECTIONS
from clew.reports.findings import LISTS
from clew.web import forms, questions
from clew.web.downloads import SUFFIXES
from clew.web.job import ACTIONS, Job, Status
from clew.web.orders import DEFAULT_PAGES, EXTENSIBLE, MAX_DELAY, MAX_DEPTH, Invalid, number
from clew.web.results import owes_check
from clew.web.service import service
from clew.web.templating import render

PAGE_SIZE = 20  # jobs or search results on a page
LIST_PAGE_SIZE = 100
MAX_SHOWN_CHARACTERS = 200_000
QUICK_POLL, SLOW_POLL = 700, 2000  # milliseconds

views = Blueprint("views", __name__)


def _poll(jobs: Iterable[Job], working: bool) -> int | None:
    """A page's refresh interval in milliseconds, or None. A resumable job is polled, as someone may resume it."""
    jobs = list(jobs)
    if working or any(job.active or job.pending for job in jobs):
        return QUICK_POLL
    return SLOW_POLL if any(job.state is Status.PAUSED or "resume" in job.actions for job in jobs) else None


def _offset() -> int:
    return int(number(request.args, "offset", 0, 0, questions.MAX_OFFSET))


@views.get("/")
def home() -> ResponseReturnValue:
    typed = forms.typed(request.args)
    if not typed["url"]:
        return _home(typed, {}, None)
    try:
        wanted = service().order(forms.values(typed))
    except Invalid as error:
        return _home(typed, error.problems, None)
    return _home(typed, {}, service().jobs.latest(wanted))


@views.post("/")
def start() -> ResponseReturnValue:
    typed = forms.typed(request.form)
    typed["check_links"] = typed["check_links"] or "true"
    try:
        return _to(service().jobs.add(service().order(forms.values(typed)), once=True))
    except Invalid as error:
        return _home(typed, error.problems, None), 400


def _home(typed: Mapping[str, str], problems: Mapping[str, str], latest: Job | None) -> str:
    jobs, offset = service().jobs.all(), _offset()
    most = {"pages": service().max_pages, "depth": MAX_DEPTH, "delay": MAX_DELAY}
    has_report = latest is not None and latest.has_results and not latest.active
    report = service().digests.report(latest) if latest and has_report else None
    return render(
        "home", typed=typed, problems=problems, latest=latest, report=report, jobs=jobs[offset : offset + PAGE_SIZE],
        total=len(jobs), offset=offset, limit=PAGE_SIZE, most=most, default_pages=min(DEFAULT_PAGES, most["pages"]),
        live=_poll(jobs, has_report and not report) if request.method == "GET" else None,
    )  # fmt: skip


@views.post(f"/jobs/<id>/<any({', '.join(ACTIONS)}, delete):action>")
def act(id: str, action: str) -> ResponseReturnValue:
    try:
        job = service().act(id, action, once=True)
    except Conflict:  # the job changed state after the button was shown
        job = service().jobs.get(id)
        return _to(job, late=None if job.has_obeyed(action) else action)
    except NotFound:
        if action != "delete":  # deleting a job that is already gone succeeds
            raise
    return redirect("/?done=deleted", 303) if action == "delete" else _to(job)


@views.post("/jobs/<id>/extend")
def extend(id: str) -> ResponseReturnValue:
    given = {name: value for name, value in forms.values(forms.typed(request.form)).items() if name in EXTENSIBLE}
    try:
        return _to(service().extend(id, given | {"keep": request.form.getlist("keep")}))
    except Conflict:
        job = service().jobs.get(id)
        return _to(job, late=None if job.active and job.before else "extend")
    except Invalid as error:
        return _results(service().jobs.get(id), "overview", refusal=str(error)), 400


@views.post("/jobs/<id>/fetch")
def fetch(id: str) -> ResponseReturnValue:
    url, job = request.form.get("url", ""), service().jobs.get(id)
    with suppress(Conflict, Invalid):  # the job changed state after the button was shown; the view shows the new state
        job = service().fetch(id, url)
    return redirect(url_for(".why", id=id, url=url, fetched="true" if job.fetch == url else None), 303)


def _to(job: Job, late: str | None = None) -> ResponseReturnValue:
    return redirect(f"/jobs/{job.id}/{f'?late={late}' if late else ''}", 303)


def _of_job(template: str, job: Job, working: bool = False, **context: Any) -> str:
    """One of a job's views. `working` keeps it live while a digest is being made."""
    share = forms.share_link(job.order, service().access.guarded) if job.own else None
    live = _poll([job], working) if request.method == "GET" else None
    usual = {"share": share, "live": live, "most_pages": service().max_pages, "refusal": None}
    return render(template, job=job, **usual | context)


@views.get("/jobs/<id>/", defaults={"part": "overview"})
@views.get("/jobs/<id>/<any(traps, findings):part>")
def report(id: str, part: str) -> ResponseReturnValue:
    return _results(service().jobs.get(id), part)


def _results(job: Job, part: str, **context: Any) -> str:
    found = service().digests.report(job) if job.has_results else None
    owed = bool(found) and owes_check(job)
    return _of_job("results", job, job.has_results and not found, view=part, report=found, owed=owed, **context)


@views.get("/jobs/<id>/list")
def listing(id: str) -> ResponseReturnValue:
    """The whole of a list whose first items another view shows."""
    job, name, of, offset = service().jobs.get(id), request.args.get("name"), request.args.get("of", ""), _offset()
    if name == "differences" and of in SECTIONS:
        return _comparison(job, only=of, offset=offset, limit=LIST_PAGE_SIZE)
    if name not in LISTS:
        raise NotFound("There is no such list.")
    found = service().digests.stretch(job, name, of, LIST_PAGE_SIZE, offset) if job.has_results else None
    return _of_job(
        "list", job, job.has_results and not found, view="traps" if name == "traps" else "findings",
        stretch=found, of=of, offset=offset, limit=LIST_PAGE_SIZE,
    )  # fmt: skip


@views.get("/jobs/<id>/pages")
def pages(id: str) -> ResponseReturnValue:
    job = service().jobs.get(id)
    return _of_job("pages", job, table=questions.pages(job, request.args) if job.has_results else None)


@views.get("/jobs/<id>/search")
def search(id: str) -> ResponseReturnValue:
    job, query, offset = service().jobs.get(id), request.args.get("q", "").strip(), _offset()
    asked = bool(query) and job.has_results
    found = service().digests.search(job, query, PAGE_SIZE, offset) if asked else None
    return _of_job("search", job, asked and not found, asked=asked, found=found, offset=offset, limit=PAGE_SIZE)


@views.get("/jobs/<id>/why")
def why(id: str) -> ResponseReturnValue:
    job, found = service().jobs.get(id), None
    if job.has_results and (request.args.get("url") or request.args.get("id")):
        try:
            found = questions.why(job, request.args)
        except Invalid as error:
            return _of_job("why", job, found=None, problem=str(error)), 400
    return _of_job("why", job, found=found, problem=None)


@views.get("/jobs/<id>/text")
def text(id: str) -> ResponseReturnValue:
    job = service().with_results(id)
    page = questions.page_with_text(job, request.args)
    found = service().digests.text(job, page.id)
    return _of_job("text", job, not found, view="why", page=page, found=found, most=MAX_SHOWN_CHARACTERS)


@views.get("/jobs/<id>/records")
def records(id: str) -> ResponseReturnValue:
    job = service().jobs.get(id)
    found = service().digests.records(job, request.args.get("table")) if job.has_results else None
    return _of_job("records", job, job.has_results and not found, found=found)


@views.get("/jobs/<id>/compare")
def compare(id: str) -> ResponseReturnValue:
    return _comparison(service().jobs.get(id), only=None)


def _comparison(job: Job, **context: Any) -> str:
    previous = service().jobs.previous(job)
    ready = previous is not None and job.has_results and not job.active
    found = service().digests.comparison(previous, job) if previous and ready else None
    return _of_job("compare", job, ready and not found, previous=previous, comparison=found, **context)


@views.get("/jobs/<id>/downloads")
def downloads(id: str) -> ResponseReturnValue:
    job = service().jobs.get(id)
    return _of_job("downloads", job, suffixes=SUFFIXES, previous=service().jobs.previous(job))


@views.get("/static/report.css")
def report_style() -> ResponseReturnValue:
    return send_file(html.TEMPLATES / "report.css")
